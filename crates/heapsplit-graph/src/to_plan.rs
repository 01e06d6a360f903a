//! Reading a plan off the graph.

use std::collections::BTreeSet;

use crate::graph::OnTwoTargets;
use crate::{
    AllocType, AllocTypes, Context, ContextGraph, ContextId, Error, Miss, MissReason, Node, Plan,
    check,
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
        if self.is_as_planned() && check(self, self.last_plan()).is_ok() {
            return Ok(self.last_plan().clone());
        }
        let draft = self.draft(OnTwoTargets::Fail)?;
        // The last plan's votes stand, unless the edits have overturned one.
        let voted = (!self.last_plan().outvoted.is_empty()).then(|| {
            let mut plan = draft.clone();
            plan.min_share = self.last_plan().min_share;
            plan.outvoted.clone_from(&self.last_plan().outvoted);
            plan
        });
        match voted.map(|plan| self.finish(plan)) {
            Some(Ok(plan)) => Ok(plan),
            _ => self.finish(draft),
        }
    }

    /// Withholds the hints that would be wrong, lists the contexts that go without, and checks.
    fn finish(&self, mut plan: Plan) -> Result<Plan, Error> {
        let longer = self.types_of_longer_contexts();
        self.withhold_wrong_hints(&mut plan, &longer);
        let mut outvoted = Vec::new();
        for (id, context) in self.contexts() {
            let reached: AllocTypes = self
                .ends(&plan, context)
                .map(|it| plan.hint(self.program(), it))
                .collect();
            let mut others = reached.iter().filter(|&hint| hint != context.alloc_type);
            if plan.outvoted.binary_search(&id).is_ok() && others.any(AllocType::is_hint) {
                outvoted.push(id);
            }
            if self.is_missed(&plan, context, longer[id.index()]) {
                let earlier = &self.last_plan().missed;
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
        let mut asked = vec![AllocTypes::NONE; self.program().call_count()];
        for (id, context) in self.contexts() {
            let own = AllocTypes::from(context.alloc_type);
            asked[context.allocation().index()] |= own;
            if plan.outvoted.binary_search(&id).is_err() {
                let accepted = own | longer[id.index()] | AllocTypes::NOT_COLD;
                let ends = self.ends(plan, context);
                wrong
                    .extend(ends.filter(|&end| !accepted.contains(plan.hint(self.program(), end))));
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
        let misses = |end| plan.hint(self.program(), end) != wanted;
        // Some copies of an open context's first function rightly serve a longer context instead.
        let gives_way = longer.iter().any(|other| other != wanted);
        wanted.is_hint()
            && (plan.trace(self.program(), context, |_, _| {}) != wanted
                || (!gives_way && self.ends(plan, context).any(misses)))
    }

    /// The allocation nodes that a context can reach: one from each copy that it can start in.
    fn ends(&self, plan: &Plan, context: Context<'_>) -> impl Iterator<Item = Node> {
        let copies = plan.copies(self.program().caller(context.frames[0])).len() as u32;
        let starts = 0..if context.open { copies } else { 1 };
        starts.map(move |copy| plan.end_from(self.program(), context, copy, |_, _| {}))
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
