//! The tables that answer questions about nodes and edges without a look at the contexts.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::Range;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{ContextGraph, Edge, Frame, Node};
use crate::{AllocType, AllocTypes, ContextId};

/// The frames that run at one node, or that one edge leads to.
#[derive(Clone, Debug)]
pub(super) struct Traffic {
    pub frames: BTreeSet<Frame>,
    /// How many of the frames belong to a context of each type.
    counts: [u32; AllocType::ALL.len()],
    /// The number of the edit that brought the first frame.
    born: u64,
}

impl Traffic {
    pub fn types(&self) -> AllocTypes {
        let present = |alloc_type: &AllocType| self.counts[*alloc_type as usize] > 0;
        AllocType::ALL.iter().copied().filter(present).collect()
    }

    /// A recursive context can have several frames here, and is listed once.
    pub fn contexts(&self) -> Vec<ContextId> {
        let mut ids: Vec<_> = self.frames.iter().map(|frame| frame.context).collect();
        ids.dedup();
        ids
    }
}

impl PartialEq for Traffic {
    fn eq(&self, other: &Self) -> bool {
        self.frames == other.frames && self.counts == other.counts
    }
}

/// The traffic of each node or of each edge. A key is present while it has some.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Table<K: Hash + Eq> {
    /// This finds a key in constant time, and numbers the keys densely for petgraph.
    pub traffic: IndexMap<K, Traffic, FxBuildHasher>,
    pub sorted: BTreeSet<K>,
}

impl<K: Hash + Ord + Copy> Table<K> {
    fn new() -> Self {
        Self {
            traffic: IndexMap::default(),
            sorted: BTreeSet::new(),
        }
    }

    /// Returns whether the key is new.
    fn insert(&mut self, key: K, entry: Entry) -> bool {
        let traffic = self.traffic.entry(key).or_insert_with(|| Traffic {
            frames: BTreeSet::new(),
            counts: Default::default(),
            born: entry.edit,
        });
        traffic.frames.insert(entry.frame);
        traffic.counts[entry.alloc_type as usize] += 1;
        traffic.frames.len() == 1 && self.sorted.insert(key)
    }

    /// Returns whether the key is gone.
    fn remove(&mut self, key: K, entry: Entry) -> bool {
        let traffic = &mut self.traffic[&key];
        traffic.frames.remove(&entry.frame);
        traffic.counts[entry.alloc_type as usize] -= 1;
        let is_gone = traffic.frames.is_empty();
        if is_gone {
            self.traffic.swap_remove(&key);
            self.sorted.remove(&key);
        }
        is_gone
    }
}

/// One frame, with all that the index records about it.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    frame: Frame,
    alloc_type: AllocType,
    node: Node,
    /// The node of the next frame outward, if the context has one.
    caller: Option<Node>,
    edit: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Index {
    pub nodes: Table<Node>,
    /// The keys are (caller, callee).
    pub edges: Table<(Node, Node)>,
    /// Each edge again as (callee, caller), to list a node's callers.
    pub reversed: BTreeSet<(Node, Node)>,
}

impl Index {
    pub fn insert(&mut self, entry: Entry) {
        self.nodes.insert(entry.node, entry);
        if let Some(caller) = entry.caller
            && self.edges.insert((caller, entry.node), entry)
        {
            self.reversed.insert((entry.node, caller));
        }
    }

    pub fn remove(&mut self, entry: Entry) {
        self.nodes.remove(entry.node, entry);
        if let Some(caller) = entry.caller
            && self.edges.remove((caller, entry.node), entry)
        {
            self.reversed.remove(&(entry.node, caller));
        }
    }

    /// A handle for the edge between two nodes, if there is one.
    pub fn handle(&self, caller: Node, callee: Node) -> Option<Edge> {
        let traffic = self.edges.traffic.get(&(caller, callee))?;
        Some(Edge {
            caller,
            callee,
            born: traffic.born,
            witness: *traffic.frames.first()?,
        })
    }

    /// The traffic of an edge, unless the handle is stale.
    pub fn resolve(&self, edge: Edge) -> Option<&Traffic> {
        let traffic = self.edges.traffic.get(&edge.ends())?;
        (traffic.born == edge.born || traffic.frames.contains(&edge.witness)).then_some(traffic)
    }
}

impl ContextGraph {
    pub(super) fn index(&self) -> &Index {
        self.index.get_or_init(|| self.fresh_index())
    }

    pub(super) fn fresh_index(&self) -> Index {
        let mut index = Index {
            nodes: Table::new(),
            edges: Table::new(),
            reversed: BTreeSet::new(),
        };
        for (id, context) in self.contexts() {
            let mut caller = None;
            for (node, height) in self.path(id).zip((0..context.frames.len() as u32).rev()) {
                index.insert(self.entry(Frame::new(id, height), node, caller));
                caller = Some(node);
            }
        }
        index
    }

    /// Inserts or removes some of a context's frames, if the index has been built.
    pub(super) fn update_index(
        &mut self,
        id: ContextId,
        heights: Range<u32>,
        change: fn(&mut Index, Entry),
    ) {
        let Some(mut index) = self.index.take() else {
            return;
        };
        for height in heights {
            let frame = Frame::new(id, height);
            let caller = self.caller_of(frame).map(|outer| self.node_at(outer));
            change(&mut index, self.entry(frame, self.node_at(frame), caller));
        }
        self.index = index.into();
    }

    fn entry(&self, frame: Frame, node: Node, caller: Option<Node>) -> Entry {
        Entry {
            frame,
            alloc_type: self.records[frame.context.index()].alloc_type,
            node,
            caller,
            edit: self.edits,
        }
    }
}
