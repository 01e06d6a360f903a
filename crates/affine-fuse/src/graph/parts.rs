//! Nodes and edges.

use std::collections::BTreeSet;

use crate::value::Value;

/// Names a node of a [`DependenceGraph`](super::DependenceGraph). Ids are never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    /// A dense number, for side tables. Nodes start out numbered in source order.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a dependence is carried by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Resource {
    /// The contents of a memref, and of every memref that may overlap it.
    Memref(Value),
    /// An SSA value that the edge's source defines and its target uses.
    Value(Value),
    /// Whatever a call or an unknown operation could reach.
    Unknown,
}

/// `from` must run before `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Edge {
    /// The earlier node.
    pub from: NodeId,
    /// The later node.
    pub to: NodeId,
    /// What they share.
    pub resource: Resource,
}

/// What a node stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NodeKind {
    /// An `affine.for` and everything in it.
    Nest,
    /// A `memref.dealloc`.
    Dealloc,
    /// Any other operation.
    Operation,
}

/// A top-level loop nest or operation.
#[derive(Clone, Debug)]
pub struct Node {
    pub(super) kind: NodeKind,
    pub(super) label: String,
    pub(super) line: u32,
    pub(super) reads: BTreeSet<Value>,
    pub(super) writes: BTreeSet<Value>,
}

impl Node {
    /// A node that touches no memref.
    pub fn new(kind: NodeKind, label: impl Into<String>, line: u32) -> Self {
        Self {
            kind,
            label: label.into(),
            line,
            reads: BTreeSet::new(),
            writes: BTreeSet::new(),
        }
    }

    /// Adds a memref that the node reads.
    #[must_use]
    pub fn reading(mut self, memref: Value) -> Self {
        self.reads.insert(memref);
        self
    }

    /// Adds a memref that the node writes.
    #[must_use]
    pub fn writing(mut self, memref: Value) -> Self {
        self.writes.insert(memref);
        self
    }

    /// What the node stands for.
    pub fn kind(&self) -> NodeKind {
        self.kind
    }

    /// The operation's name.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The operation's line in the source.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The memrefs that it reads. Memrefs that may overlap are all named by one of them.
    pub fn reads(&self) -> impl Iterator<Item = Value> {
        self.reads.iter().copied()
    }

    /// The memrefs that it writes, named as in [`Self::reads`].
    pub fn writes(&self) -> impl Iterator<Item = Value> {
        self.writes.iter().copied()
    }
}
