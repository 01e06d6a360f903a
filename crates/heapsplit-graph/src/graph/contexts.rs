//! Adding and removing contexts, and making them longer or shorter.

use super::{ContextGraph, Edge, Frame, Index, Node, Record};
use crate::{CallId, Context, ContextId, Error};

/// Keeps every position in the frame table, and every index derived from one, within a `u32`.
const MAX_FRAMES: usize = 1 << 31;

impl ContextGraph {
    /// Adds a context, running in the original functions. This makes or updates its edges.
    ///
    /// # Errors
    /// If the frames are not a path through the program that ends in an allocation.
    pub fn add_context(&mut self, context: Context<'_>) -> Result<ContextId, Error> {
        self.program.check_path(context.frames)?;
        self.push_context(context, &[])
    }

    /// Adds a context, running in the clones that its calls [lead to](Self::target) now.
    ///
    /// # Errors
    /// As [`add_context`](Self::add_context), or if one of its calls has two targets.
    pub fn add_routed_context(&mut self, context: Context<'_>) -> Result<ContextId, Error> {
        self.program.check_path(context.frames)?;
        let first = self.machine.first_copy(&self.program, context);
        let mut copy = self.survivor(self.program.caller(context.frames[0]), first);
        let mut copies = vec![copy];
        for pair in context.frames.windows(2) {
            copy = self.target(Node::new(pair[0], copy), self.program.caller(pair[1]))?;
            copies.push(copy);
        }
        self.push_context(context, &copies)
    }

    /// Removes a context, and with it every edge that carried no other.
    ///
    /// # Errors
    /// If the graph has no such context.
    pub fn remove_context(&mut self, id: ContextId) -> Result<(), Error> {
        let length = self.record(id)?.len();
        self.begin_edit();
        self.outdate_hint(id);
        self.update_index(id, 0..length, Index::remove);
        self.records[id.index()].removed = true;
        Ok(())
    }

    /// Says what a context's hint is worth, which decides the hints to keep under a
    /// [growth limit](crate::Options::max_growth). At first it is the bytes that it allocated, but
    /// the bytes that it holds at a time are a better guide, if they are known.
    ///
    /// # Errors
    /// If the graph has no such context.
    pub fn set_worth(&mut self, id: ContextId, worth: u64) -> Result<(), Error> {
        self.record(id)?;
        self.records[id.index()].worth = worth;
        Ok(())
    }

    /// Gives a context one more outer frame, which runs in the original of its function. Returns
    /// the edge from `caller` to the context's old first node, which this makes or updates.
    ///
    /// # Errors
    /// If the graph has no such context, or `caller` cannot reach the context's first function.
    pub fn add_caller_edge(&mut self, id: ContextId, caller: CallId) -> Result<Edge, Error> {
        let length = self.record(id)?.len();
        self.program.check_step(caller, self.get(id).frames[0])?;
        if self.records[id.index()].spare == 0 {
            self.make_room_for_callers(id)?;
        }
        self.begin_edit();
        self.update_index(id, length - 1..length, Index::remove);
        let record = &mut self.records[id.index()];
        record.start -= 1;
        record.spare -= 1;
        let position = record.start as usize;
        self.frames[position] = caller;
        self.placement_mut()[position] = 0;
        self.update_index(id, length - 1..length + 1, Index::insert);

        let callee = self.node_at(Frame::new(id, length - 1));
        self.find_edge(caller.into(), callee)
            .ok_or_else(|| Error::Invariant(format!("context {id} lacks its new edge")))
    }

    /// Erases an edge. Its contexts lose their frames from the caller outward, and become
    /// [open](Context::open).
    ///
    /// # Errors
    /// If the edge is stale.
    pub fn remove_edge(&mut self, edge: Edge) -> Result<(), Error> {
        let mut cuts: Vec<_> = self.traffic_on(edge)?.frames.iter().copied().collect();
        // A recursive context may run along the edge many times. The innermost cut removes them all.
        cuts.dedup_by_key(|frame| frame.context);
        self.begin_edit();
        for Frame { context, height } in cuts {
            let length = self.records[context.index()].len();
            self.update_index(context, height..length, Index::remove);
            let record = &mut self.records[context.index()];
            let lost = length - 1 - height;
            record.start += lost;
            record.spare += lost;
            record.open = true;
            self.update_index(context, height..height + 1, Index::insert);
        }
        Ok(())
    }

    /// `copies` has the copy for each frame, or is empty if all run in originals.
    fn push_context(&mut self, context: Context<'_>, copies: &[u32]) -> Result<ContextId, Error> {
        let (start, end) = (self.frames.len(), self.frames.len() + context.frames.len());
        if end > MAX_FRAMES {
            return Err(Error::TooLarge);
        }
        self.begin_edit();
        self.frames.extend_from_slice(context.frames);
        if !copies.is_empty() {
            self.placement_mut()[start..].copy_from_slice(copies);
        }
        let id = ContextId(self.records.len() as u32);
        self.records.push(Record {
            start: start as u32,
            end: end as u32,
            spare: 0,
            bytes: context.bytes,
            worth: context.bytes,
            alloc_type: context.alloc_type,
            open: context.open,
            removed: false,
        });
        self.outdate_hint(id);
        self.update_index(id, 0..context.frames.len() as u32, Index::insert);
        Ok(id)
    }

    /// Moves a context to the end of the frame table, behind as many spare entries as it has
    /// frames. Doubling like this keeps the cost of building a context frame by frame linear.
    fn make_room_for_callers(&mut self, id: ContextId) -> Result<(), Error> {
        let old = self.records[id.index()].span();
        let start = self.frames.len() + old.len();
        if start + old.len() > MAX_FRAMES {
            return Err(Error::TooLarge);
        }
        self.begin_edit();
        self.frames.resize(start, CallId(0));
        self.frames.extend_from_within(old.clone());
        self.placement_mut().copy_within(old.clone(), start);
        let record = &mut self.records[id.index()];
        record.spare = old.len() as u32;
        (record.start, record.end) = (start as u32, self.frames.len() as u32);
        Ok(())
    }
}
