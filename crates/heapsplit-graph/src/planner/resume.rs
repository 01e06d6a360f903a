//! Planning onward from the clones that a graph already has.
//!
//! Those clones make a program of their own, in which each copy is a function. Say that the client
//! has cloned `f` into `f.1`. The planner is given a program with both, knows nothing of their
//! kinship, and may split `f.1` again. Its new copy is then numbered as one more copy of `f`.

use super::{Options, unchecked_plan};
use crate::graph::OnTwoTargets;
use crate::plan::FunctionPlan;
use crate::{
    CallId, Callee, Context, ContextGraph, ContextId, CopyPlan, CopyReason, Error, Fault, Function,
    FunctionId, Hint, Miss, MissReason, Node, Plan, Program, Route, check,
};

impl ContextGraph {
    /// Like [`plan`](Self::plan), but keeps the graph's clones and only splits them further.
    ///
    /// Paths that run in different copies stay apart, and all hints are chosen afresh. A call with
    /// two targets keeps the one that most of its contexts take. The clones count towards
    /// [`Options::max_growth`], but stay even if they exceed it. No lower bound is worked out.
    ///
    /// # Errors
    /// If a call that cannot be edited leads to a clone.
    pub fn plan_from_clones(&mut self, options: &Options) -> Result<Plan, Error> {
        let base = self.draft(OnTwoTargets::FollowMostContexts)?;
        let unfolded = Unfolded::new(self, &base)?;
        let mut options = options.clone();
        options.max_growth = options.max_growth.map(|it| it.saturating_sub(base.growth));
        let mut plan = unfolded.plan(&options);
        let mut verdict = check(self, &plan);
        // An open context is repeated for each copy that it can start in, which can tip a vote.
        if let Err(Fault::Outvoted(_)) = verdict {
            plan = unfolded.plan(&options.min_share(1.0));
            verdict = check(self, &plan);
        }
        verdict?;
        self.adopt(plan.clone());
        Ok(plan)
    }
}

/// A graph whose functions are the copies of a plan, and the way back from its ids.
struct Unfolded<'a> {
    program: &'a Program,
    base: &'a Plan,
    graph: ContextGraph,
    /// For each function of `program`, the unfolded function that is its copy 0. The others follow.
    first: Vec<u32>,
    /// For each unfolded function, call and context, what it stands for.
    functions: Vec<(FunctionId, u32)>,
    calls: Vec<CallId>,
    contexts: Vec<ContextId>,
}

impl<'a> Unfolded<'a> {
    fn new(graph: &'a ContextGraph, base: &'a Plan) -> Result<Self, Error> {
        let mut unfolded = Self {
            program: graph.program(),
            base,
            graph: ContextGraph::new(Program::new()),
            first: Vec::new(),
            functions: Vec::new(),
            calls: Vec::new(),
            contexts: Vec::new(),
        };
        for (function, _) in graph.program().functions() {
            unfolded.first.push(unfolded.functions.len() as u32);
            let copies = 0..base.copies(function).len() as u32;
            (unfolded.functions).extend(copies.map(|copy| (function, copy)));
        }
        let mut program = unfolded.describe_functions();
        unfolded.describe_calls(&mut program)?;
        unfolded.graph = ContextGraph::new(program);
        for (id, context) in graph.contexts() {
            unfolded.add_context(id, context, graph.worth(id))?;
        }
        Ok(unfolded)
    }

    fn function(&self, function: FunctionId, copy: u32) -> FunctionId {
        FunctionId(self.first[function.index()] + copy)
    }

    fn promotions(&self, function: FunctionId, copy: u32) -> impl Iterator<Item = &Route> {
        let routes = self.base.copies(function)[copy as usize].routes().iter();
        routes.filter(|route| self.program.callee(route.call) == Callee::Indirect)
    }

    fn describe_functions(&self) -> Program {
        // A promoted call is no direct call to the planner, so its target counts as an entry. So
        // does the target's original, which the same call reaches wherever it is not promoted.
        let mut is_promoted = vec![false; self.functions.len()];
        for &(function, copy) in &self.functions {
            for route in self.promotions(function, copy) {
                for copy in [0, route.copy] {
                    is_promoted[self.function(route.callee, copy).index()] = true;
                }
            }
        }
        let mut program = Program::new();
        for (&(function, copy), is_promoted) in self.functions.iter().zip(is_promoted) {
            let original = self.program.get(function);
            let added =
                self.promotions(function, copy).count() as u32 * Plan::PROMOTION_SIZE as u32;
            let described = Function::new(original.name(), original.size().saturating_add(added))
                .entry(is_promoted || (copy == 0 && original.is_entry()))
                .copyable(original.is_copyable())
                .editable(copy != 0 || original.is_editable());
            program.add_function(described);
        }
        program
    }

    fn describe_calls(&mut self, program: &mut Program) -> Result<(), Error> {
        for &(function, copy) in &self.functions {
            for &call in self.program.calls_in(function) {
                let callee = match self.program.callee(call) {
                    Callee::Direct(callee) => {
                        let target = self
                            .base
                            .target(self.program, Node::new(call, copy), callee);
                        Callee::Direct(self.function(callee, target))
                    }
                    other => other,
                };
                program.add_call(self.function(function, copy), callee)?;
                self.calls.push(call);
            }
        }
        Ok(())
    }

    /// Adds a context once for each copy that it can start in.
    fn add_context(
        &mut self,
        id: ContextId,
        context: Context<'_>,
        worth: u64,
    ) -> Result<(), Error> {
        let first = self.program.caller(context.frames[0]);
        let copies = self.base.copies(first).len() as u32;
        for start in 0..if context.open { copies } else { 1 } {
            let mut frames = Vec::new();
            let visit = |function, copy| {
                let call = context.frames[frames.len()];
                let at = (self.program.calls_in(function)).partition_point(|&it| it < call);
                let unfolded = self.function(function, copy);
                frames.push(self.graph.program().calls_in(unfolded)[at]);
            };
            self.base.end_from(self.program, context, start, visit);
            let frames = &frames;
            let added = self.graph.add_context(Context { frames, ..context })?;
            self.graph.set_worth(added, worth)?;
            self.contexts.push(id);
        }
        Ok(())
    }

    /// Plans the unfolded graph, and words the result in the ids of the real one.
    fn plan(&self, options: &Options) -> Plan {
        let inner = unchecked_plan(&self.graph, options);
        // For each unfolded function, the numbers of its copies. The first keeps the one it had.
        let mut numbers: Vec<Vec<u32>> = Vec::new();
        let mut functions = self.base.functions.clone();
        for (&(function, copy), planned) in self.functions.iter().zip(&inner.functions) {
            let copies = &mut functions[function.index()].copies;
            let added = copies.len()..copies.len() + planned.copies.len().saturating_sub(1);
            copies.resize(added.end, CopyPlan::default());
            numbers.push(
                [copy]
                    .into_iter()
                    .chain(added.map(|it| it as u32))
                    .collect(),
            );
        }
        for (unfolded, &(function, copy)) in self.functions.iter().enumerate() {
            let FunctionPlan { copies, fallback } = &mut functions[function.index()];
            let planned = &inner.functions[unfolded];
            for (at, &number) in numbers[unfolded].iter().enumerate() {
                let body = &mut copies[number as usize];
                *body = self.base.copies(function)[copy as usize].clone();
                body.hints.clear();
                if let Some(changes) = planned.copies.get(at) {
                    self.apply(changes, &numbers, body);
                }
            }
            if self.base.functions[function.index()].fallback == copy {
                *fallback = numbers[unfolded][planned.fallback as usize];
            }
        }
        let mut plan = Plan::new(self.program, functions);
        (plan.unlisted, plan.min_share) = (inner.unlisted, inner.min_share);
        plan.missed = inner.missed.iter().map(|&it| self.miss(it)).collect();
        plan.missed.dedup_by_key(|miss| miss.context);
        plan.outvoted = (inner.outvoted.iter().map(|id| self.contexts[id.index()])).collect();
        plan.outvoted.dedup();
        plan
    }

    fn apply(&self, changes: &CopyPlan, numbers: &[Vec<u32>], body: &mut CopyPlan) {
        for route in &changes.routes {
            let (callee, _) = self.functions[route.callee.index()];
            let copy = numbers[route.callee.index()][route.copy as usize];
            body.set_target(self.calls[route.call.index()], callee, copy);
        }
        body.hints.extend(changes.hints.iter().map(|&hint| Hint {
            call: self.calls[hint.call.index()],
            ..hint
        }));
        let context = |id: ContextId| self.contexts[id.index()];
        body.reason = match changes.reason {
            CopyReason::Original => body.reason,
            CopyReason::Conflict(a, b) => CopyReason::Conflict(context(a), context(b)),
            CopyReason::ApartFromUnlisted(id) => CopyReason::ApartFromUnlisted(context(id)),
            other => other,
        };
    }

    fn miss(&self, miss: Miss) -> Miss {
        let function = |id: FunctionId| self.functions[id.index()].0;
        let reason = match miss.reason {
            MissReason::Uncopyable(id) => MissReason::Uncopyable(function(id)),
            MissReason::NotEditable(id) => MissReason::NotEditable(function(id)),
            MissReason::CopyLimit(id) => MissReason::CopyLimit(function(id)),
            MissReason::OpaqueCall(id) => MissReason::OpaqueCall(self.calls[id.index()]),
            other => other,
        };
        let context = self.contexts[miss.context.index()];
        Miss { context, reason }
    }
}
