//! The checker: it walks every context through a plan, and shares no logic with the planner.

mod open;
mod routes;
mod shape;

use routes::Routes;

use crate::{AllocType, CallId, Context, ContextGraph, ContextId, Fault, Plan, Unlisted};

/// Confirms that `plan` can be applied, that no context reaches a wrong hint, and that every
/// context that misses its hint is listed with a reason. Open contexts are followed from every
/// copy of their first function.
///
/// [`ContextGraph::plan`] and [`ContextGraph::to_plan`] have already done this. Call it on a plan
/// that was stored.
///
/// # Errors
/// The first fault found.
pub fn check(graph: &ContextGraph, plan: &Plan) -> Result<(), Fault> {
    plan.check_fits(graph.program())?;
    shape::check_records(plan)?;
    let checker = Checker::new(graph, plan)?;
    checker.check_hints_are_asked_for()?;
    checker.check_votes()?;
    let routes = Routes::new(graph.program(), plan);
    let mut any_open = false;
    for (id, context) in graph.contexts() {
        any_open |= context.is_open();
        if !context.is_open() {
            checker.judge(id, checker.reached(&routes, context))?;
        }
    }
    if any_open || plan.unlisted == Unlisted::NotCold {
        checker.check_from_every_copy()?;
    }
    Ok(())
}

struct Checker<'a> {
    graph: &'a ContextGraph,
    plan: &'a Plan,
    listed_missed: Vec<bool>,
    listed_outvoted: Vec<bool>,
}

impl<'a> Checker<'a> {
    fn new(graph: &'a ContextGraph, plan: &'a Plan) -> Result<Self, Fault> {
        let flags = |ids: &mut dyn Iterator<Item = ContextId>| {
            let mut flags = vec![false; graph.context_id_limit()];
            for id in ids {
                *flags.get_mut(id.index()).ok_or(Fault::UnknownContext(id))? = true;
            }
            Ok(flags)
        };
        let listed_missed = flags(&mut plan.missed().iter().map(|miss| miss.context))?;
        let listed_outvoted = flags(&mut plan.outvoted().iter().copied())?;
        Ok(Self {
            graph,
            plan,
            listed_missed,
            listed_outvoted,
        })
    }

    /// The hint that a context reaches when it starts in the original.
    fn reached(&self, routes: &Routes<'_>, context: Context<'_>) -> AllocType {
        let function = self.graph.program().caller(context.allocation());
        let running = self.plan.copy(function, routes.last_copy(context.frames()));
        running.map_or(AllocType::NotCold, |running| {
            running.hint(context.allocation())
        })
    }

    fn judge(&self, id: ContextId, reached: AllocType) -> Result<(), Fault> {
        if reached == self.graph.get(id).alloc_type() {
            Ok(())
        } else if reached == AllocType::NotCold {
            self.listed_missed[id.index()]
                .then_some(())
                .ok_or(Fault::UnexplainedMiss(id))
        } else {
            self.listed_outvoted[id.index()]
                .then_some(())
                .ok_or(Fault::WrongHint(id, reached))
        }
    }

    fn check_hints_are_asked_for(&self) -> Result<(), Fault> {
        let mut asked = vec![crate::AllocTypes::NONE; self.graph.program().call_count()];
        for (_, context) in self.graph.contexts() {
            asked[context.allocation().index()] |= context.alloc_type().into();
        }
        let copies = self
            .plan
            .functions
            .iter()
            .flat_map(|function| &function.copies);
        let mut hints = copies.flat_map(|copy| copy.hints());
        match hints.find(|hint| !asked[hint.call.index()].contains(hint.alloc_type)) {
            Some(hint) => Err(Fault::UnaskedHint(hint.call)),
            None => Ok(()),
        }
    }

    fn check_votes(&self) -> Result<(), Fault> {
        if self.plan.outvoted().is_empty() {
            return Ok(());
        }
        let mut bytes = vec![(0.0, 0.0); self.graph.program().call_count()];
        for (id, context) in self.graph.contexts() {
            let (all, lost) = &mut bytes[context.allocation().index()];
            *all += context.bytes() as f64;
            *lost += if self.listed_outvoted[id.index()] {
                context.bytes() as f64
            } else {
                0.0
            };
        }
        let allowed = 1.0 - self.plan.min_share + 1e-9;
        match bytes.iter().position(|&(all, lost)| lost > all * allowed) {
            Some(call) => Err(Fault::Outvoted(CallId(call as u32))),
            None => Ok(()),
        }
    }
}
