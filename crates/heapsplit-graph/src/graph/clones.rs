//! Making, merging and removing clones.

use super::{ContextGraph, Frame, Node};
use crate::{CopyPlan, CopyReason, Error, FunctionId};

/// Where an added copy of a function came from, and what became of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lineage {
    /// The copy that the client cloned. A copy from a plan has none, and inherits nothing.
    parent: Option<u32>,
    /// A copy that is gone keeps its number, so that an old node can never name another copy.
    merged_into: Option<u32>,
}

impl Lineage {
    pub const PLANNED: Self = Self {
        parent: None,
        merged_into: None,
    };
}

impl ContextGraph {
    /// How many copies of `function` exist, the original included.
    pub fn copy_count(&self, function: FunctionId) -> u32 {
        self.copy_counts.get(function.index()).copied().unwrap_or(0)
    }

    /// The node's call in every copy of its function, the original first.
    pub fn clones_of(&self, node: Node) -> impl Iterator<Item = Node> {
        let function = self.program.call(node.call()).map(|(function, _)| function);
        let copies = function.into_iter().flat_map(|it| self.copy_numbers(it));
        copies.map(move |copy| Node::new(node.call(), copy))
    }

    /// The node that this one was cloned from, or `None` in an original. The planner's clones come
    /// from the original, and a removed clone passes its own origin on.
    ///
    /// # Errors
    /// If the node does not exist.
    pub fn origin(&self, node: Node) -> Result<Option<Node>, Error> {
        let function = self.function_of(node)?;
        let parent = self.parent(function, node.copy()).unwrap_or(0);
        Ok((node.copy() != 0).then_some(Node::new(node.call(), parent)))
    }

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
        self.begin_edit();
        self.copy_counts[function.index()] += 1;
        let lineage = &mut self.lineage[function.index()];
        lineage.push(Lineage {
            parent: Some(node.copy()),
            merged_into: None,
        });
        let copy = lineage.len() as u32;
        *self.machine.copy_mut(function, copy) = CopyPlan {
            reason: CopyReason::Requested,
            ..CopyPlan::default()
        };
        Ok(Node::new(node.call(), copy))
    }

    /// Removes the copy that holds `clone`. Its callers and contexts go to the copy that holds `into`.
    ///
    /// If the two called different clones of a function, merge those next. Other nodes keep their
    /// numbers until the next plan.
    ///
    /// # Errors
    /// If the two are not clones of one call, or `clone` is in an original.
    pub fn merge_clones(&mut self, clone: Node, into: Node) -> Result<(), Error> {
        self.function_of(clone)?;
        let function = self.check_clone(clone, into)?;
        if clone.copy() == 0 {
            return Err(Error::Original(function));
        }
        if clone == into {
            return Ok(());
        }
        let calls = self.program.calls_in(function).iter();
        let frames: Vec<Frame> = calls
            .filter_map(|&call| self.traffic_at(Node::new(call, clone.copy())))
            .flat_map(|traffic| traffic.frames.iter().copied())
            .collect();
        self.place(&frames, into.copy());
        self.lineage[function.index()][clone.copy() as usize - 1].merged_into = Some(into.copy());
        self.copy_counts[function.index()] -= 1;
        Ok(())
    }

    /// [Merges](Self::merge_clones) a clone back into its [origin](Self::origin).
    ///
    /// # Errors
    /// If the node does not exist, or is in an original.
    pub fn remove_clone(&mut self, clone: Node) -> Result<(), Error> {
        self.merge_clones(clone, self.origin(clone)?.unwrap_or(clone))
    }

    /// The numbers of the copies that exist, rising.
    pub(super) fn copy_numbers(&self, function: FunctionId) -> impl Iterator<Item = u32> {
        let limit = (self.lineage.get(function.index())).map_or(0, |added| added.len() + 1);
        (0..limit as u32).filter(move |&copy| self.has_copy(function, copy))
    }

    pub(super) fn has_copy(&self, function: FunctionId, copy: u32) -> bool {
        let lineage = self.lineage_of(function, copy);
        copy == 0 || lineage.is_some_and(|it| it.merged_into.is_none())
    }

    /// The copy that now serves the callers of `copy`.
    pub(super) fn survivor(&self, function: FunctionId, mut copy: u32) -> u32 {
        while let Some(into) = self
            .lineage_of(function, copy)
            .and_then(|it| it.merged_into)
        {
            copy = into;
        }
        copy
    }

    /// The copy that `copy` inherits from: the nearest one on its line of parents that still exists.
    pub(super) fn parent(&self, function: FunctionId, mut copy: u32) -> Option<u32> {
        loop {
            copy = self.lineage_of(function, copy)?.parent?;
            if self.has_copy(function, copy) {
                return Some(copy);
            }
        }
    }

    /// Checks that `clone` exists and is the same call as `node`, and returns their function.
    pub(super) fn check_clone(&self, node: Node, clone: Node) -> Result<FunctionId, Error> {
        if clone.call() != node.call() {
            return Err(Error::NotAClone(clone, node));
        }
        self.function_of(clone)
    }

    fn lineage_of(&self, function: FunctionId, copy: u32) -> Option<&Lineage> {
        self.lineage[function.index()].get((copy as usize).checked_sub(1)?)
    }
}
