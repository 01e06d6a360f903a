//! What must hold of every node and edge.

use std::collections::BTreeSet;

use super::{ContextGraph, Edge, Node};
use crate::{ContextId, Error};

impl ContextGraph {
    /// Checks that an edge carries a context, has a type, and is listed by both its ends.
    ///
    /// # Errors
    /// Names the first rule that is broken.
    pub fn check_edge(&self, edge: Edge) -> Result<(), Error> {
        require(
            !self.try_edge_types(edge)?.is_empty(),
            edge,
            "has no context",
        )?;
        let listed = self.index().reversed.contains(&(edge.callee, edge.caller));
        require(listed, edge, "is missing from its callee's caller edges")
    }

    /// Checks that every context of a call site leaves by a callee edge, that none leaves an
    /// allocation, and that every context that arrives by a caller edge is the node's.
    ///
    /// # Errors
    /// Names the first rule that is broken.
    pub fn check_node(&self, node: Node) -> Result<(), Error> {
        let own = BTreeSet::from_iter(self.node_contexts(node));
        let leaving = self.union_over(self.callee_edges(node));
        let balanced = if self.is_allocation(node) {
            leaving.is_empty()
        } else {
            leaving == own
        };
        require(balanced, node, "has other contexts than its callee edges")?;
        let arriving = self.union_over(self.caller_edges(node));
        require(
            arriving.is_subset(&own),
            node,
            "lacks a context of its caller edges",
        )
    }

    /// Checks every node and edge, and that together they are exactly the contexts' paths.
    ///
    /// # Errors
    /// Names the first rule that is broken.
    pub fn check_invariants(&self) -> Result<(), Error> {
        require(
            *self.index() == self.fresh_index(),
            "the graph",
            "differs from its contexts",
        )?;
        self.nodes().try_for_each(|node| self.check_node(node))?;
        self.edges().try_for_each(|edge| self.check_edge(edge))
    }

    fn union_over(&self, edges: impl Iterator<Item = Edge>) -> BTreeSet<ContextId> {
        edges.flat_map(|edge| self.edge_contexts(edge)).collect()
    }
}

fn require(holds: bool, subject: impl std::fmt::Display, problem: &str) -> Result<(), Error> {
    if holds {
        Ok(())
    } else {
        Err(Error::Invariant(format!("{subject} {problem}")))
    }
}
