//! The lower bound for [`Unlisted::NotCold`](super::Unlisted::NotCold).
//!
//! There every path has one right hint. If two paths reach a function and then need different
//! hints on some way onward, they need a copy each. So this counts each function's different
//! behaviours among the states that some path reaches. It tells behaviours apart by hashing, and
//! shares no logic with [`minimise`](super::minimise), so each is a check on the other. A collision
//! of hashes could only lower the bound.

use super::call_graph::{CallGraph, Component};
use super::machine::{Key, Machine, StateId};
use super::number::each_call;
use crate::Program;

/// Inside a recursion, each round looks one call further. Stopping early can only lower the bound.
const MAX_ROUNDS: usize = 64;

pub(super) fn least_growth(program: &Program, calls: &CallGraph, machine: &Machine) -> u64 {
    let reached = reached_states(program, calls, machine);
    let mut hashes = vec![0; machine.function.len()];
    let mut growth = 0;
    for Component {
        functions,
        recursive,
    } in calls.components.iter().rev()
    {
        let states_of = || functions.iter().map(|it| &reached[it.index()]);
        let mut counts = vec![1; functions.len()];
        for _ in 0..if *recursive { MAX_ROUNDS } else { 1 } {
            let hash = |&state: &StateId| behaviour(program, machine, state, &hashes);
            let mut fresh: Vec<Vec<u64>> = states_of()
                .map(|it| it.iter().map(hash).collect())
                .collect();
            for (&state, &hash) in states_of().flatten().zip(fresh.iter().flatten()) {
                hashes[state as usize] = hash;
            }
            let before =
                std::mem::replace(&mut counts, fresh.iter_mut().map(count_distinct).collect());
            if counts == before {
                break;
            }
        }
        for (&function, count) in functions.iter().zip(counts) {
            growth += u64::from(program.get(function).size()) * (count as u64 - 1);
        }
    }
    growth
}

/// For each function, its states that a path from outside the program reaches.
fn reached_states(program: &Program, calls: &CallGraph, machine: &Machine) -> Vec<Vec<StateId>> {
    let mut reached = vec![Vec::new(); program.function_count()];
    let mut seen = vec![false; machine.function.len()];
    let originals = machine.original.iter().zip(&calls.entered);
    let mut pending: Vec<_> = originals.filter(|it| *it.1).map(|it| *it.0).collect();
    while let Some(state) = pending.pop() {
        if !std::mem::replace(&mut seen[state as usize], true) {
            reached[machine.function[state as usize].index()].push(state);
            each_call(program, machine, state, |_, _, target| pending.push(target));
        }
    }
    reached
}

/// A sum with one term for each hint that the state passes and each behaviour that it calls.
fn behaviour(program: &Program, machine: &Machine, state: StateId, hashes: &[u64]) -> u64 {
    let row = machine.rows.row(state).iter();
    let hints = row.filter(|step| step.key.callee().is_none() && step.hint().is_hint());
    let mut sum = hints.fold(0_u64, |sum, it| {
        sum.wrapping_add(term(it.key, it.target.into()))
    });
    each_call(program, machine, state, |key, callee, target| {
        // A call to what the original does adds nothing, so listing it or not makes no difference.
        let [target, original] = [target, machine.original[callee.index()]];
        let is_direct = program.callee(key.call) != crate::Callee::Indirect;
        if is_direct || hashes[target as usize] != hashes[original as usize] {
            sum = sum.wrapping_add(term(key, hashes[target as usize]));
        }
    });
    sum
}

fn term(key: Key, value: u64) -> u64 {
    let scramble = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    scramble(scramble(scramble(key.bits()) ^ value))
}

fn count_distinct(hashes: &mut Vec<u64>) -> usize {
    hashes.sort_unstable();
    hashes.dedup();
    hashes.len().max(1)
}
