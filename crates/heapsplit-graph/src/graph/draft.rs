//! Writing down what every call of every copy does.

use super::{ContextGraph, Node, OnTwoTargets};
use crate::plan::FunctionPlan;
use crate::{Callee, CopyPlan, CopyReason, Error, FunctionId, Hint, Plan, Route};

impl ContextGraph {
    /// The graph's copies, targets and hints as a plan that fits the program. It may hint wrongly.
    pub(crate) fn draft(&self, rule: OnTwoTargets) -> Result<Plan, Error> {
        let functions = self.program.functions().map(|(function, _)| function);
        let numbers: Vec<Vec<u32>> = functions
            .map(|function| self.copy_numbers(function).collect())
            .collect();
        let renumber = |function: FunctionId, copy: u32| {
            numbers[function.index()].partition_point(|&earlier| earlier < copy) as u32
        };
        let mut functions = Vec::new();
        for (function, _) in self.program.functions() {
            let mut copies: Vec<CopyPlan> = Vec::new();
            for &copy in &numbers[function.index()] {
                let parent = self.parent(function, copy);
                let parent = parent.map(|it| &copies[renumber(function, it) as usize]);
                copies.push(self.draft_copy(function, copy, parent, rule, renumber)?);
            }
            let fallback = self.machine.functions[function.index()].fallback;
            let fallback = renumber(function, self.survivor(function, fallback));
            functions.push(FunctionPlan { copies, fallback });
        }
        let plan = Plan::new(&self.program, functions);
        plan.check_fits(&self.program)?;
        Ok(plan)
    }

    fn draft_copy(
        &self,
        function: FunctionId,
        copy: u32,
        parent: Option<&CopyPlan>,
        rule: OnTwoTargets,
        renumber: impl Fn(FunctionId, u32) -> u32,
    ) -> Result<CopyPlan, Error> {
        let stored = self.machine.copy(function, copy);
        let mut body = CopyPlan {
            reason: stored.map_or(CopyReason::Original, CopyPlan::reason),
            ..CopyPlan::default()
        };
        for &call in self.program.calls_in(function) {
            let node = Node::new(call, copy);
            if self.program.callee(call) == Callee::Allocator {
                let hint = self.own_hint(node).or(parent.map(|it| it.hint(call)));
                let hint = hint.filter(|it| it.is_hint());
                (body.hints).extend(hint.map(|alloc_type| Hint { call, alloc_type }));
                continue;
            }
            let mut targets = self.own_targets(node, rule)?;
            for (&callee, copy) in &mut targets {
                *copy = renumber(callee, *copy);
            }
            for route in parent.into_iter().flat_map(|it| it.routes_of(call)) {
                targets.entry(route.callee).or_insert(route.copy);
            }
            let routed = targets.into_iter().filter(|&(_, copy)| copy != 0);
            (body.routes).extend(routed.map(|(callee, copy)| Route { call, callee, copy }));
        }
        Ok(body)
    }
}
