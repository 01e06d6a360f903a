//! Moving contexts between the clones of a node.

use std::collections::BTreeSet;

use super::index::Traffic;
use super::{ContextGraph, Edge, Frame, Index, Node};
use crate::{ContextId, Error};

impl ContextGraph {
    /// Points the edge's caller at `clone`, a clone of its callee.
    ///
    /// A call has one target, so the caller's other edges into the same function copy move too.
    /// The callee edges are split by context, and those left empty vanish.
    ///
    /// # Errors
    /// If the edge is stale, or `clone` is not a clone of its callee.
    pub fn move_edge(&mut self, edge: Edge, clone: Node) -> Result<(), Error> {
        self.traffic_on(edge)?;
        let function = self.check_clone(edge.callee, clone)?;
        let frames = self.frames_called_by(edge.caller, |callee| {
            callee.copy() == edge.callee.copy() && self.program.caller(callee.call()) == function
        });
        self.place(&frames, clone.copy());
        Ok(())
    }

    /// Clones the edge's callee and [moves the edge](Self::move_edge) to the clone.
    ///
    /// # Errors
    /// If the edge is stale, or its callee's function cannot be copied.
    pub fn move_edge_to_new_clone(&mut self, edge: Edge) -> Result<Node, Error> {
        self.traffic_on(edge)?;
        let clone = self.clone_node(edge.callee)?;
        self.move_edge(edge, clone)?;
        Ok(clone)
    }

    /// Moves only some of the edge's contexts to `clone`, a clone of its callee.
    ///
    /// The caller then has two targets, and must be cloned in turn before a plan can be made.
    ///
    /// # Errors
    /// As [`move_edge`](Self::move_edge), or if a context is not on the edge.
    pub fn move_contexts(
        &mut self,
        edge: Edge,
        contexts: &[ContextId],
        clone: Node,
    ) -> Result<(), Error> {
        let traffic = self.traffic_on(edge)?;
        self.check_clone(edge.callee, clone)?;
        let frames = self.select(Some(traffic), contexts, |id| Error::NotOnEdge(id, edge))?;
        self.place(&frames, clone.copy());
        Ok(())
    }

    /// Clones the edge's callee and [moves some contexts](Self::move_contexts) to the clone.
    ///
    /// # Errors
    /// As [`move_edge_to_new_clone`](Self::move_edge_to_new_clone), or if a context is not on the edge.
    pub fn move_contexts_to_new_clone(
        &mut self,
        edge: Edge,
        contexts: &[ContextId],
    ) -> Result<Node, Error> {
        let traffic = self.traffic_on(edge)?;
        let frames = self.select(Some(traffic), contexts, |id| Error::NotOnEdge(id, edge))?;
        let clone = self.clone_node(edge.callee)?;
        self.place(&frames, clone.copy());
        Ok(clone)
    }

    /// Connects `clone` for some of the contexts of `node`, by whichever edges they come and go.
    ///
    /// # Errors
    /// If the two are not clones of one call, if a context does not run through `node`, or if a
    /// complete context starts there, since outside callers can only reach the original.
    pub fn move_node_contexts(
        &mut self,
        node: Node,
        contexts: &[ContextId],
        clone: Node,
    ) -> Result<(), Error> {
        self.function_of(node)?;
        self.check_clone(node, clone)?;
        let absent = |id| Error::NotAtNode(id, node);
        let frames = self.select(self.traffic_at(node), contexts, absent)?;
        let enters =
            |frame: &&Frame| self.caller_of(**frame).is_none() && !self.get(frame.context).open;
        if let Some(frame) = frames.iter().find(enters).filter(|_| clone.copy() != 0) {
            return Err(Error::StartsInOriginal(frame.context, node));
        }
        self.place(&frames, clone.copy());
        Ok(())
    }

    /// The frames that `caller` leads to, at the nodes that are `chosen`.
    pub(super) fn frames_called_by(
        &self,
        caller: Node,
        chosen: impl Fn(Node) -> bool,
    ) -> Vec<Frame> {
        let edges = self.callee_edges(caller).filter(|edge| chosen(edge.callee));
        let traffic = edges.filter_map(|edge| self.index().resolve(edge));
        traffic.flat_map(|it| it.frames.iter().copied()).collect()
    }

    /// Makes each of the frames run in `copy` of its function.
    pub(super) fn place(&mut self, frames: &[Frame], copy: u32) {
        self.begin_edit();
        for &frame in frames {
            if self.node_at(frame).copy() == copy {
                continue;
            }
            // The next frame inward is filed again too, as the edge into it starts at this one.
            let affected = frame.height.saturating_sub(1)..frame.height + 1;
            let (node, position) = (self.node_at(frame), self.position(frame));
            if frame.height == 0 {
                let ends = [node, Node::new(node.call(), copy)];
                self.outdated_hints.extend(ends);
            }
            self.update_index(frame.context, affected.clone(), Index::remove);
            self.placement_mut()[position] = copy;
            self.update_index(frame.context, affected, Index::insert);
        }
    }

    /// The frames of `contexts` in `traffic`. Each context must have one.
    fn select(
        &self,
        traffic: Option<&Traffic>,
        contexts: &[ContextId],
        absent: impl Fn(ContextId) -> Error,
    ) -> Result<Vec<Frame>, Error> {
        let mut selected = Vec::new();
        for &id in BTreeSet::from_iter(contexts) {
            let all = Frame::new(id, 0)..Frame::new(id, self.record(id)?.len());
            let before = selected.len();
            selected.extend(traffic.iter().flat_map(|it| it.frames.range(all.clone())));
            if selected.len() == before {
                return Err(absent(id));
            }
        }
        Ok(selected)
    }
}
