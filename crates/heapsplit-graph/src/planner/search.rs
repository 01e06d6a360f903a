//! One way of getting from demands to a plan, and how it meets a limit on growth.

use std::collections::BTreeSet;

use super::call_graph::CallGraph;
use super::demand::{Demand, Start};
use super::fold::{Folded, Mixing};
use super::trie::{Leaf, Order, Trie};
use super::{Options, deciding, deep, exact, fold, growth, number};
use crate::{AllocTypes, ContextGraph, FunctionId, Plan};

/// The search for a plan within the growth limit stops once it has narrowed the number of
/// contexts to give up to this fraction of them.
const GROWTH_RESOLUTION: usize = 512;
/// A trial of mixing plans everything again, for a gain of a few copies. So trials are made only
/// up to this many calls and trie nodes, and together may go over that many this often.
const MAX_TRIAL_SIZE: usize = 1 << 16;
const TRIALS_AT_MAX_SIZE: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    /// Gives no unlisted path a hint.
    Exact,
    /// Starts demands at their deciding calls, and keeps each copy to one type where it can.
    ByType,
    /// Keeps demands whole, and lets any two subtrees share a copy unless they conflict.
    ByAgreement,
}

pub(super) struct Search<'a> {
    graph: &'a ContextGraph,
    options: &'a Options,
    calls: &'a CallGraph,
    pub method: Method,
    /// Demands with the same leaf of the trie are neighbours.
    pub demands: Vec<Demand<'a>>,
    pub trie: Trie,
    /// For [`Method::ByType`], the functions in which mixing types has turned out to pay.
    mixing_in: BTreeSet<FunctionId>,
}

/// The result of a search, in which some hints may have been given up.
pub(super) struct Attempt {
    pub plan: Plan,
    /// The trie's leaves, with not-cold allowed at those that were given up.
    pub leaves: Vec<Leaf>,
    /// For each function, whether the search hit a limit there. Empty if there was no search.
    pub limited: Vec<bool>,
    kept_apart: Vec<FunctionId>,
    /// For [`Method::Exact`], the least growth of any plan that gives every path the same hint.
    pub exact_bound: Option<u64>,
}

impl<'a> Search<'a> {
    pub fn new(
        graph: &'a ContextGraph,
        options: &'a Options,
        calls: &'a CallGraph,
        mut demands: Vec<Demand<'a>>,
        method: Method,
    ) -> Self {
        if method == Method::ByType {
            deciding::shorten(graph.program(), &mut demands);
        }
        let order = if method == Method::Exact {
            Order::BreadthFirst
        } else {
            deep::trim(graph.program(), &mut demands);
            Order::DepthFirst
        };
        Self {
            trie: Trie::new(graph, &mut demands, options.min_share, order),
            graph,
            options,
            calls,
            method,
            demands,
            mixing_in: BTreeSet::new(),
        }
    }

    /// How many demands have no deciding call.
    pub fn undecided(&self) -> usize {
        let starts = self.demands.iter().map(|demand| demand.start);
        starts.filter(|&it| it != Start::DecidingCall).count()
    }

    /// Plans for every hint, whatever the growth.
    ///
    /// Whether mixing types in a function pays depends on all that lies below it. So each function
    /// that could mix them is tried in turn, and the change is kept if the plan gets smaller.
    pub fn unlimited(&mut self) -> Attempt {
        let mut best = self.attempt(self.trie.leaves.clone());
        let mut tried = BTreeSet::new();
        for _ in 0..self.max_trials() {
            let untried = best.kept_apart.iter().find(|&&it| tried.insert(it));
            let Some(&function) = untried else { break };
            self.mixing_in.insert(function);
            let trial = self.attempt(self.trie.leaves.clone());
            if trial.plan.growth < best.plan.growth && !trial.limited.contains(&true) {
                best = trial;
            } else {
                self.mixing_in.remove(&function);
            }
        }
        best
    }

    fn max_trials(&self) -> usize {
        let size = self.trie.function.len() + self.graph.program().call_count();
        TRIALS_AT_MAX_SIZE * (MAX_TRIAL_SIZE / size.max(1))
    }

    /// Bisects on how many of the ranked contexts to give up. The ranking only estimates growth,
    /// so each step plans in earnest.
    pub fn within(&self, limit: u64, full: &Plan) -> Attempt {
        let (order, mut count) = growth::rank(self.graph, full).within(limit);
        let giving_up = |count: usize| {
            // Start from no hint being required, so that giving up all of them costs nothing.
            let mut leaves = self.trie.leaves.clone();
            leaves
                .iter_mut()
                .for_each(|leaf| leaf.allowed |= AllocTypes::NOT_COLD);
            for at in order[count..]
                .iter()
                .filter_map(|id| self.trie.leaf_of[id.index()])
            {
                leaves[at as usize] = self.trie.leaves[at as usize];
            }
            self.attempt(leaves)
        };
        let (mut too_few, mut enough) = (0, order.len());
        let mut best = None;

        while enough - too_few > (order.len() / GROWTH_RESOLUTION).max(1) {
            count = count.clamp(too_few + 1, enough - 1);
            let attempt = giving_up(count);
            if attempt.plan.growth <= limit {
                (enough, best) = (count, Some(attempt));
            } else {
                too_few = count;
            }
            count = too_few.midpoint(enough);
        }
        best.unwrap_or_else(|| giving_up(enough))
    }

    fn attempt(&self, leaves: Vec<Leaf>) -> Attempt {
        let (program, calls, trie) = (self.graph.program(), self.calls, &self.trie);
        let fold = |mixing| {
            fold::fold(
                program,
                calls,
                trie,
                &leaves,
                self.options.max_copies,
                mixing,
            )
        };
        let Folded {
            mut machine,
            limited,
            kept_apart,
        } = match self.method {
            Method::Exact => Folded {
                machine: exact::exact_machine(program, trie, &leaves),
                limited: Vec::new(),
                kept_apart: Vec::new(),
            },
            Method::ByType if self.max_trials() == 0 => fold(Mixing::Nowhere),
            Method::ByType => fold(Mixing::OnlyIn(&self.mixing_in)),
            Method::ByAgreement => fold(Mixing::Everywhere),
        };
        machine.add_unedited_originals(program);
        Attempt {
            plan: number::to_plan(program, calls, &machine),
            exact_bound: (self.method == Method::Exact)
                .then(|| super::behaviours::least_growth(program, calls, &machine)),
            leaves,
            limited,
            kept_apart,
        }
    }
}
