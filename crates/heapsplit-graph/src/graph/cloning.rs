//! Cloning nodes, and moving contexts between the clones.

use std::collections::BTreeSet;

use super::{ContextGraph, Edge, EdgeIndex, Node};
use crate::{ContextId, Error, FunctionId, Plan};

impl ContextGraph {
    /// Copies the node's whole function, and returns the same call in the new copy.
    ///
    /// The clone has no edges until contexts are moved to it. In a plan, a call of the copy that
    /// no context uses does what it does in the copy it was cloned from.
    ///
    /// # Errors
    /// If the node does not exist or its function cannot be copied.
    pub fn clone_node(&mut self, node: Node) -> Result<Node, Error> {
        let function = self.function_of(node)?;
        if !self.program.get(function).is_copyable() {
            return Err(Error::Uncopyable(function));
        }
        let clones = &mut self.cloned_from[function.index()];
        clones.push(node.copy());
        Ok(Node::new(node.call(), clones.len() as u32))
    }

    /// Points the edge's caller at `clone`, a clone of its callee.
    ///
    /// A call has one target, so the caller's other edges into the same function copy move too.
    /// The callee edges are split by context, and those left empty vanish.
    ///
    /// # Errors
    /// If the edge does not exist, or `clone` is not a clone of its callee.
    pub fn move_edge(&mut self, edge: Edge, clone: Node) -> Result<(), Error> {
        let function = self.check_move(edge, clone)?;
        let same_copy = |other: &Edge| {
            other.callee.copy() == edge.callee.copy()
                && self.program.caller(other.callee.call()) == function
        };
        let siblings = self.callee_edges(edge.caller).filter(same_copy);
        let positions: Vec<u32> = siblings
            .flat_map(|each| &self.index().edges[&each])
            .copied()
            .collect();
        self.place(&positions, clone.copy());
        Ok(())
    }

    /// Clones the edge's callee and [moves the edge](Self::move_edge) to the clone.
    ///
    /// # Errors
    /// If the edge does not exist, or its callee's function cannot be copied.
    pub fn move_edge_to_new_clone(&mut self, edge: Edge) -> Result<Node, Error> {
        self.check_move(edge, edge.callee)?;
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
        self.check_move(edge, clone)?;
        let on_edge = &self.index().edges[&edge];
        let mut positions = Vec::new();
        for &id in contexts.iter().collect::<BTreeSet<_>>() {
            let record = self.record(id).ok_or(Error::UnknownContext(id))?;
            let mut steps = on_edge.range(record.start..record.end).peekable();
            steps.peek().ok_or(Error::NotOnEdge(id, edge))?;
            positions.extend(steps);
        }
        self.place(&positions, clone.copy());
        Ok(())
    }

    /// Replaces all clones with the plan's, and runs every context through them.
    ///
    /// An open context is shown starting in the copy that serves unprofiled callers.
    ///
    /// # Errors
    /// If the plan was not made for this program.
    pub fn apply_plan(&mut self, plan: &Plan) -> Result<(), Error> {
        plan.check_fits(&self.program)?;
        self.follow(plan);
        Ok(())
    }

    /// Applies a plan that is known to fit.
    pub(crate) fn follow(&mut self, plan: &Plan) {
        for (clones, planned) in self.cloned_from.iter_mut().zip(&plan.functions) {
            *clones = vec![0; planned.copies.len().saturating_sub(1)];
        }
        let mut placement = Vec::with_capacity(self.frames.len());
        for id in (0..self.records.len() as u32).map(ContextId) {
            plan.trace(&self.program, self.get(id), |_, copy| placement.push(copy));
        }
        self.placement = placement;
        self.index.take();
    }

    fn function_of(&self, node: Node) -> Result<FunctionId, Error> {
        match self.program.call(node.call()) {
            Some((function, _)) if node.copy() < self.copy_count(function) => Ok(function),
            _ => Err(Error::UnknownNode(node)),
        }
    }

    fn check_move(&self, edge: Edge, clone: Node) -> Result<FunctionId, Error> {
        self.find_edge(edge.caller, edge.callee)
            .ok_or(Error::UnknownEdge(edge))?;
        if clone.call() != edge.callee.call() {
            return Err(Error::NotAClone(clone, edge.callee));
        }
        self.function_of(clone)
    }

    fn place(&mut self, positions: &[u32], copy: u32) {
        self.placement.resize(self.frames.len(), 0);
        for position in positions.iter().map(|&position| position as usize) {
            // The next frame is refiled too, as the edge into it starts at this one.
            let end = self.records[self.context_at(position).index()].end as usize;
            let affected = position..end.min(position + 2);
            self.update_index(affected.clone(), EdgeIndex::remove);
            self.placement[position] = copy;
            self.update_index(affected, EdgeIndex::insert);
        }
    }
}
