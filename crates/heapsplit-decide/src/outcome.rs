//! What a plan does with one context of the profile or the annotations.

use heapsplit_graph::{AllocType, ContextId, MissReason, Plan};

use crate::{Cause, Matching, Origin, Unmatched};

/// Whether a context gets the hint that it asks for, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// One of its paths in the graph: one that fell short, if any did.
    pub path: Option<ContextId>,
    /// Why it asks for a hint and gets none.
    pub missed: Option<Cause>,
    /// The planner's own reason for that, which names the function or the call in the way.
    pub planners_reason: Option<MissReason>,
    /// Whether it gets the hint of a context that has the same frames and far more bytes.
    pub is_outvoted: bool,
}

impl Outcome {
    pub(crate) fn of(origin: &Origin, matching: &Matching, plan: &Plan) -> Self {
        // An origin's paths are consecutive, and the plan lists contexts in order.
        let first = origin.paths().next();
        let start = first.map_or(0, ContextId::index);
        let own = start..start + origin.paths().len();
        let (missed, outvoted) = (plan.missed(), plan.outvoted());
        let miss = missed.get(missed.partition_point(|it| it.context.index() < start));
        let miss = miss.filter(|it| own.contains(&it.context.index()));
        let loser = outvoted.get(outvoted.partition_point(|it| it.index() < start));
        let loser = loser.copied().filter(|it| own.contains(&it.index()));
        let cause = || {
            (origin.unmatched().map(cause_of))
                .or(miss.map(|it| it.reason.into()))
                .or_else(|| drops_hint(origin, matching).then_some(Cause::NotLowered))
        };
        let blamed = |cause| match cause {
            Cause::Outside | Cause::Unmatched | Cause::Indistinguishable if origin.is_shared() => {
                Cause::OtherBinary
            }
            other => other,
        };
        Self {
            path: miss.map(|it| it.context).or(loser).or(first),
            missed: origin
                .alloc_type()
                .is_hint()
                .then(cause)
                .flatten()
                .map(blamed),
            planners_reason: miss.map(|it| it.reason),
            is_outvoted: loser.is_some(),
        }
    }

    /// The hint that reaches the allocator. The graph must be as planning left it.
    pub(crate) fn hint(&self, matching: &Matching, plan: &Plan) -> AllocType {
        let reached = || {
            let node = matching.graph().path(self.path?).last()?;
            let (function, _) = matching.program().call(node.call())?;
            let copy = plan.copies(function).get(node.copy() as usize)?;
            Some(copy.hint(node.call()))
        };
        let is_lost = self.missed.is_some() && !self.is_outvoted;
        reached().filter(|_| !is_lost).unwrap_or(AllocType::NotCold)
    }
}

fn cause_of(unmatched: Unmatched) -> Cause {
    match unmatched {
        Unmatched::Outside => Cause::Outside,
        Unmatched::TooManyPaths => Cause::TooManyPaths,
        Unmatched::Allocation | Unmatched::Caller => Cause::Unmatched,
    }
}

fn drops_hint(origin: &Origin, matching: &Matching) -> bool {
    let allocation = |path| matching.call(*matching.graph().context(path)?.frames().last()?);
    origin
        .paths()
        .filter_map(allocation)
        .any(|it| it.drops_hint)
}
