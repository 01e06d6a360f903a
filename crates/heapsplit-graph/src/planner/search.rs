//! One way of getting from demands to a plan, and how it meets a limit on growth.

use super::call_graph::CallGraph;
use super::demand::{Demand, Start};
use super::fold::Mixing;
use super::trie::{Leaf, Order, Trie};
use super::{Options, deciding, deep, exact, fold, growth, number};
use crate::{AllocTypes, ContextGraph, Plan};

/// The search for a plan within the growth limit stops once it has narrowed the number of
/// contexts to give up to this fraction of them.
const GROWTH_RESOLUTION: usize = 512;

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
}

/// The result of a search, in which some hints may have been given up.
pub(super) struct Attempt {
    pub plan: Plan,
    /// The trie's leaves, with not-cold allowed at those that were given up.
    pub leaves: Vec<Leaf>,
    /// For each function, whether the search hit a limit there. Empty if there was no search.
    pub limited: Vec<bool>,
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
        }
    }

    /// How many demands have no deciding call.
    pub fn undecided(&self) -> usize {
        let starts = self.demands.iter().map(|demand| demand.start);
        starts.filter(|&it| it != Start::DecidingCall).count()
    }

    /// Plans for every hint, whatever the growth.
    pub fn unlimited(&self) -> Attempt {
        self.attempt(self.trie.leaves.clone())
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
        let (mut machine, limited) = match self.method {
            Method::Exact => (exact::exact_machine(program, trie, &leaves), Vec::new()),
            Method::ByType => fold(Mixing::Avoided),
            Method::ByAgreement => fold(Mixing::Free),
        };
        machine.add_unedited_originals(program);
        Attempt {
            plan: number::to_plan(program, calls, &machine),
            exact_bound: (self.method == Method::Exact)
                .then(|| super::behaviours::least_growth(program, calls, &machine)),
            leaves,
            limited,
        }
    }
}
