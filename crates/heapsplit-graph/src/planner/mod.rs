//! The planner. `docs/planner.md` walks one program through it. Each phase has a module:
//!
//! ```text
//! contexts ─demand─▶ demands ─deciding, deep─▶ trie ─fold or exact─▶ machine ─minimise, number─▶ plan
//!                                               ▲                                                 │
//!                                               └────────── growth: give up some hints ───────────┘
//! ```
//!
//! `search` runs those phases by one method. `outcome`, `bound` and `behaviours` describe the result.

mod behaviours;
mod bound;
mod call_graph;
mod deciding;
mod deep;
mod demand;
mod exact;
mod fold;
mod forest;
mod growth;
mod machine;
mod minimise;
mod number;
mod options;
mod outcome;
mod resume;
mod search;
mod trie;

use call_graph::CallGraph;
use demand::{Demand, Demands};
pub use growth::Tradeoff;
pub use options::{Options, Unlisted};
use outcome::Outcome;
use search::{Attempt, Method, Search};

use crate::{ContextGraph, Error, Plan, check};

/// Up to this many frames, a second search takes a few hundredths of a second.
const FEW_FRAMES: usize = 100_000;
/// Past that, it is made only if at least one demand in this many has no deciding call.
const UNDECIDED_ONE_IN: usize = 16;

impl ContextGraph {
    /// Clones the graph until each allocation node serves one type, and returns the plan for
    /// doing the same to the program. The plan has passed the [checker](check()).
    ///
    /// Earlier clones are discarded. [`plan_from_clones`](Self::plan_from_clones) keeps them.
    ///
    /// # Errors
    /// If the checker refuses the plan, which would be a bug in this library.
    pub fn plan(&mut self, options: &Options) -> Result<Plan, Error> {
        let plan = unchecked_plan(self, options);
        check(self, &plan)?;
        self.adopt(plan.clone());
        Ok(plan)
    }
}

fn unchecked_plan(graph: &ContextGraph, options: &Options) -> Plan {
    let Demands { list, cuts } = demand::demands(graph, options);
    let calls = CallGraph::new(graph.program(), &list);
    let new_search = |demands, method| Search::new(graph, options, &calls, demands, method);

    let first = match options.unlisted {
        Unlisted::NotCold => new_search(list.clone(), Method::Exact),
        Unlisted::Free => new_search(list.clone(), Method::ByType),
    };
    let (mut search, mut attempt) = (&first, first.unlimited());
    let second =
        may_do_better(&list, &first, &attempt).then(|| new_search(list, Method::ByAgreement));
    if let Some(second) = &second {
        let other = second.unlimited();
        let cost = |search, attempt: &Attempt| {
            let missed = Outcome::new(graph, search, attempt, &cuts).missed;
            let lost: u128 = missed
                .iter()
                .map(|it| u128::from(graph.worth(it.context).max(1)))
                .sum();
            (lost, attempt.plan.growth)
        };
        if cost(second, &other) < cost(&first, &attempt) {
            (search, attempt) = (second, other);
        }
    }
    if let Some(limit) = options.max_growth.filter(|&it| attempt.plan.growth > it) {
        attempt = search.within(limit, &attempt.plan);
    }

    let outcome = Outcome::new(graph, search, &attempt, &cuts);
    let mut plan = attempt.plan;
    plan.lower_bound = attempt.exact_bound.unwrap_or_else(|| {
        // Whole demands give the stronger bound.
        let search = second.as_ref().unwrap_or(&first);
        bound::lower_bound(graph.program(), search, &outcome.hints, &plan)
    });
    (plan.missed, plan.outvoted) = (outcome.missed, outcome.outvoted);
    (plan.unlisted, plan.min_share) = (options.unlisted, options.min_share);
    plan
}

/// Whether to search by agreement too. That finds the copies which serve one type through one
/// call and another through the next, but takes several times as long.
fn may_do_better(demands: &[Demand<'_>], search: &Search<'_>, attempt: &Attempt) -> bool {
    let frames: usize = demands.iter().map(|demand| demand.frames.len()).sum();
    search.method == Method::ByType
        && (attempt.plan.growth > 0 || attempt.limited.contains(&true))
        && (frames <= FEW_FRAMES || search.undecided() * UNDECIDED_ONE_IN >= demands.len())
}
