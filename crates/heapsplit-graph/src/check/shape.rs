//! Whether a plan can be applied to a program at all.

use super::Fault;
use crate::{Callee, CopyPlan, FunctionId, Plan, Program};

impl Plan {
    /// Confirms that applying the plan leaves the program's behaviour as it is: that every call
    /// goes to a copy of its own callee, and that only what may be copied or edited is.
    ///
    /// This needs no contexts, and so says nothing of the hints. [`check`](crate::check()) does both.
    ///
    /// # Errors
    /// The first fault found.
    pub fn check_fits(&self, program: &Program) -> Result<(), Fault> {
        fits_program(program, self)
    }
}

/// The checker takes these on trust, and clients search the lists.
pub(super) fn check_records(plan: &Plan) -> Result<(), Fault> {
    if !(0.5..=1.0).contains(&plan.min_share) {
        return Err(Fault::Damaged("its share is not between 0.5 and 1"));
    }
    let in_order = plan.missed.is_sorted_by(|a, b| a.context < b.context)
        && plan.outvoted.is_sorted_by(|a, b| a < b);
    if !in_order {
        return Err(Fault::Damaged("a context is listed twice or out of order"));
    }
    Ok(())
}

fn fits_program(program: &Program, plan: &Plan) -> Result<(), Fault> {
    if plan.functions.len() != program.function_count() {
        let first_odd = FunctionId(plan.functions.len().min(program.function_count()) as u32);
        return Err(Fault::Malformed(
            first_odd,
            "the plan was made for another program",
        ));
    }
    for ((id, function), planned) in program.functions().zip(&plan.functions) {
        let copies = &planned.copies;
        let problem = if copies.len() > 1 && !function.is_copyable() {
            Some("it cannot be copied")
        } else if !function.is_editable() && copies.first().is_some_and(|c| !c.is_unedited()) {
            Some("its original cannot be edited")
        } else if planned.fallback as usize >= copies.len().max(1) {
            Some("its fallback copy does not exist")
        } else {
            copies
                .iter()
                .find_map(|copy| copy_problem(program, plan, id, copy))
        };
        if let Some(problem) = problem {
            return Err(Fault::Malformed(id, problem));
        }
    }
    Ok(())
}

fn copy_problem(
    program: &Program,
    plan: &Plan,
    function: FunctionId,
    copy: &CopyPlan,
) -> Option<&'static str> {
    if !copy
        .routes()
        .is_sorted_by(|a, b| (a.call, a.callee) < (b.call, b.callee))
        || !copy.hints().is_sorted_by(|a, b| a.call < b.call)
    {
        return Some("a call is listed twice or out of order");
    }
    for route in copy.routes() {
        match program.call(route.call) {
            Some((caller, _)) if caller != function => {
                return Some("a route is for another's call");
            }
            Some((_, Callee::Direct(callee))) if callee == route.callee => {}
            Some((_, Callee::Indirect)) => {}
            _ => return Some("a call cannot be routed to that function"),
        }
        if route.copy == 0 || route.copy as usize >= plan.copies(route.callee).len() {
            return Some("a call is routed to a copy that does not exist");
        }
    }
    let allocates = |call| program.call(call) == Some((function, Callee::Allocator));
    let all_allocate = copy.hints().iter().all(|hint| allocates(hint.call));
    (!all_allocate).then_some("a hint is not on one of its allocation calls")
}
