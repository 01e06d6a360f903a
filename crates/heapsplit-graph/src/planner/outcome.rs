//! Which contexts a plan fails, and why.

use super::demand::Start;
use super::search::{Attempt, Search};
use super::trie::Leaf;
use crate::{AllocType, Context, ContextGraph, ContextId, Miss, MissReason, Plan};

pub(super) struct Outcome {
    /// The contexts that stay not-cold.
    pub missed: Vec<Miss>,
    /// The contexts that get another type's hint.
    pub outvoted: Vec<ContextId>,
    /// For each context, the hint that it gets.
    pub hints: Vec<AllocType>,
}

impl Outcome {
    /// `cuts` says for each context why its demand was cut short, if it was.
    pub fn new(
        graph: &ContextGraph,
        search: &Search<'_>,
        attempt: &Attempt,
        cuts: &[Option<MissReason>],
    ) -> Self {
        let mut outcome = Self {
            missed: Vec::new(),
            outvoted: Vec::new(),
            hints: vec![AllocType::NotCold; graph.context_id_limit()],
        };
        let mut is_decided = vec![false; graph.context_id_limit()];
        if !attempt.limited.contains(&true) {
            for demand in search.demands.iter().filter(|demand| demand.insists) {
                is_decided[demand.context.index()] = demand.start == Start::DecidingCall;
            }
        }
        for (id, context) in graph.contexts() {
            let leaf = search.trie.leaf_of[id.index()];
            let required =
                |leaves: &[Leaf]| leaf.and_then(|at| leaves[at as usize].required_hint());
            let winner = required(&search.trie.leaves);
            if winner.is_some_and(|winner| winner != context.alloc_type) {
                outcome.outvoted.push(id);
            }
            let asked = winner == Some(context.alloc_type);
            let kept = required(&attempt.leaves) == Some(context.alloc_type);
            // Nothing can stand in the way of these, so it is left to the checker to follow them.
            let is_plain = !context.alloc_type.is_hint() && !context.open && winner.is_none();
            if is_plain || (kept && is_decided[id.index()]) {
                outcome.hints[id.index()] = context.alloc_type;
                continue;
            }
            let mut limit = None;
            let hint = attempt.plan.trace(graph.program(), context, |function, _| {
                if attempt.limited.get(function.index()) == Some(&true) {
                    limit = Some(MissReason::CopyLimit(function));
                }
            });
            outcome.hints[id.index()] = hint;

            // The trace follows an open context from one copy only. It holds in all if it was kept.
            let holds_in_all = || {
                !context.open
                    || (kept && limit.is_none())
                    || holds_everywhere(graph, &attempt.plan, context)
            };
            if !context.alloc_type.is_hint() || (hint == context.alloc_type && holds_in_all()) {
                continue;
            }
            let reason = match asked && !kept {
                true => Some(MissReason::GrowthLimit),
                false => limit.filter(|_| asked).or(cuts[id.index()]),
            };
            outcome.missed.push(Miss {
                context: id,
                reason: reason.unwrap_or(MissReason::Indistinguishable),
            });
        }
        outcome
    }
}

fn holds_everywhere(graph: &ContextGraph, plan: &Plan, context: Context<'_>) -> bool {
    let program = graph.program();
    let copies = plan.copies(program.caller(context.frames[0])).len().max(1) as u32;
    let mut ends = (0..copies).map(|copy| plan.end_from(program, context, copy, |_, _| {}));
    ends.all(|end| plan.hint(program, end) == context.alloc_type)
}
