//! The search for [`Unlisted::Free`](super::Unlisted::Free): folding subtrees into shared copies.
//!
//! Functions are visited callers first. Each subtree that reaches one, heaviest first, is folded
//! into the existing copy that it agrees with most, or becomes a new copy if none fits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::call_graph::{CallGraph, Component};
use super::forest::{Conflict, Forest, LinkId, OnConflict, Source};
use super::machine::{Machine, Rows, StateId, Step};
use super::trie::{Leaf, Trie};
use crate::{AllocType, AllocTypes, Callee, CopyReason, FunctionId, Program};

/// The search may visit this many links, and this many more for each link of the trie.
/// Ordinary programs need a few for each.
const BASE_WORK: u64 = 40_000_000;
const WORK_PER_LINK: u64 = 200;
/// Duplicated trees stay in memory, so their budget is much smaller.
const BASE_DUPLICATES: u64 = 2_000_000;
const DUPLICATES_PER_LINK: u64 = 4;

pub(super) struct Folded {
    pub machine: Machine,
    /// For each function, whether a limit made its component give up hints.
    pub limited: Vec<bool>,
}

pub(super) fn fold(
    program: &Program,
    calls: &CallGraph,
    trie: &Trie,
    leaves: &[Leaf],
    max_copies: usize,
) -> Folded {
    let forest = Forest::new(trie, leaves);
    let links = forest.links.len() as u64;
    let mut folder = Folder {
        program,
        calls,
        trie,
        forest,
        max_copies,
        max_work: BASE_WORK + WORK_PER_LINK * links,
        max_links: (BASE_DUPLICATES + (1 + DUPLICATES_PER_LINK) * links)
            .min(u64::from(u32::MAX / 2)) as usize,
        copies: vec![Vec::new(); program.function_count()],
        fallback: vec![None; program.function_count()],
        waiting: vec![BinaryHeap::new(); calls.components.len()],
        limited: vec![false; program.function_count()],
    };
    for (index, component) in calls.components.iter().enumerate() {
        folder.fold_component(index, component);
    }
    Folded {
        machine: folder.machine(),
        limited: folder.limited,
    }
}

struct Folder<'a> {
    program: &'a Program,
    calls: &'a CallGraph,
    trie: &'a Trie,
    forest: Forest,
    max_copies: usize,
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

    /// For each function with unknown callers, a tree that rules out every hint that some
    /// profiled path through the function does not want.
    fn guards(&mut self, index: usize, component: &Component) -> Vec<Option<StateId>> {
        let exposed =
            |f: &FunctionId| self.calls.entered[f.index()] && self.program.get(*f).is_editable();
        let mut guards = vec![None; component.functions.len()];
        if !component.functions.iter().any(exposed) {
            return guards;
        }
        let arrivals = self.arrivals(index, component);
        let mut seen = vec![(0, AllocTypes::ANY); guards.len()];
        let slot = |function| {
            component
                .functions
                .binary_search(&function)
                .unwrap_or_default()
        };
        for state in arrivals.iter().map(|&state| self.forest.state(state)) {
            let (count, common) = &mut seen[slot(state.function)];
            (*count, *common) = (*count + 1, *common & state.common);
        }
        for tree in arrivals {
            let state = *self.forest.state(tree);
            let (count, common) = seen[slot(state.function)];
            let may_disagree = count > 1 && common.is_empty() && state.restrictive;
            // Half the room and work are kept for what cannot be left out.
            if exposed(&state.function)
                && may_disagree
                && self.forest.links.len() < self.max_links / 2
                && self.forest.work < self.max_work / 2
            {
                let guard = guards[slot(state.function)]
                    .get_or_insert_with(|| self.forest.add_state(state.function));
                self.forest
                    .force(*guard, tree, Source::KeptAsGuard, OnConflict::StayNotCold);
            }
        }
        guards
    }

    /// Every tree node in the component, outermost first.
    fn arrivals(&self, index: usize, component: &Component) -> Vec<StateId> {
        let called = self.waiting[index]
            .iter()
            .map(|(_, link)| self.forest.links[link.0 as usize].target);
        let pinned = component
            .functions
            .iter()
            .filter_map(|f| self.trie.pinned[f.index()]);
        let mut arrivals: Vec<_> = called.chain(pinned).collect();
        let mut at = 0;
        while let Some(&state) = arrivals.get(at).filter(|_| component.recursive) {
            let inside =
                |callee: FunctionId| self.calls.component_of[callee.index()] as usize == index;
            let links = self
                .forest
                .links_of(state)
                .filter(|(_, link)| link.key.callee().is_some_and(inside));
            arrivals.extend(links.map(|(_, link)| link.target));
            at += 1;
        }
        arrivals
    }

    /// Makes the copy for unknown callers, if anything is demanded of it.
    fn seed(&mut self, function: FunctionId, guard: Option<StateId>) {
        let pinned = self.trie.pinned[function.index()];
        if pinned.is_none() && guard.is_none() && self.forest.is_empty(function.0) {
            return;
        }
        let state = pinned.unwrap_or_else(|| self.forest.add_state(function));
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
        self.forest.states[state as usize].is_copy = true;
        self.copies[self.forest.state(state).function.index()].push((state, reason));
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
                Ok(()) => return true,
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
        let mut conflict = None;
        let mut candidates = Vec::new();
        for &(copy, _) in &self.copies[function.index()] {
            match self.forest.compare(copy, tree) {
                Ok(agreement) => candidates.push((Reverse(self.rank(copy, tree, agreement)), copy)),
                Err(found) => conflict = conflict.or(Some(found)),
            }
        }
        candidates.sort_by_key(|&(rank, _)| rank);
        for (_, copy) in candidates {
            match self.forest.redirect(link, copy, OnConflict::Fail) {
                Ok(()) => {
                    self.queue_loose_links();
                    return Ok(());
                }
                Err(found) => conflict = conflict.or(Some(found)),
            }
        }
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

    fn machine(&self) -> Machine {
        let mut machine = Machine {
            function: Vec::new(),
            reason: Vec::new(),
            rows: Rows::new(),
            fallback: Vec::new(),
            original: Vec::new(),
        };
        // Each function has its copies and then a blank state, which follows no context.
        let mut renumbered = rustc_hash::FxHashMap::default();
        let mut next = 0;
        for copies in &self.copies {
            renumbered.extend(copies.iter().map(|&(copy, _)| copy).zip(next..));
            next += copies.len() as StateId + 1;
        }
        for (id, function) in self.program.functions() {
            for &(copy, reason) in &self.copies[id.index()] {
                let steps = self.steps(id, Some(copy), |state| renumbered[&state]);
                steps.into_iter().for_each(|step| machine.rows.push(step));
                machine.end_state(id, self.explained(id, reason));
            }
            self.steps(id, None, |state| state)
                .into_iter()
                .for_each(|step| machine.rows.push(step));
            let blank = machine.end_state(id, CopyReason::Original);
            // Sending unprofiled callers to a copy would force copies of all such callers in turn.
            let busiest = self.busiest_copy(id).filter(|_| function.is_editable());
            let fallback = self.fallback[id.index()].or(busiest);
            machine
                .fallback
                .push(fallback.map_or(blank, |copy| renumbered[&copy]));
        }
        machine.original.clone_from(&machine.fallback);
        machine
    }

    /// The first copy had no conflict when it was made, but the second one conflicts with it.
    fn explained(&self, function: FunctionId, reason: CopyReason) -> CopyReason {
        match (reason, self.copies[function.index()].get(1)) {
            (CopyReason::Original, Some(&(_, CopyReason::Conflict(a, b)))) => {
                CopyReason::Conflict(b, a)
            }
            _ => reason,
        }
    }

    fn steps(
        &self,
        function: FunctionId,
        copy: Option<StateId>,
        renumber: impl Fn(StateId) -> StateId,
    ) -> Vec<Step> {
        // Where the original cannot be edited, a hint that is not required would cost a copy.
        let hints_are_free = self.program.get(function).is_editable();
        let links = copy.into_iter().flat_map(|copy| self.forest.links_of(copy));
        let mut steps: Vec<_> = links
            .map(|(_, link)| match link.key.callee() {
                Some(_) => Step {
                    key: link.key,
                    target: renumber(link.target),
                },
                None => {
                    let required = link.allowed.single();
                    let free = link.allowed.iter().last().filter(|_| hints_are_free);
                    Step::hinting(
                        link.key.call,
                        required.or(free).unwrap_or(AllocType::NotCold),
                    )
                }
            })
            .collect();
        // An allocation whose contexts all agree gets their hint on every path.
        for &call in self.program.calls_in(function) {
            if hints_are_free
                && self.program.callee(call) == Callee::Allocator
                && let Some(agreed) = self.trie.types_at[call.index()].single()
            {
                steps.push(Step::hinting(call, agreed));
            }
        }
        steps.sort_by_key(|step| step.key);
        steps.dedup_by_key(|step| step.key);
        steps
    }
}
