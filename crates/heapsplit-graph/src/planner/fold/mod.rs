//! The search for [`Unlisted::Free`](super::Unlisted::Free): folding subtrees into shared copies.
//!
//! Each node of the trie is one way of reaching a function, and its subtree is what that caller
//! needs from there on. Two subtrees *conflict* if one path down both must reach two hints. Any
//! others can be laid over each other, or *folded*, and then run in one copy.
//!
//! Functions are visited callers first. Each subtree that reaches one, heaviest first, is folded
//! into the existing copy that suits it best, or becomes a new copy if none fits.

mod guards;
mod to_machine;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::call_graph::{CallGraph, Component};
use super::forest::{Conflict, Forest, LinkId, OnConflict, Source};
use super::machine::{Machine, StateId};
use super::trie::{Leaf, Trie};
use crate::{CopyReason, FunctionId, Program};

/// The search may visit this many links, and this many more for each link of the trie.
/// Ordinary programs need a few for each.
const BASE_WORK: u64 = 40_000_000;
const WORK_PER_LINK: u64 = 200;
/// Duplicated trees stay in memory, so their budget is much smaller.
const BASE_DUPLICATES: u64 = 2_000_000;
const DUPLICATES_PER_LINK: u64 = 4;

/// Where a subtree of one type may be folded into a copy that so far serves only another.
///
/// That saves one copy. But each callee of the mixed copy is then likely to need a mixed copy too,
/// beside its copies for the two types.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mixing<'a> {
    Everywhere,
    /// Only in these functions. The others where it was possible are reported.
    OnlyIn(&'a BTreeSet<FunctionId>),
    Nowhere,
}

pub(super) struct Folded {
    pub machine: Machine,
    /// For each function, whether a limit made its component give up hints.
    pub limited: Vec<bool>,
    /// The functions that got a copy only because they may not mix types, callers first.
    pub kept_apart: Vec<FunctionId>,
}

pub(super) fn fold(
    program: &Program,
    calls: &CallGraph,
    trie: &Trie,
    leaves: &[Leaf],
    max_copies: usize,
    mixing: Mixing<'_>,
) -> Folded {
    let forest = Forest::new(trie, leaves);
    let links = forest.links.len() as u64;
    let mut folder = Folder {
        program,
        calls,
        trie,
        forest,
        max_copies,
        mixing,
        kept_apart: Vec::new(),
        max_work: BASE_WORK + WORK_PER_LINK * links,
        max_links: (BASE_DUPLICATES + (1 + DUPLICATES_PER_LINK) * links)
            .min(u64::from(u32::MAX / 2)) as usize,
        copies: vec![Vec::new(); program.function_count()],
        fallback: vec![None; program.function_count()],
        waiting: vec![BinaryHeap::new(); calls.components.len()],
        limited: vec![false; program.function_count()],
    };
    for &root in trie.decided.iter().flatten() {
        folder.queue_calls_of(root);
    }
    for (index, component) in calls.components.iter().enumerate() {
        folder.fold_component(index, component);
    }
    folder.name_conflicts();
    Folded {
        machine: folder.machine(),
        limited: folder.limited,
        kept_apart: folder.kept_apart,
    }
}

struct Folder<'a> {
    program: &'a Program,
    calls: &'a CallGraph,
    trie: &'a Trie,
    forest: Forest,
    max_copies: usize,
    mixing: Mixing<'a>,
    kept_apart: Vec<FunctionId>,
    max_work: u64,
    max_links: usize,
    copies: Vec<Vec<(StateId, CopyReason)>>,
    /// For each function, the copy that was set aside for unknown callers, if one was.
    fallback: Vec<Option<StateId>>,
    /// For each component, the links from copies to subtrees that have no copy yet, by weight.
    waiting: Vec<BinaryHeap<(u32, Reverse<LinkId>)>>,
    limited: Vec<bool>,
}

impl Folder<'_> {
    fn fold_component(&mut self, index: usize, component: &Component) {
        let guards = self.guards(index, component);
        for (&function, guard) in component.functions.iter().zip(guards) {
            self.seed(function, guard);
        }
        // One hard component may use half of what is left, so the later ones still get their turn.
        let work_limit =
            self.forest.work + (self.max_work.saturating_sub(self.forest.work) / 2).max(10_000);
        let mut limited = false;
        while let Some((_, Reverse(link))) = self.waiting[index].pop() {
            limited |= !self.place(link, self.forest.work < work_limit);
        }
        component
            .functions
            .iter()
            .for_each(|function| self.limited[function.index()] = limited);
    }

    /// Makes the copy for unknown callers, if anything is demanded of it.
    fn seed(&mut self, function: FunctionId, guard: Option<StateId>) {
        let from_outside = self.trie.in_original[function.index()];
        if from_outside.is_none() && guard.is_none() && self.forest.is_empty(function.0) {
            return;
        }
        let state = from_outside.unwrap_or_else(|| self.forest.add_state(function));
        self.add_open_contexts(state, OnConflict::StayNotCold);
        if let Some(guard) = guard {
            self.forest
                .force(state, guard, Source::Consumed, OnConflict::KeepExisting);
        }
        self.make_copy(state, CopyReason::Original);
        self.fallback[function.index()] = Some(state);
    }

    fn add_open_contexts(&mut self, state: StateId, rule: OnConflict) {
        let root = self.forest.state(state).function.0;
        if !self.forest.is_empty(root) {
            self.forest.force(state, root, Source::Kept, rule);
        }
    }

    fn make_copy(&mut self, state: StateId, reason: CopyReason) {
        self.copies[self.forest.state(state).function.index()].push((state, reason));
        self.queue_calls_of(state);
    }

    fn queue_calls_of(&mut self, state: StateId) {
        self.forest.states[state as usize].is_copy = true;
        let calls = self
            .forest
            .links_of(state)
            .filter(|(_, link)| link.key.callee().is_some());
        self.forest.loose = calls.map(|(id, _)| id).collect();
        self.queue_loose_links();
    }

    fn queue_loose_links(&mut self) {
        for &link in &self.forest.loose {
            let tree = self.forest.state(self.forest.links[link as usize].target);
            let component = self.calls.component_of[tree.function.index()];
            self.waiting[component as usize].push((tree.weight, Reverse(link)));
        }
    }

    /// Finds the link's subtree a copy to run in. Returns false if that may have cost a hint.
    fn place(&mut self, link: LinkId, may_search: bool) -> bool {
        let tree = self.forest.links[link as usize].target;
        let function = self.forest.state(tree).function;
        let mut reason = CopyReason::Original;
        if may_search {
            match self.fold_into_best_copy(link, tree, function) {
                Ok(()) => {
                    self.queue_loose_links();
                    return true;
                }
                Err(Some((a, b))) => reason = CopyReason::Conflict(a, b),
                Err(None) => {}
            }
        }
        let has_room = self.copies[function.index()].len() < self.max_copies
            && (self.forest.is_empty(function.0) || self.forest.links.len() < self.max_links);
        match self
            .busiest_copy(function)
            .filter(|_| !(may_search && has_room))
        {
            Some(copy) => {
                // This rule never fails.
                _ = self.forest.redirect(link, copy, OnConflict::StayNotCold);
                self.queue_loose_links();
                false
            }
            None => {
                self.add_open_contexts(tree, OnConflict::KeepExisting);
                self.make_copy(tree, reason);
                true
            }
        }
    }

    fn fold_into_best_copy(
        &mut self,
        link: LinkId,
        tree: StateId,
        function: FunctionId,
    ) -> Result<(), Option<Conflict>> {
        let copies = &self.copies[function.index()];
        let goes_by_type = self.mixing != Mixing::Everywhere;
        let may_mix = match self.mixing {
            Mixing::Everywhere => true,
            Mixing::OnlyIn(chosen) => chosen.contains(&function),
            Mixing::Nowhere => false,
        };
        let wanted = self.forest.state(tree).common;
        // A copy of the same type all but always fits, so there is no need to compare first.
        for &(copy, _) in copies.iter().filter(|_| goes_by_type) {
            if !(self.forest.state(copy).common & wanted).is_empty()
                && self.forest.redirect(link, copy, OnConflict::Fail).is_ok()
            {
                return Ok(());
            }
        }
        let (mut conflict, mut refused) = (None, false);
        let mut candidates = Vec::new();
        for &(copy, _) in copies {
            let both_unmixed = !wanted.is_empty() && !self.forest.state(copy).common.is_empty();
            if both_unmixed && self.mixing == Mixing::Nowhere {
                continue;
            }
            match self.forest.compare(copy, tree) {
                Ok(_) if !may_mix && both_unmixed => refused = true,
                Ok(agreement) => candidates.push((Reverse(self.rank(copy, tree, agreement)), copy)),
                Err(found) => conflict = conflict.or(Some(found)),
            }
        }
        candidates.sort_by_key(|&(rank, _)| rank);
        for (_, copy) in candidates {
            match self.forest.redirect(link, copy, OnConflict::Fail) {
                Ok(()) => return Ok(()),
                Err(found) => conflict = conflict.or(Some(found)),
            }
        }
        self.kept_apart.extend(refused.then_some(function));
        Err(conflict)
    }

    /// Higher is better. Where nothing overlaps, keep like with like: a copy that serves one type
    /// can later share its callees with any other of that type.
    fn rank(&self, copy: StateId, tree: StateId, agreement: u64) -> (u64, bool) {
        let alike = !(self.forest.state(copy).common & self.forest.state(tree).common).is_empty();
        (agreement, alike)
    }

    fn busiest_copy(&self, function: FunctionId) -> Option<StateId> {
        let copies = self.copies[function.index()].iter().map(|&(copy, _)| copy);
        copies.min_by_key(|&copy| Reverse(self.forest.state(copy).busy_bytes.to_bits()))
    }
}
