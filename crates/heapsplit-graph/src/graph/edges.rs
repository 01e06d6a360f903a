//! Nodes and edges, and the queries on them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::ops::Range;

use super::ContextGraph;
use crate::{AllocTypes, CallId, Callee, ContextId};

/// An allocation call or a call site, in one copy of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    call: CallId,
    copy: u32,
}

impl Node {
    /// The node for `call` in this copy of its function. Copy 0 is the original.
    pub const fn new(call: CallId, copy: u32) -> Self {
        Self { call, copy }
    }

    /// The call.
    pub const fn call(self) -> CallId {
        self.call
    }

    /// The copy of the call's function.
    pub const fn copy(self) -> u32 {
        self.copy
    }
}

impl From<CallId> for Node {
    /// The call's node in the original function.
    fn from(call: CallId) -> Self {
        Self::new(call, 0)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n{}_{}", self.call, self.copy)
    }
}

/// A step that some context takes from a call site to a call in its callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub(super) caller: Node,
    pub(super) callee: Node,
}

impl Edge {
    /// The outer end.
    pub const fn caller(self) -> Node {
        self.caller
    }

    /// The inner end.
    pub const fn callee(self) -> Node {
        self.callee
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.caller, self.callee)
    }
}

/// Where each node and edge occurs in the frame table. An edge is filed under its callee's frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct EdgeIndex {
    nodes: BTreeMap<Node, BTreeSet<u32>>,
    pub edges: BTreeMap<Edge, BTreeSet<u32>>,
    /// Each edge again as (callee, caller), to list a node's callers.
    reversed: BTreeSet<(Node, Node)>,
}

impl EdgeIndex {
    pub fn insert(&mut self, position: u32, caller: Option<Node>, callee: Node) {
        self.nodes.entry(callee).or_default().insert(position);
        if let Some(caller) = caller {
            self.edges
                .entry(Edge { caller, callee })
                .or_default()
                .insert(position);
            self.reversed.insert((callee, caller));
        }
    }

    pub fn remove(&mut self, position: u32, caller: Option<Node>, callee: Node) {
        remove_position(&mut self.nodes, callee, position);
        if let Some(caller) = caller
            && remove_position(&mut self.edges, Edge { caller, callee }, position)
        {
            self.reversed.remove(&(callee, caller));
        }
    }
}

/// Returns whether that was the key's last position.
fn remove_position<K: Ord>(map: &mut BTreeMap<K, BTreeSet<u32>>, key: K, position: u32) -> bool {
    let emptied = map
        .get_mut(&key)
        .is_some_and(|set| set.remove(&position) && set.is_empty());
    if emptied {
        map.remove(&key);
    }
    emptied
}

const FIRST_NODE: Node = Node::new(CallId(0), 0);
const LAST_NODE: Node = Node::new(CallId(u32::MAX), u32::MAX);

impl ContextGraph {
    /// Every node that a context runs through, in order of call and copy.
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.index().nodes.keys().copied()
    }

    /// Every edge, in order of caller and callee.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        self.index().edges.keys().copied()
    }

    /// Whether the node is an allocation call, and not a call site.
    pub fn is_allocation(&self, node: Node) -> bool {
        matches!(self.program.call(node.call), Some((_, Callee::Allocator)))
    }

    /// The edge between two nodes, if a context runs along it.
    pub fn find_edge(&self, caller: Node, callee: Node) -> Option<Edge> {
        Some(Edge { caller, callee }).filter(|edge| self.index().edges.contains_key(edge))
    }

    /// The edges that lead into `callee`.
    pub fn caller_edges(&self, callee: Node) -> impl Iterator<Item = Edge> {
        let pairs = self
            .index()
            .reversed
            .range((callee, FIRST_NODE)..=(callee, LAST_NODE));
        pairs.map(|&(callee, caller)| Edge { caller, callee })
    }

    /// The edges that leave `caller`.
    pub fn callee_edges(&self, caller: Node) -> impl Iterator<Item = Edge> {
        let range = Edge {
            caller,
            callee: FIRST_NODE,
        }..=Edge {
            caller,
            callee: LAST_NODE,
        };
        self.index().edges.range(range).map(|(&edge, _)| edge)
    }

    /// The contexts that run through `node`, in order of id.
    pub fn node_contexts(&self, node: Node) -> Vec<ContextId> {
        self.contexts_at(self.index().nodes.get(&node))
    }

    /// The contexts that run along `edge`, in order of id.
    pub fn edge_contexts(&self, edge: Edge) -> Vec<ContextId> {
        self.contexts_at(self.index().edges.get(&edge))
    }

    /// The types of the contexts that run through `node`.
    pub fn node_types(&self, node: Node) -> AllocTypes {
        self.types_of(&self.node_contexts(node))
    }

    /// The types of the contexts that run along `edge`.
    pub fn edge_types(&self, edge: Edge) -> AllocTypes {
        self.types_of(&self.edge_contexts(edge))
    }

    /// `start` and every node that leads to it, nearest first.
    pub fn walk_callers(&self, start: Node) -> impl Iterator<Item = Node> {
        breadth_first(start, |node| self.caller_edges(node).map(Edge::caller))
    }

    /// `start` and every node that it leads to, nearest first.
    pub fn walk_callees(&self, start: Node) -> impl Iterator<Item = Node> {
        breadth_first(start, |node| self.callee_edges(node).map(Edge::callee))
    }

    pub(super) fn types_of(&self, contexts: &[ContextId]) -> AllocTypes {
        contexts.iter().map(|&id| self.get(id).alloc_type).collect()
    }

    fn contexts_at(&self, positions: Option<&BTreeSet<u32>>) -> Vec<ContextId> {
        let positions = positions.into_iter().flatten();
        let mut ids: Vec<_> = positions.map(|&at| self.context_at(at as usize)).collect();
        ids.dedup();
        ids
    }

    pub(super) fn index(&self) -> &EdgeIndex {
        self.index.get_or_init(|| self.fresh_index())
    }

    pub(super) fn fresh_index(&self) -> EdgeIndex {
        let mut index = EdgeIndex::default();
        for record in self.records.iter().filter(|record| !record.removed) {
            self.file_frames(&mut index, record.span(), EdgeIndex::insert);
        }
        index
    }

    /// Files or unfiles some consecutive frames of one context, if the index has been built.
    pub(super) fn update_index(&mut self, positions: Range<usize>, change: IndexChange) {
        if let Some(mut index) = self.index.take() {
            self.file_frames(&mut index, positions, change);
            self.index = index.into();
        }
    }

    fn file_frames(&self, index: &mut EdgeIndex, positions: Range<usize>, change: IndexChange) {
        let first = self.records[self.context_at(positions.start).index()].start as usize;
        for position in positions {
            let caller = (position > first).then(|| self.node_at(position - 1));
            change(index, position as u32, caller, self.node_at(position));
        }
    }
}

type IndexChange = fn(&mut EdgeIndex, u32, Option<Node>, Node);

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
