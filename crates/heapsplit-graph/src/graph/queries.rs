//! Questions about nodes and edges.

use std::collections::{BTreeSet, VecDeque};

use super::index::Traffic;
use super::{ContextGraph, Edge, Node};
use crate::{AllocTypes, Callee, ContextId, Error, FunctionId};

impl ContextGraph {
    /// Every node that a context runs through, in order of call and copy.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.index().nodes.sorted.iter().copied()
    }

    /// Every edge, in order of caller and callee.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        let pairs = self.index().edges.sorted.iter();
        pairs.filter_map(|&(caller, callee)| self.find_edge(caller, callee))
    }

    /// Whether the node is an allocation call, and not a call site.
    pub fn is_allocation(&self, node: Node) -> bool {
        matches!(self.program.call(node.call()), Some((_, Callee::Allocator)))
    }

    /// The function that holds the node's call.
    ///
    /// # Errors
    /// If the node does not exist.
    pub fn function_of(&self, node: Node) -> Result<FunctionId, Error> {
        match self.program.call(node.call()) {
            Some((function, _)) if self.has_copy(function, node.copy()) => Ok(function),
            _ => Err(Error::UnknownNode(node)),
        }
    }

    /// The edge between two nodes, if a context runs along it.
    pub fn find_edge(&self, caller: Node, callee: Node) -> Option<Edge> {
        self.index().handle(caller, callee)
    }

    /// The edges that lead into `callee`.
    pub fn caller_edges(&self, callee: Node) -> impl Iterator<Item = Edge> {
        paired_with(&self.index().reversed, callee)
            .filter_map(move |caller| self.find_edge(caller, callee))
    }

    /// The edges that leave `caller`.
    pub fn callee_edges(&self, caller: Node) -> impl Iterator<Item = Edge> {
        paired_with(&self.index().edges.sorted, caller)
            .filter_map(move |callee| self.find_edge(caller, callee))
    }

    /// The contexts that run through `node`, in order of id. An unknown node has none.
    pub fn node_contexts(&self, node: Node) -> Vec<ContextId> {
        self.try_node_contexts(node).unwrap_or_default()
    }

    /// The contexts that run along `edge`, in order of id. A stale edge has none.
    pub fn edge_contexts(&self, edge: Edge) -> Vec<ContextId> {
        self.try_edge_contexts(edge).unwrap_or_default()
    }

    /// The types of the contexts that run through `node`, in constant time. An unknown node has none.
    pub fn node_types(&self, node: Node) -> AllocTypes {
        self.try_node_types(node).unwrap_or_default()
    }

    /// The types of the contexts that run along `edge`, in constant time. A stale edge has none.
    pub fn edge_types(&self, edge: Edge) -> AllocTypes {
        self.try_edge_types(edge).unwrap_or_default()
    }

    /// As [`node_contexts`](Self::node_contexts).
    ///
    /// # Errors
    /// If the node does not exist.
    pub fn try_node_contexts(&self, node: Node) -> Result<Vec<ContextId>, Error> {
        self.function_of(node)?;
        Ok(self.traffic_at(node).map_or(Vec::new(), Traffic::contexts))
    }

    /// As [`edge_contexts`](Self::edge_contexts).
    ///
    /// # Errors
    /// If the edge is stale.
    pub fn try_edge_contexts(&self, edge: Edge) -> Result<Vec<ContextId>, Error> {
        self.traffic_on(edge).map(Traffic::contexts)
    }

    /// As [`node_types`](Self::node_types).
    ///
    /// # Errors
    /// If the node does not exist.
    pub fn try_node_types(&self, node: Node) -> Result<AllocTypes, Error> {
        self.function_of(node)?;
        Ok(self
            .traffic_at(node)
            .map_or(AllocTypes::NONE, Traffic::types))
    }

    /// As [`edge_types`](Self::edge_types).
    ///
    /// # Errors
    /// If the edge is stale.
    pub fn try_edge_types(&self, edge: Edge) -> Result<AllocTypes, Error> {
        self.traffic_on(edge).map(Traffic::types)
    }

    /// `start` and every node that leads to it, nearest first.
    pub fn walk_callers(&self, start: Node) -> impl Iterator<Item = Node> {
        breadth_first(start, |node| self.caller_edges(node).map(Edge::caller))
    }

    /// `start` and every node that it leads to, nearest first.
    pub fn walk_callees(&self, start: Node) -> impl Iterator<Item = Node> {
        breadth_first(start, |node| self.callee_edges(node).map(Edge::callee))
    }

    pub(super) fn traffic_at(&self, node: Node) -> Option<&Traffic> {
        self.index().nodes.traffic.get(&node)
    }

    pub(super) fn traffic_on(&self, edge: Edge) -> Result<&Traffic, Error> {
        self.index().resolve(edge).ok_or(Error::UnknownEdge(edge))
    }
}

/// The second node of each pair whose first is `node`.
fn paired_with(pairs: &BTreeSet<(Node, Node)>, node: Node) -> impl Iterator<Item = Node> {
    let range = pairs.range((node, Node::FIRST)..=(node, Node::LAST));
    range.map(|&(_, other)| other)
}

fn breadth_first<I: Iterator<Item = Node>>(
    start: Node,
    neighbours: impl Fn(Node) -> I,
) -> impl Iterator<Item = Node> {
    let mut seen = BTreeSet::from([start]);
    let mut queue = VecDeque::from([start]);
    std::iter::from_fn(move || {
        let node = queue.pop_front()?;
        queue.extend(neighbours(node).filter(|&next| seen.insert(next)));
        Some(node)
    })
}
