//! The context graph's state: the contexts, and the function copy that each frame runs in.
//!
//! Nodes and edges are derived from that state, so they cannot drift from it.

mod cloning;
mod dump;
mod edges;
mod invariants;
mod to_plan;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use dump::Scope;
use edges::EdgeIndex;
pub use edges::{Edge, Node};

use crate::{AllocType, CallId, Callee, Context, ContextId, Error, FunctionId, Program};

/// Keeps every position in the frame table, and every index derived from one, within a `u32`.
const MAX_FRAMES: usize = 1 << 31;

/// The calling contexts of a [`Program`], seen as a graph of calls.
///
/// A [`Node`] is a call in one copy of its function. An [`Edge`] joins a caller node to a callee
/// node, and exists while some context runs along it.
#[derive(Clone, Debug)]
pub struct ContextGraph {
    program: Arc<Program>,
    records: Vec<Record>,
    /// The frames of all contexts, one context after another.
    frames: Vec<CallId>,
    /// For each frame, the copy of its function that it runs in. Frames past its end run in originals.
    placement: Vec<u32>,
    /// For each function, the copy that each of copies 1, 2, … was cloned from.
    cloned_from: Vec<Vec<u32>>,
    /// Built at the first query and kept current from then on. Planning alone never pays for it.
    index: OnceLock<EdgeIndex>,
}

#[derive(Clone, Debug)]
struct Record {
    start: u32,
    end: u32,
    bytes: u64,
    worth: u64,
    alloc_type: AllocType,
    open: bool,
    removed: bool,
}

impl Record {
    fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl ContextGraph {
    /// A graph with no contexts yet. It takes the [`Program`] itself, or a shared one.
    pub fn new(program: impl Into<Arc<Program>>) -> Self {
        let program: Arc<Program> = program.into();
        Self {
            cloned_from: vec![Vec::new(); program.function_count()],
            program,
            records: Vec::new(),
            frames: Vec::new(),
            placement: Vec::new(),
            index: OnceLock::new(),
        }
    }

    /// The program that the contexts run through.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Adds a context, running in the original functions. This makes or updates its edges.
    ///
    /// # Errors
    /// If the frames are not a path through the program that ends in an allocation.
    pub fn add_context(&mut self, context: Context<'_>) -> Result<ContextId, Error> {
        self.check_path(context.frames)?;
        let (start, end) = (self.frames.len(), self.frames.len() + context.frames.len());
        if end > MAX_FRAMES {
            return Err(Error::TooLarge);
        }
        self.frames.extend_from_slice(context.frames);

        self.records.push(Record {
            start: start as u32,
            end: end as u32,
            bytes: context.bytes,
            worth: context.bytes,
            alloc_type: context.alloc_type,
            open: context.open,
            removed: false,
        });
        self.update_index(start..end, EdgeIndex::insert);
        Ok(ContextId(self.records.len() as u32 - 1))
    }

    /// Removes a context, and with it every edge that carried no other.
    ///
    /// # Errors
    /// If the graph has no such context.
    pub fn remove_context(&mut self, id: ContextId) -> Result<(), Error> {
        let span = self.record(id).ok_or(Error::UnknownContext(id))?.span();
        self.update_index(span, EdgeIndex::remove);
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
        self.record(id).ok_or(Error::UnknownContext(id))?;
        self.records[id.index()].worth = worth;
        Ok(())
    }

    /// The context with this id, unless it was removed.
    pub fn context(&self, id: ContextId) -> Option<Context<'_>> {
        self.record(id).map(|_| self.get(id))
    }

    /// Every context, in order of id.
    pub fn contexts(&self) -> impl Iterator<Item = (ContextId, Context<'_>)> {
        (0..self.records.len() as u32)
            .map(ContextId)
            .filter_map(|id| Some((id, self.context(id)?)))
    }

    /// The nodes that a context runs through, outermost first.
    pub fn path(&self, id: ContextId) -> impl Iterator<Item = Node> {
        self.record(id)
            .map_or(0..0, Record::span)
            .map(|position| self.node_at(position))
    }

    /// How many copies of `function` exist, the original included.
    pub fn copy_count(&self, function: FunctionId) -> u32 {
        self.cloned_from
            .get(function.index())
            .map_or(0, |clones| clones.len() as u32 + 1)
    }

    /// One more than the highest context id ever given out.
    pub(crate) fn context_id_limit(&self) -> usize {
        self.records.len()
    }

    /// The context with an id that this graph gave out.
    pub(crate) fn get(&self, id: ContextId) -> Context<'_> {
        let record = &self.records[id.index()];
        Context::new(&self.frames[record.span()], record.alloc_type, record.bytes).open(record.open)
    }

    /// The worth of a context with an id that this graph gave out.
    pub(crate) fn worth(&self, id: ContextId) -> u64 {
        self.records[id.index()].worth
    }

    fn record(&self, id: ContextId) -> Option<&Record> {
        self.records
            .get(id.index())
            .filter(|record| !record.removed)
    }

    fn check_path(&self, frames: &[CallId]) -> Result<(), Error> {
        let mut previous = None;
        for &call in frames {
            let (function, callee) = self.program.call(call).ok_or(Error::UnknownCall(call))?;
            match previous {
                Some((outer, Callee::Allocator)) => return Err(Error::BrokenPath(outer, call)),
                Some((outer, Callee::Direct(target))) if target != function => {
                    return Err(Error::BrokenPath(outer, call));
                }
                _ => previous = Some((call, callee)),
            }
        }
        match previous {
            Some((_, Callee::Allocator)) => Ok(()),
            _ => Err(Error::NoAllocation),
        }
    }

    fn node_at(&self, position: usize) -> Node {
        Node::new(
            self.frames[position],
            self.placement.get(position).copied().unwrap_or(0),
        )
    }

    fn context_at(&self, position: usize) -> ContextId {
        ContextId(
            self.records
                .partition_point(|record| record.end as usize <= position) as u32,
        )
    }
}
