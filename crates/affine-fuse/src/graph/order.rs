//! Program order, paths, and where a fused nest can stand.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{DependenceGraph, NodeId};

/// Compared like words in a dictionary, so there is always room right after a position.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position(SmallVec<[i64; 2]>);

impl Position {
    pub(super) fn initial(id: NodeId) -> Self {
        Self(smallvec![i64::from(id.0)])
    }
}

/// Where the fusion of two nodes stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InsertionPoint {
    at: NodeId,
    displaced: Vec<NodeId>,
}

impl InsertionPoint {
    /// The node whose place the fused nest takes.
    pub fn at(&self) -> NodeId {
        self.at
    }

    /// The nodes between the two that depend on the earlier one, and so move to just after the
    /// fused nest, in program order.
    pub fn displaced(&self) -> &[NodeId] {
        &self.displaced
    }
}

/// The nodes that a search has reached, each with the node it was reached from.
type Reached = FxHashMap<NodeId, NodeId>;

impl DependenceGraph {
    pub(crate) fn position(&self, id: NodeId) -> Option<&Position> {
        self.entry(id).map(|entry| &entry.position)
    }

    /// All nodes, in program order.
    pub fn nodes(&self) -> Vec<NodeId> {
        self.in_order(
            (0..self.entries.len() as u32)
                .map(NodeId)
                .filter(|&id| self.entry(id).is_some()),
        )
    }

    pub(super) fn in_order(&self, ids: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
        let mut ids: Vec<_> = ids.collect();
        ids.sort_by_key(|&id| self.position(id));
        ids.dedup();
        ids
    }

    /// Whether both nodes exist and `first` comes before `second`.
    pub fn precedes(&self, first: NodeId, second: NodeId) -> bool {
        self.position(first)
            .zip(self.position(second))
            .is_some_and(|(first, second)| first < second)
    }

    /// Follows edges from `from` until `to` is reached, ignoring whatever comes after `to`.
    fn search(&self, from: NodeId, to: NodeId, allows_direct: bool) -> Reached {
        let mut reached = Reached::default();
        let mut worklist = vec![from];
        while let Some(id) = worklist.pop() {
            for edge in self.out_edges(id) {
                if edge.to == to && (allows_direct || id != from) {
                    reached.insert(to, id);
                    return reached;
                }
                if self.precedes(edge.to, to) && !reached.contains_key(&edge.to) {
                    reached.insert(edge.to, id);
                    worklist.push(edge.to);
                }
            }
        }
        reached
    }

    /// A chain of dependences from one node to another, with both ends, if there is one.
    pub fn dependence_path(&self, from: NodeId, to: NodeId) -> Option<Vec<NodeId>> {
        let reached = self.search(from, to, true);
        let mut path: Vec<_> =
            std::iter::successors(Some(to), |id| reached.get(id).copied()).collect();
        path.reverse();
        (path.len() > 1).then_some(path)
    }

    /// A node that must run after `source` and before `target`, and so keeps them apart.
    pub fn blocker(&self, source: NodeId, target: NodeId) -> Option<NodeId> {
        self.search(source, target, false).get(&target).copied()
    }

    /// Where the fusion of `source` into the later `target` can stand; `None` if there is a
    /// [`Self::blocker`]. Whether their iterations may be interleaved is another question.
    pub fn insertion_point(&self, source: NodeId, target: NodeId) -> Option<InsertionPoint> {
        let reached = self.search(source, target, false);
        (self.precedes(source, target) && !reached.contains_key(&target)).then(|| InsertionPoint {
            at: target,
            displaced: self.in_order(reached.into_keys()),
        })
    }

    pub(super) fn displace(&mut self, point: &InsertionPoint) {
        let Some(anchor) = self.position(point.at).cloned() else {
            return;
        };
        // Each move lands directly after the anchor, ahead of all earlier moves.
        for &id in point.displaced.iter().rev() {
            self.moves += 1;
            let mut position = anchor.clone();
            position.0.push(-self.moves);
            if let Some(entry) = self.entry_mut(id) {
                entry.position = position;
            }
        }
    }
}
