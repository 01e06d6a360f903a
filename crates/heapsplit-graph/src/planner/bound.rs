//! The lower bound for [`Unlisted::Free`](super::Unlisted::Free).
//!
//! If `a → f → alloc` is cold and `b → f → alloc` is not, no single copy of `f` can serve both. In
//! general, nodes of the trie that stand in one function and conflict pairwise need a copy each.
//! The bound is worked out from the hints that the plan gives, and not from its copies, so a bound
//! above the plan's growth shows a bug in one or the other.

use std::cmp::Reverse;

use super::demand::{Demand, Start};
use super::forest::Forest;
use super::machine::StateId;
use super::minimise::states_by_function;
use super::search::{Method, Search};
use super::trie::Leaf;
use crate::{AllocType, AllocTypes, Plan, Program};

/// How many of a function's heaviest tree nodes are searched for a clique, and from how many starts.
const CANDIDATES: usize = 48;
const STARTS: usize = 4;
const MAX_WORK: u64 = 2_000_000;

/// `hints` has the hint that each context gets from `plan`.
pub(super) fn lower_bound(
    program: &Program,
    search: &Search<'_>,
    hints: &[AllocType],
    plan: &Plan,
) -> u64 {
    let (leaves, met) = met_demands(search, hints);
    let mut needed = conflicting_pairs(program, &met);
    // Under a deciding call a node stands for many callers, which another plan could tell apart.
    if search.method == Method::ByAgreement {
        let mut forest = Forest::new(&search.trie, &leaves);
        let nodes = states_by_function(program.function_count(), &search.trie.function);
        for ((id, _), mut nodes) in program.functions().zip(nodes) {
            // The work is spent where the plan leaves room for a higher bound.
            if plan.copies(id).len() > 2 && forest.work < MAX_WORK {
                // The first node is the root of the open contexts, which longer ones may override.
                nodes.remove(0);
                needed[id.index()] = clique(&mut forest, nodes).max(needed[id.index()]);
            }
        }
    }
    let sizes = program.functions().map(|(_, it)| u64::from(it.size()));
    sizes
        .zip(needed)
        .map(|(size, copies)| size * (copies as u64 - 1))
        .sum()
}

/// The trie's leaves, allowing anything where the plan does not give what is required. For each
/// of the others, one demand with the hint that it gets.
fn met_demands<'a>(search: &Search<'a>, hints: &[AllocType]) -> (Vec<Leaf>, Vec<Demand<'a>>) {
    let mut leaves = search.trie.leaves.clone();
    (leaves.iter_mut()).for_each(|leaf| leaf.allowed = AllocTypes::ANY);
    let mut met = Vec::new();
    for demand in search.demands.iter().filter(|demand| demand.insists) {
        let alloc_type = hints[demand.context.index()];
        let at = search.trie.leaf_of[demand.context.index()].map(|at| at as usize);
        if let Some(at) = at
            && search.trie.leaves[at].allowed == alloc_type.into()
            && leaves[at].allowed == AllocTypes::ANY
        {
            leaves[at].allowed = alloc_type.into();
            met.push(Demand {
                alloc_type,
                ..*demand
            });
        }
    }
    (leaves, met)
}

/// 2 for each function from which one path must reach two hints, and 1 for the others.
fn conflicting_pairs(program: &Program, demands: &[Demand<'_>]) -> Vec<usize> {
    // Sorting on this first spares most comparisons a look at the frames.
    let innermost = |demand: &Demand<'_>| {
        let calls = demand.frames.iter().rev().map(|call| call.0 + 1);
        let padded = calls.chain(std::iter::repeat(0)).take(4);
        padded.fold(0_u128, |key, call| key << 32 | u128::from(call))
    };
    let mut sorted: Vec<_> = demands.iter().map(|it| (innermost(it), it)).collect();
    sorted.sort_unstable_by(|a, b| {
        let by_frames = || a.1.frames.iter().rev().cmp(b.1.frames.iter().rev());
        a.0.cmp(&b.0).then_with(by_frames)
    });
    let mut needed = vec![1; program.function_count()];
    for pair in sorted.windows(2) {
        let (a, b) = (pair[0].1, pair[1].1);
        if a.alloc_type == b.alloc_type {
            continue;
        }
        let shared = a.shared_inner_frames(b);
        let gives_way = |it: &Demand<'_>| it.start == Start::AnyCopy && it.frames.len() == shared;
        if !gives_way(a) && !gives_way(b) {
            for &call in &a.frames[a.frames.len() - shared..] {
                needed[program.caller(call).index()] = 2;
            }
        }
    }
    needed
}

/// The size of a greedy clique among the heaviest nodes, tried from a few starts.
fn clique(forest: &mut Forest, mut nodes: Vec<StateId>) -> usize {
    nodes.sort_unstable_by_key(|&node| (Reverse(forest.state(node).weight), node));
    nodes.truncate(CANDIDATES);
    let mut best = 1;
    for start in 0..nodes.len().min(STARTS) {
        let mut members = vec![nodes[start]];
        for &node in &nodes[start + 1..] {
            if members.iter().all(|&it| forest.compare(it, node).is_err()) {
                members.push(node);
            }
        }
        best = best.max(members.len());
    }
    best
}
