//! Reading a plan off the graph.

use std::collections::BTreeSet;

use super::machine::OnTwoTargets;
use super::{ContextGraph, Node};
use crate::plan::FunctionPlan;
use crate::{
    AllocType, AllocTypes, Callee, Context, ContextId, CopyPlan, CopyReason, Error, FunctionId,
    Hint, Miss, MissReason, Plan, Route, check,
};

impl ContextGraph {
    /// The plan that makes the program look like this graph. It has passed the [checker](check()).
    ///
    /// Straight after [`plan`](Self::plan), it is that plan. After edits, each call has its
    /// [`target`](Self::target) and each allocation its [`hint`](Self::hint), but a hint is withheld
    /// if some context would wrongly reach it, as an open one can from another copy. Such a plan
    /// promises nothing about [unlisted](crate::Unlisted) paths. Removed clones leave no gaps in
    /// its numbers.
    ///
    /// # Errors
    /// If a call in one copy leads to two copies of a callee, or a call that cannot be edited leads
    /// to a clone.
    pub fn to_plan(&self) -> Result<Plan, Error> {
        if self.placement.is_none() && check(self, &self.machine).is_ok() {
            return Ok(self.machine.clone());
        }
        let draft = self.draft(OnTwoTargets::Fail)?;
        // The last plan's votes stand, unless the edits have overturned one.
        let voted = (!self.machine.outvoted.is_empty()).then(|| {
            let mut plan = draft.clone();
            plan.min_share = self.machine.min_share;
            plan.outvoted.clone_from(&self.machine.outvoted);
            plan
        });
        match voted.map(|plan| self.finish(plan)) {
            Some(Ok(plan)) => Ok(plan),
            _ => self.finish(draft),
        }
    }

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

    /// Withholds the hints that would be wrong, lists the contexts that go without, and checks.
    fn finish(&self, mut plan: Plan) -> Result<Plan, Error> {
        let longer = self.types_of_longer_contexts();
        self.withhold_wrong_hints(&mut plan, &longer);
        let mut outvoted = Vec::new();
        for (id, context) in self.contexts() {
            let reached: AllocTypes = self
                .ends(&plan, context)
                .map(|it| plan.hint(&self.program, it))
                .collect();
            let mut others = reached.iter().filter(|&hint| hint != context.alloc_type);
            if plan.outvoted.binary_search(&id).is_ok() && others.any(AllocType::is_hint) {
                outvoted.push(id);
            }
            if self.is_missed(&plan, context, longer[id.index()]) {
                let earlier = &self.machine.missed;
                let found = earlier.binary_search_by_key(&id, |miss| miss.context);
                plan.missed.push(Miss {
                    context: id,
                    reason: found.map_or(MissReason::NotSeparated, |at| earlier[at].reason),
                });
            }
        }
        plan.outvoted = outvoted;
        check(self, &plan)?;
        Ok(plan)
    }

    fn withhold_wrong_hints(&self, plan: &mut Plan, longer: &[AllocTypes]) {
        let mut wrong = BTreeSet::new();
        let mut asked = vec![AllocTypes::NONE; self.program.call_count()];
        for (id, context) in self.contexts() {
            let own = AllocTypes::from(context.alloc_type);
            asked[context.allocation().index()] |= own;
            if plan.outvoted.binary_search(&id).is_err() {
                let accepted = own | longer[id.index()] | AllocTypes::NOT_COLD;
                let ends = self.ends(plan, context);
                wrong.extend(ends.filter(|&end| !accepted.contains(plan.hint(&self.program, end))));
            }
        }
        for function in &mut plan.functions {
            for (body, copy) in function.copies.iter_mut().zip(0..) {
                body.hints.retain(|hint| {
                    asked[hint.call.index()].contains(hint.alloc_type)
                        && !wrong.contains(&Node::new(hint.call, copy))
                });
            }
        }
    }

    fn is_missed(&self, plan: &Plan, context: Context<'_>, longer: AllocTypes) -> bool {
        let wanted = context.alloc_type;
        let misses = |end| plan.hint(&self.program, end) != wanted;
        // Some copies of an open context's first function rightly serve a longer context instead.
        let gives_way = longer.iter().any(|other| other != wanted);
        wanted.is_hint()
            && (plan.trace(&self.program, context, |_, _| {}) != wanted
                || (!gives_way && self.ends(plan, context).any(misses)))
    }

    /// The allocation nodes that a context can reach: one from each copy that it can start in.
    fn ends(&self, plan: &Plan, context: Context<'_>) -> impl Iterator<Item = Node> {
        let copies = plan.copies(self.program.caller(context.frames[0])).len() as u32;
        let starts = 0..if context.open { copies } else { 1 };
        starts.map(move |copy| plan.end_from(&self.program, context, copy, |_, _| {}))
    }

    /// For each open context, the types of the contexts that override it: those that end with all
    /// its frames and are longer, or are as long and complete.
    fn types_of_longer_contexts(&self) -> Vec<AllocTypes> {
        let mut longer = vec![AllocTypes::NONE; self.context_id_limit()];
        if !self.contexts().any(|(_, context)| context.open) {
            return longer;
        }
        // In this order a context is directly followed by all those that end with its frames.
        let mut sorted: Vec<(ContextId, Context<'_>)> = self.contexts().collect();
        sorted.sort_by(|(_, a), (_, b)| a.frames.iter().rev().cmp(b.frames.iter().rev()));
        // Going backwards, each entry sums up a run of contexts that end with its frames.
        let mut runs: Vec<(&[_], AllocTypes)> = Vec::new();
        for equal in sorted.chunk_by(|a, b| a.1.frames == b.1.frames).rev() {
            let frames = equal[0].1.frames;
            let mut types = AllocTypes::NONE;
            while let Some((_, run)) = runs.pop_if(|(other, _)| other.ends_with(frames)) {
                types |= run;
            }
            let types_of = |open: bool| -> AllocTypes {
                let chosen = equal.iter().filter(|(_, context)| context.open == open);
                chosen.map(|(_, context)| context.alloc_type).collect()
            };
            types |= types_of(false);
            for (id, _) in equal.iter().filter(|(_, context)| context.open) {
                longer[id.index()] = types;
            }
            runs.push((frames, types | types_of(true)));
        }
        longer
    }
}
