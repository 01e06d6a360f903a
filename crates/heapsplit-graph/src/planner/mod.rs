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
use demand::Demands;
pub use growth::Tradeoff;
pub use options::Options;
use outcome::Outcome;
use search::{Attempt, Method, Search};

use crate::{ContextGraph, Error, Miss, Plan, Unlisted, check};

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
    let frames = list.iter().map(|demand| demand.frames.len()).sum();
    let calls = CallGraph::new(graph.program(), &list);
    let new_search = |demands, method| Search::new(graph, options, &calls, demands, method);

    let method = match options.unlisted {
        Unlisted::NotCold => Method::Exact,
        Unlisted::Free => Method::ByType,
    };
    let mut first = new_search(list, method);
    let mut attempt = first.unlimited();
    let mut second = may_do_better(frames, &first, &attempt)
        .then(|| new_search(demand::demands(graph, options).list, Method::ByAgreement));
    let other = second.as_mut().map(Search::unlimited);
    let mut search = &first;
    if let Some((second, other)) = second.as_ref().zip(other) {
        let cost = |search, attempt: &Attempt| {
            let missed = Outcome::new(graph, search, attempt, &cuts).missed;
            let worth = |miss: &Miss| u128::from(graph.worth(miss.context).max(1));
            (missed.iter().map(worth).sum::<u128>(), attempt.plan.growth)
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
fn may_do_better(frames: usize, search: &Search<'_>, attempt: &Attempt) -> bool {
    search.method == Method::ByType
        && (attempt.plan.growth > 0 || attempt.limited.contains(&true))
        && (frames <= FEW_FRAMES || search.undecided() * UNDECIDED_ONE_IN >= search.demands.len())
}
