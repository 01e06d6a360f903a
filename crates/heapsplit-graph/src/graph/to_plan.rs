//! Reading a plan off a graph that the client has cloned by hand.

use std::collections::BTreeMap;

use super::{ContextGraph, Node};
use crate::plan::FunctionPlan;
use crate::{
    AllocType, AllocTypes, CallId, CopyPlan, CopyReason, Error, FunctionId, Hint, Miss, MissReason,
    Plan, Route, check,
};

/// What the contexts say about one copy's calls.
#[derive(Clone, Default)]
struct Usage {
    targets: BTreeMap<(CallId, FunctionId), u32>,
    types: BTreeMap<CallId, AllocTypes>,
}

impl ContextGraph {
    /// The plan that makes the program look like this graph. It has passed the [checker](check()).
    ///
    /// An allocation node passes its type as the hint, or stays not-cold if it has several.
    ///
    /// # Errors
    /// If a call in one copy leads to two copies of a callee, or the checker finds a fault, such
    /// as an open context that some copy gives the wrong hint.
    pub fn to_plan(&self) -> Result<Plan, Error> {
        let usage = self.usage()?.into_iter().zip(self.program.functions());
        let functions = usage.map(|(copies, (function, _))| self.function_plan(function, copies));
        let mut plan = Plan::new(&self.program, functions.collect());
        let missed = self.contexts().filter(|&(_, context)| {
            plan.trace(&self.program, context, |_, _| {}) != context.alloc_type
        });
        let reason = MissReason::NotSeparated;
        plan.missed = missed
            .map(|(context, _)| Miss { context, reason })
            .collect();
        check(self, &plan)?;
        Ok(plan)
    }

    fn usage(&self) -> Result<Vec<Vec<Usage>>, Error> {
        let copies = self
            .cloned_from
            .iter()
            .map(|clones| vec![Usage::default(); clones.len() + 1]);
        let mut usage: Vec<_> = copies.collect();
        let slot = |node: Node| {
            (
                self.program.caller(node.call()).index(),
                node.copy() as usize,
            )
        };
        for edge in self.edges() {
            let (function, copy) = slot(edge.caller);
            let callee = self.program.caller(edge.callee.call());
            let key = (edge.caller.call(), callee);
            let earlier = usage[function][copy]
                .targets
                .insert(key, edge.callee.copy());
            if earlier.is_some_and(|earlier| earlier != edge.callee.copy()) {
                return Err(Error::TwoTargets(edge.caller, callee));
            }
        }
        for node in self.nodes().filter(|&node| self.is_allocation(node)) {
            let (function, copy) = slot(node);
            usage[function][copy]
                .types
                .insert(node.call(), self.node_types(node));
        }
        Ok(usage)
    }

    fn function_plan(&self, function: FunctionId, mut copies: Vec<Usage>) -> FunctionPlan {
        for (index, &parent) in self.cloned_from[function.index()].iter().enumerate() {
            let mut inherited = copies[parent as usize].clone();
            inherited.targets.append(&mut copies[index + 1].targets);
            inherited.types.append(&mut copies[index + 1].types);
            copies[index + 1] = inherited;
        }
        if !self.program.get(function).is_editable() {
            copies[0].types.clear();
        }
        let copies = copies.into_iter().enumerate().map(|(number, usage)| {
            let routes = usage.targets.into_iter().filter(|&(_, copy)| copy != 0);
            let hints = usage.types.into_iter().filter_map(|(call, types)| {
                let alloc_type = types.single().filter(|&only| only != AllocType::NotCold)?;
                Some(Hint { call, alloc_type })
            });
            CopyPlan {
                routes: routes
                    .map(|((call, callee), copy)| Route { call, callee, copy })
                    .collect(),
                hints: hints.collect(),
                reason: if number == 0 {
                    CopyReason::Original
                } else {
                    CopyReason::Requested
                },
            }
        });
        FunctionPlan {
            copies: copies.collect(),
            fallback: 0,
        }
    }
}
