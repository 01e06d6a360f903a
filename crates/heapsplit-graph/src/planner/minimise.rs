//! Finding the states of a machine that behave alike, so that no duplicate copy is emitted.
//!
//! Callees come first, so outside recursion one pass settles a function. Inside it, classes are
//! split until they are stable, looking again only at the callers of states that have moved.

use rustc_hash::FxHashMap;

use super::call_graph::{CallGraph, Component};
use super::machine::{Key, Machine, StateId, Step};
use crate::{FunctionId, Program};

/// The classes of equivalent states.
pub(super) struct Classes {
    pub of_state: Vec<u32>,
    pub count: usize,
}

/// The states of each function, in order.
pub(super) fn states_by_function(
    function_count: usize,
    function: &[FunctionId],
) -> Vec<Vec<StateId>> {
    let mut states = vec![Vec::new(); function_count];
    function
        .iter()
        .zip(0..)
        .for_each(|(function, state)| states[function.index()].push(state));
    states
}

pub(super) fn minimise(
    program: &Program,
    calls: &CallGraph,
    machine: &Machine,
    states_of: &[Vec<StateId>],
) -> Classes {
    // Class `f` starts with all the states of function `f`.
    let mut refiner = Refiner {
        program,
        calls,
        machine,
        class: machine.function.iter().map(|function| function.0).collect(),
        sizes: states_of.iter().map(Vec::len).collect(),
        inner_keys: FxHashMap::default(),
        signatures: Vec::new(),
    };
    for component in calls.components.iter().rev() {
        let states = component
            .functions
            .iter()
            .flat_map(|function| &states_of[function.index()]);
        refiner.refine(component, states.copied().collect());
    }
    Classes {
        of_state: refiner.class,
        count: refiner.sizes.len(),
    }
}

struct Refiner<'a> {
    program: &'a Program,
    calls: &'a CallGraph,
    machine: &'a Machine,
    class: Vec<u32>,
    sizes: Vec<usize>,
    /// For each function of a recursive component, the steps that stay inside the component.
    inner_keys: FxHashMap<FunctionId, Vec<Key>>,
    signatures: Vec<Step>,
}

impl Refiner<'_> {
    fn refine(&mut self, component: &Component, states: Vec<StateId>) {
        if states.len() == component.functions.len() {
            return;
        }
        if !component.recursive {
            self.split_class(&states);
            return;
        }
        let callers = self.inner_callers(&states);
        let mut stale = states;
        while !stale.is_empty() {
            stale.sort_unstable_by_key(|&state| (self.class[state as usize], state));
            stale.dedup();
            let classes: Vec<_> = stale
                .chunk_by(|&a, &b| self.class[a as usize] == self.class[b as usize])
                .collect();
            // Every signature of a round must see the same classes, so moves wait until its end.
            let moves: Vec<_> = classes
                .into_iter()
                .flat_map(|members| self.moves(members))
                .collect();
            moves
                .iter()
                .for_each(|&(state, class)| self.class[state as usize] = class);
            stale = moves
                .iter()
                .filter_map(|(state, _)| callers.get(state))
                .flatten()
                .copied()
                .collect();
        }
        self.inner_keys.clear();
    }

    fn split_class(&mut self, members: &[StateId]) {
        for (state, class) in self.moves(members) {
            self.class[state as usize] = class;
        }
    }

    /// Fills `inner_keys`, and returns each state's callers within the component.
    fn inner_callers(&mut self, states: &[StateId]) -> FxHashMap<StateId, Vec<StateId>> {
        let machine = self.machine;
        let mut callers: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for group in
            states.chunk_by(|&a, &b| machine.function[a as usize] == machine.function[b as usize])
        {
            let function = machine.function[group[0] as usize];
            let direct = self
                .program
                .direct_calls(function)
                .map(|(call, to)| Key::call(call, to));
            let stepped = group
                .iter()
                .flat_map(|&state| machine.rows.row(state))
                .map(|step| step.key);
            let inside = |key: &Key| {
                key.callee()
                    .is_some_and(|to| self.calls.same_component(function, to))
            };
            let mut keys: Vec<_> = direct.chain(stepped).filter(inside).collect();
            keys.sort_unstable();
            keys.dedup();
            for &state in group {
                keys.iter().for_each(|&key| {
                    callers
                        .entry(self.target(state, key))
                        .or_default()
                        .push(state)
                });
            }
            self.inner_keys.insert(function, keys);
        }
        callers
    }

    fn target(&self, state: StateId, key: Key) -> StateId {
        let implicit = || {
            Some(
                self.machine
                    .implicit_target(self.program, key.call, key.callee()?),
            )
        };
        self.machine
            .rows
            .find(state, key)
            .or_else(implicit)
            .unwrap_or(state)
    }

    /// Groups some members of one class by behaviour, and returns those that need a new class.
    fn moves(&mut self, members: &[StateId]) -> Vec<(StateId, u32)> {
        let mut signatures = std::mem::take(&mut self.signatures);
        signatures.clear();
        let mut ends = vec![0];
        for &state in members {
            self.write_signature(state, &mut signatures);
            ends.push(signatures.len());
        }
        let mut group_of = FxHashMap::with_capacity_and_hasher(members.len(), Default::default());
        let mut group_sizes = Vec::new();
        let mut groups = Vec::with_capacity(members.len());
        for span in ends.windows(2) {
            let group = *group_of
                .entry(&signatures[span[0]..span[1]])
                .or_insert(group_sizes.len());
            group_sizes.resize(group_sizes.len().max(group + 1), 0);
            group_sizes[group] += 1;
            groups.push(group);
        }
        self.signatures = signatures;

        // Members that were not looked at keep the class. If there are none, the largest group does.
        let class = self.class[members[0] as usize] as usize;
        let largest = (0..group_sizes.len()).max_by_key(|&group| group_sizes[group]);
        let staying = largest.filter(|_| self.sizes[class] == members.len());
        let new_classes: Vec<_> = (0..group_sizes.len())
            .map(|group| {
                (Some(group) != staying).then(|| {
                    self.sizes[class] -= group_sizes[group];
                    self.sizes.push(group_sizes[group]);
                    self.sizes.len() as u32 - 1
                })
            })
            .collect();
        members
            .iter()
            .zip(groups)
            .filter_map(|(&state, group)| Some((state, new_classes[group]?)))
            .collect()
    }

    /// Lists what the state does, leaving out whatever it would do anyway.
    fn write_signature(&self, state: StateId, out: &mut Vec<Step>) {
        let function = self.machine.function[state as usize];
        let class = |state: StateId| self.class[state as usize];
        for &step in self.machine.rows.row(state) {
            match step.key.callee() {
                None if step.hint().is_hint() => out.push(step),
                Some(callee) if !self.calls.same_component(function, callee) => {
                    let implicit =
                        self.machine
                            .implicit_target(self.program, step.key.call, callee);
                    if class(step.target) != class(implicit) {
                        out.push(Step {
                            target: class(step.target),
                            ..step
                        });
                    }
                }
                _ => {}
            }
        }
        let inner = self.inner_keys.get(&function).into_iter().flatten();
        out.extend(inner.map(|&key| Step {
            key,
            target: class(self.target(state, key)),
        }));
    }
}
