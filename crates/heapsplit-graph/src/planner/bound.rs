//! A lower bound on growth: tree nodes of one function that conflict pairwise need a copy each.

use std::cmp::Reverse;

use super::demand::Demand;
use super::forest::Forest;
use super::machine::StateId;
use super::minimise::states_by_function;
use super::trie::{Leaf, Trie};
use crate::{ContextGraph, Plan};

/// How many of a function's heaviest tree nodes are searched for a clique.
const CANDIDATES: usize = 48;
const MAX_WORK: u64 = 2_000_000;

pub(super) fn lower_bound(
    graph: &ContextGraph,
    demands: &[Demand<'_>],
    trie: &Trie,
    leaves: &[Leaf],
    plan: &Plan,
) -> u64 {
    let program = graph.program();
    let mut needed = conflicting_pairs(graph, demands, trie, leaves);
    let mut forest = Forest::new(trie, leaves);
    let nodes = states_by_function(program.function_count(), &trie.function);
    let mut bound = 0;
    for ((id, function), mut nodes) in program.functions().zip(nodes) {
        let (planned, needed) = (plan.copies(id).len().max(1), &mut needed[id.index()]);
        if planned > 2 && forest.work < MAX_WORK {
            // The first node is the root of the open contexts, which longer ones may override.
            nodes.remove(0);
            *needed = clique(&mut forest, nodes, planned).max(*needed);
        }
        bound += u64::from(function.size()) * (planned.min(*needed) as u64 - 1);
    }
    bound
}

/// 2 for each function from which one path must reach two hints, and 1 for the others.
fn conflicting_pairs(
    graph: &ContextGraph,
    demands: &[Demand<'_>],
    trie: &Trie,
    leaves: &[Leaf],
) -> Vec<usize> {
    let required = |demand: &Demand<'_>| {
        let leaf = trie.leaf_of[demand.context.index()].filter(|_| demand.firm)?;
        leaves[leaf as usize].allowed.single()
    };
    // Sorting on this first spares most comparisons a look at the frames.
    let innermost = |demand: &Demand<'_>| {
        let calls = demand
            .frames
            .iter()
            .rev()
            .map(|call| call.0 + 1)
            .chain(std::iter::repeat(0));
        calls
            .take(4)
            .fold(0_u128, |key, call| key << 32 | u128::from(call))
    };
    let mut paths: Vec<_> = demands
        .iter()
        .filter_map(|demand| Some((demand, required(demand)?, innermost(demand))))
        .collect();
    paths.sort_unstable_by(|a, b| {
        a.2.cmp(&b.2)
            .then_with(|| a.0.frames.iter().rev().cmp(b.0.frames.iter().rev()))
    });
    let mut needed = vec![1; graph.program().function_count()];
    for pair in paths.windows(2).filter(|pair| pair[0].1 != pair[1].1) {
        let (a, b) = (pair[0].0, pair[1].0);
        let shared = a
            .frames
            .iter()
            .rev()
            .zip(b.frames.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        if [a, b]
            .iter()
            .all(|demand| demand.pinned || demand.frames.len() > shared)
        {
            for &call in &a.frames[a.frames.len() - shared..] {
                needed[graph.program().caller(call).index()] = 2;
            }
        }
    }
    needed
}

/// The size of a greedy clique among the heaviest nodes, tried from a few starts.
fn clique(forest: &mut Forest, mut nodes: Vec<StateId>, enough: usize) -> usize {
    nodes.sort_unstable_by_key(|&node| (Reverse(forest.state(node).weight), node));
    nodes.truncate(CANDIDATES);
    let mut best = 1;
    for start in 0..nodes.len().min(4) {
        let mut members = vec![nodes[start]];
        for &node in &nodes[start + 1..] {
            if members
                .iter()
                .all(|&member| forest.compare(member, node).is_err())
            {
                members.push(node);
            }
        }
        best = best.max(members.len());
        if best >= enough {
            break;
        }
    }
    best
}
