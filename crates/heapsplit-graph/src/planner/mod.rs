//! The planner. Its phases, each in a module of its own:
//!
//! ```text
//! contexts ─demand─▶ trie ─fold or exact─▶ machine ─minimise, number─▶ plan
//!                      ▲                                                │
//!                      └────────── growth: give up some hints ──────────┘
//! ```

mod bound;
mod call_graph;
mod demand;
mod exact;
mod fold;
mod forest;
mod growth;
mod machine;
mod minimise;
mod number;
mod options;
mod resume;
mod trie;

use call_graph::CallGraph;
use demand::Demands;
pub use growth::Tradeoff;
pub use options::{Options, Unlisted};
use trie::{Leaf, Order, Trie};

use crate::{AllocTypes, Context, ContextGraph, ContextId, Error, Miss, MissReason, Plan, check};

/// The search for a plan within the growth limit stops once it has narrowed the number of
/// contexts to give up to this fraction of them.
const GROWTH_RESOLUTION: usize = 512;

impl ContextGraph {
    /// Clones the graph until each allocation node serves one type, and returns the plan for
    /// doing the same to the program. The plan has passed the [checker](check()).
    ///
    /// Earlier clones are discarded. [`plan_from_clones`](Self::plan_from_clones) keeps them.
    ///
    /// # Errors
    /// If the checker refuses the plan, which would be a bug in this library.
    pub fn plan(&mut self, options: &Options) -> Result<Plan, Error> {
        let plan = Planner::new(self, options).plan();
        check(self, &plan)?;
        self.adopt(plan.clone());
        Ok(plan)
    }
}

struct Planner<'a> {
    graph: &'a ContextGraph,
    options: &'a Options,
    demands: Demands<'a>,
    trie: Trie,
    calls: CallGraph,
}

/// The result of planning with some hints given up.
struct Attempt {
    plan: Plan,
    leaves: Vec<Leaf>,
    /// For each function, whether the search hit a limit there. Empty if there was no search.
    limited: Vec<bool>,
}

impl<'a> Planner<'a> {
    fn new(graph: &'a ContextGraph, options: &'a Options) -> Self {
        let mut demands = demand::demands(graph, options);
        let order = match options.unlisted {
            Unlisted::Free => Order::DepthFirst,
            Unlisted::NotCold => Order::BreadthFirst,
        };
        let trie = Trie::new(graph, &mut demands.list, options.min_share, order);
        let calls = CallGraph::new(graph, &trie);
        Self {
            graph,
            options,
            demands,
            trie,
            calls,
        }
    }

    fn plan(&self) -> Plan {
        let mut attempt = self.attempt(self.trie.leaves.clone());
        if let Some(limit) = self
            .options
            .max_growth
            .filter(|&limit| attempt.plan.growth > limit)
        {
            attempt = self.shrink(&attempt.plan, limit);
        }
        let (missed, outvoted) = self.shortfalls(&attempt);
        let Attempt {
            mut plan, leaves, ..
        } = attempt;
        plan.lower_bound = match self.options.unlisted {
            Unlisted::Free => {
                bound::lower_bound(self.graph, &self.demands.list, &self.trie, &leaves, &plan)
            }
            Unlisted::NotCold => plan.growth,
        };
        (plan.missed, plan.outvoted) = (missed, outvoted);
        (plan.unlisted, plan.min_share) = (self.options.unlisted, self.options.min_share);
        plan
    }

    fn attempt(&self, leaves: Vec<Leaf>) -> Attempt {
        let program = self.graph.program();
        let (machine, limited) = match self.options.unlisted {
            Unlisted::NotCold => (
                exact::exact_machine(program, &self.trie, &leaves),
                Vec::new(),
            ),
            Unlisted::Free => {
                let folded = fold::fold(
                    program,
                    &self.calls,
                    &self.trie,
                    &leaves,
                    self.options.max_copies,
                );
                (folded.machine, folded.limited)
            }
        };
        Attempt {
            plan: number::to_plan(program, &self.calls, machine),
            leaves,
            limited,
        }
    }

    /// Bisects on how many of the ranked contexts to give up. The ranking only estimates growth,
    /// so each step plans in earnest.
    fn shrink(&self, full: &Plan, limit: u64) -> Attempt {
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

    /// The contexts that stay not-cold, and those that get another type's hint.
    fn shortfalls(&self, attempt: &Attempt) -> (Vec<Miss>, Vec<ContextId>) {
        let (mut missed, mut outvoted) = (Vec::new(), Vec::new());
        for (id, context) in self.graph.contexts() {
            let leaf = self.trie.leaf_of[id.index()].map(|at| at as usize);
            let winner = leaf.and_then(|at| self.trie.leaves[at].required_hint());
            if winner.is_some_and(|winner| winner != context.alloc_type) {
                outvoted.push(id);
            }
            if context.alloc_type.is_hint() {
                let reason = self.miss_reason(attempt, id, context, leaf);
                missed.extend(reason.map(|reason| Miss {
                    context: id,
                    reason,
                }));
            }
        }
        (missed, outvoted)
    }

    fn miss_reason(
        &self,
        attempt: &Attempt,
        id: ContextId,
        context: Context<'_>,
        leaf: Option<usize>,
    ) -> Option<MissReason> {
        let mut limit = None;
        let reached = attempt
            .plan
            .trace(self.graph.program(), context, |function, _| {
                if attempt.limited.get(function.index()) == Some(&true) {
                    limit = Some(MissReason::CopyLimit(function));
                }
            });
        let asks = |leaves: &[Leaf]| {
            leaf.and_then(|at| leaves[at].required_hint()) == Some(context.alloc_type)
        };
        let (asked, required) = (asks(&self.trie.leaves), asks(&attempt.leaves));
        // The trace follows an open context from one copy only. It holds in all if it was required.
        let in_every_copy = !context.open || (required && limit.is_none());
        if reached == context.alloc_type
            && (in_every_copy || self.holds_everywhere(&attempt.plan, context))
        {
            None
        } else if asked && !required {
            Some(MissReason::GrowthLimit)
        } else {
            let cut = self.demands.cuts[id.index()];
            Some(
                limit
                    .filter(|_| asked)
                    .or(cut)
                    .unwrap_or(MissReason::Indistinguishable),
            )
        }
    }

    fn holds_everywhere(&self, plan: &Plan, context: Context<'_>) -> bool {
        let program = self.graph.program();
        let copies = plan.copies(program.caller(context.frames[0])).len().max(1) as u32;
        let mut ends = (0..copies).map(|copy| plan.end_from(program, context, copy, |_, _| {}));
        ends.all(|end| plan.hint(program, end) == context.alloc_type)
    }
}
