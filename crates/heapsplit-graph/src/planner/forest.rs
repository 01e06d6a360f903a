//! The scratch table in which subtrees are compared, folded together and copied.
//!
//! It starts as the trie. A state that has become a function copy may have many callers, cycles
//! included; every other state has one, so what hangs below a copy is always a tree.

use rustc_hash::FxHashMap;

use super::machine::{Key, StateId};
use super::trie::{Leaf, Trie};
use crate::{AllocTypes, ContextId, FunctionId};

pub(super) type LinkId = u32;
const END: LinkId = LinkId::MAX;

/// Remembering every conflict costs more than it saves, so only those found this deep are kept.
const REMEMBERED_DEPTH: usize = 32;
/// A conflict that is only wanted as an explanation is sought among this many pairs of states.
const MAX_PAIRS_SEEN: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct State {
    first: LinkId,
    pub function: FunctionId,
    /// How many paths below it end at a contested allocation.
    pub weight: u32,
    /// The hints that every contested path below it would accept.
    pub common: AllocTypes,
    /// Whether some path below it rules out a hint that its allocation call gives elsewhere.
    pub restrictive: bool,
    pub is_copy: bool,
    /// Only compared, so a float will do, and it keeps the state small.
    pub busy_bytes: f32,
}

impl State {
    fn empty(function: FunctionId) -> Self {
        let common = AllocTypes::ANY;
        Self {
            first: END,
            function,
            weight: 0,
            common,
            restrictive: false,
            is_copy: false,
            busy_bytes: 0.0,
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.weight = self.weight.saturating_add(other.weight);
        self.common &= other.common;
        self.restrictive |= other.restrictive;
        self.busy_bytes += other.busy_bytes;
    }
}

/// A step, in a list that is sorted by key.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub key: Key,
    /// A state, or for an allocation the id of a context that asked for `allowed`.
    pub target: u32,
    pub allowed: AllocTypes,
    next: LinkId,
}

/// Two contexts that cannot share a path.
pub(super) type Conflict = (ContextId, ContextId);

/// What to do when two paths end at one allocation and no hint suits both.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnConflict {
    Fail,
    StayNotCold,
    KeepExisting,
}

/// What a fold does with the tree that it folds in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// Its parts are moved.
    Consumed,
    /// Its parts are copied.
    Kept,
    /// Its parts are copied so as to ask for no hint, and only rule out the wrong ones.
    KeptAsGuard,
}

enum Undo {
    State(StateId, State),
    Link(LinkId, Link),
}

pub(super) struct Forest {
    pub states: Vec<State>,
    pub links: Vec<Link>,
    /// Links visited so far: the measure that limits the search.
    pub work: u64,
    /// Links that the last fold added to copies. Their subtrees still need a copy to run in.
    pub loose: Vec<LinkId>,
    /// Folding only adds demands, so a pair that conflicted once always will.
    conflicts: FxHashMap<(StateId, StateId), Conflict>,
    journal: Vec<Undo>,
    /// Pairs of states being compared, each with the position of the pair that led to it.
    pairs: Vec<(StateId, StateId, u32)>,
}

impl Forest {
    pub fn new(trie: &Trie, leaves: &[Leaf]) -> Self {
        let mut states: Vec<_> = trie
            .function
            .iter()
            .map(|&function| State::empty(function))
            .collect();
        let mut links = Vec::with_capacity(trie.rows.all_steps().len());
        for id in (0..states.len()).rev() {
            let mut state = states[id];
            for step in trie.rows.row(id as StateId).iter().rev() {
                let mut link = Link {
                    key: step.key,
                    target: step.target,
                    allowed: AllocTypes::ANY,
                    next: state.first,
                };
                if step.key.callee().is_some() {
                    state.absorb(&states[step.target as usize]);
                } else {
                    let leaf = &leaves[step.target as usize];
                    (link.target, link.allowed) = (leaf.witness.0, leaf.allowed);
                    state.busy_bytes += leaf.busy_bytes as f32;
                    if trie.is_contested(step.key.call) {
                        let asked = trie.types_at[step.key.call.index()];
                        state.weight = state.weight.saturating_add(1);
                        state.common &= leaf.allowed;
                        state.restrictive |= asked & (leaf.allowed | AllocTypes::NOT_COLD) != asked;
                    }
                }
                state.first = links.len() as LinkId;
                links.push(link);
            }
            states[id] = state;
        }
        let (conflicts, journal, pairs, loose) = Default::default();
        Self {
            states,
            links,
            work: 0,
            loose,
            conflicts,
            journal,
            pairs,
        }
    }

    pub fn add_state(&mut self, function: FunctionId) -> StateId {
        self.states.push(State::empty(function));
        self.states.len() as StateId - 1
    }

    pub fn state(&self, state: StateId) -> &State {
        &self.states[state as usize]
    }

    pub fn is_empty(&self, state: StateId) -> bool {
        self.state(state).first == END
    }

    pub fn links_of(&self, state: StateId) -> impl Iterator<Item = (LinkId, Link)> {
        let at = |id: LinkId| Some((id, *self.links.get(id as usize)?));
        std::iter::successors(at(self.state(state).first), move |(_, link)| at(link.next))
    }

    /// How many paths the two states agree on, or a conflict between them. Changes nothing.
    ///
    /// Inside recursion a fold can still fail, as it may bring parts of `tree` together.
    pub fn compare(&mut self, copy: StateId, tree: StateId) -> Result<u64, Conflict> {
        self.pairs.clear();
        self.pairs.push((copy, tree, u32::MAX));
        let mut agreement = 0;
        let mut at = 0;
        while let Some(&(a, b, _)) = self.pairs.get(at) {
            match self.compare_links(a, b, at as u32) {
                Ok(agreeing) => agreement += agreeing,
                Err(conflict) => {
                    self.remember(at, conflict);
                    return Err(conflict);
                }
            }
            at += 1;
        }
        Ok(agreement)
    }

    /// A conflict between two finished copies, if a short search finds one.
    pub fn conflict_between(&mut self, a: StateId, b: StateId) -> Option<Conflict> {
        self.pairs.clear();
        self.pairs.push((a, b, 0));
        // Copies can call one another in a circle, so pairs may come round again.
        let mut seen = Vec::new();
        while let Some((a, b, _)) = self.pairs.pop().filter(|_| seen.len() < MAX_PAIRS_SEEN) {
            if a != b && !seen.contains(&(a, b)) {
                seen.push((a, b));
                if let Err(conflict) = self.compare_links(a, b, 0) {
                    return Some(conflict);
                }
            }
        }
        None
    }

    fn compare_links(&mut self, a: StateId, b: StateId, position: u32) -> Result<u64, Conflict> {
        let (left, right) = (self.states[a as usize], self.states[b as usize]);
        self.work += 1;
        if !(left.common & right.common).is_empty() && !left.is_copy {
            return Ok(left.weight.min(right.weight).into());
        }
        if right.weight == 0 {
            return Ok(0);
        }
        if let Some(&conflict) = self.conflicts.get(&(a.min(b), a.max(b))) {
            return Err(conflict);
        }
        let mut agreement = 0;
        let (mut i, mut j) = (left.first, right.first);
        while let (Some(x), Some(y)) = (self.links.get(i as usize), self.links.get(j as usize)) {
            self.work += 1;
            if x.key == y.key {
                if x.key.callee().is_some() {
                    self.pairs.push((x.target, y.target, position));
                } else if (x.allowed & y.allowed).is_empty() {
                    return Err((ContextId(x.target), ContextId(y.target)));
                } else {
                    agreement += 1;
                }
            }
            i = if x.key <= y.key { x.next } else { i };
            j = if y.key <= x.key { y.next } else { j };
        }
        Ok(agreement)
    }

    /// Without this, each function of a long chain would walk down to the same conflict again.
    fn remember(&mut self, position: usize, conflict: Conflict) {
        let at = |position: usize| self.pairs.get(position);
        let path = std::iter::successors(at(position), |pair| at(pair.2 as usize));
        for &(a, b, _) in path.skip(REMEMBERED_DEPTH) {
            self.conflicts.insert((a.min(b), a.max(b)), conflict);
        }
    }

    /// Points the link at `copy` and folds the link's subtree in. On failure nothing has changed.
    pub fn redirect(
        &mut self,
        link: LinkId,
        copy: StateId,
        rule: OnConflict,
    ) -> Result<(), Conflict> {
        self.journal.clear();
        let tree = std::mem::replace(&mut self.edit_link(link).target, copy);
        self.fold(copy, tree, Source::Consumed, rule)
            .inspect_err(|_| self.roll_back())
    }

    /// Folds `tree` into a state that is not below it.
    pub fn force(&mut self, into: StateId, tree: StateId, mode: Source, rule: OnConflict) {
        self.journal.clear();
        // Only `OnConflict::Fail` fails, and this is not called with it.
        _ = self.fold(into, tree, mode, rule);
    }

    fn fold(
        &mut self,
        into: StateId,
        tree: StateId,
        mode: Source,
        rule: OnConflict,
    ) -> Result<(), Conflict> {
        self.loose.clear();
        let tolerated = if mode == Source::KeptAsGuard {
            AllocTypes::NOT_COLD
        } else {
            AllocTypes::NONE
        };
        let mut pending = vec![(into, tree)];
        while let Some((into, tree)) = pending.pop() {
            let source = self.states[tree as usize];
            self.journal
                .push(Undo::State(into, self.states[into as usize]));
            self.states[into as usize].absorb(&State {
                common: source.common | tolerated,
                ..source
            });
            let (mut previous, mut current) = (END, self.state(into).first);
            let mut next = source.first;
            while let Some(&link) = self.links.get(next as usize) {
                let mut id = std::mem::replace(&mut next, link.next);
                self.work += 1;
                let link = Link {
                    allowed: link.allowed | tolerated,
                    ..link
                };
                if mode == Source::KeptAsGuard
                    && link.key.callee().is_some()
                    && !self.state(link.target).restrictive
                {
                    continue;
                }
                while let Some(passed) = self
                    .links
                    .get(current as usize)
                    .filter(|it| it.key < link.key)
                {
                    (previous, current) = (current, passed.next);
                }
                match self
                    .links
                    .get(current as usize)
                    .filter(|it| it.key == link.key)
                {
                    Some(same) if link.key.callee().is_some() => {
                        pending.push((same.target, link.target))
                    }
                    Some(_) => self.join_leaves(current, link, rule)?,
                    None => {
                        if mode != Source::Consumed {
                            let twin = link.key.callee().map(|callee| self.add_state(callee));
                            pending.extend(twin.map(|twin| (twin, link.target)));
                            id = self.links.len() as LinkId;
                            self.links.push(Link {
                                target: twin.unwrap_or(link.target),
                                ..link
                            });
                        }
                        self.splice(into, previous, id, current);
                        previous = id;
                    }
                }
            }
        }
        Ok(())
    }

    fn splice(&mut self, state: StateId, previous: LinkId, link: LinkId, next: LinkId) {
        self.edit_link(link).next = next;
        match previous {
            END => self.states[state as usize].first = link,
            _ => self.edit_link(previous).next = link,
        }
        if self.state(state).is_copy && self.links[link as usize].key.callee().is_some() {
            self.loose.push(link);
        }
    }

    fn join_leaves(&mut self, id: LinkId, other: Link, rule: OnConflict) -> Result<(), Conflict> {
        let own = self.links[id as usize];
        let allowed = match (own.allowed & other.allowed, rule) {
            (AllocTypes::NONE, OnConflict::Fail) => {
                return Err((ContextId(own.target), ContextId(other.target)));
            }
            (AllocTypes::NONE, OnConflict::StayNotCold) => AllocTypes::NOT_COLD,
            (AllocTypes::NONE, OnConflict::KeepExisting) => own.allowed,
            (both, _) => both,
        };
        if allowed != own.allowed {
            let link = self.edit_link(id);
            link.allowed = allowed;
            link.target = if other.allowed == allowed {
                other.target
            } else {
                own.target
            };
        }
        Ok(())
    }

    fn edit_link(&mut self, id: LinkId) -> &mut Link {
        self.journal.push(Undo::Link(id, self.links[id as usize]));
        &mut self.links[id as usize]
    }

    fn roll_back(&mut self) {
        self.loose.clear();
        while let Some(undo) = self.journal.pop() {
            match undo {
                Undo::State(id, state) => self.states[id as usize] = state,
                Undo::Link(id, link) => self.links[id as usize] = link,
            }
        }
    }
}
