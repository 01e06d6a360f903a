//! What each call does in each copy, whether or not a context runs through it.
//!
//! The first of these that has an answer gives it: the contexts that run through the call; the last
//! plan, or what the client has set since; the copy that the client cloned this one from. With no
//! answer, a call reaches the original and an allocation is not-cold.

use std::collections::BTreeMap;

use super::{ContextGraph, Node};
use crate::{AllocType, Callee, Error, Fault, FunctionId};

/// What to do about a call whose contexts go on to two copies of one function.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnTwoTargets {
    Fail,
    FollowMostContexts,
}

impl ContextGraph {
    /// The copy of `callee` that a call reaches, whether or not a context runs through it.
    ///
    /// # Errors
    /// If the node does not exist or cannot call `callee`, or if it has two targets.
    pub fn target(&self, node: Node, callee: FunctionId) -> Result<u32, Error> {
        let function = self.check_callee(node, callee)?;
        for node in self.with_ancestors(function, node) {
            if let Some(&copy) = self.own_targets(node, OnTwoTargets::Fail)?.get(&callee) {
                return Ok(copy);
            }
        }
        Ok(0)
    }

    /// Points a call at a copy of `callee`. Any contexts that take the call move along.
    ///
    /// # Errors
    /// If either copy does not exist, or the call cannot be pointed at that one.
    pub fn set_target(&mut self, node: Node, callee: FunctionId, copy: u32) -> Result<(), Error> {
        let function = self.check_callee(node, callee)?;
        if !self.has_copy(callee, copy) {
            return Err(Error::UnknownCopy(callee, copy));
        }
        let is_opaque = self.program.callee(node.call()) == Callee::Opaque;
        if copy != 0 && (is_opaque || !self.is_editable(function, node)) {
            return Err(Error::NotEditable(node));
        }
        let frames = self.frames_called_by(node, |it| self.program.caller(it.call()) == callee);
        self.place(&frames, copy);
        (self.machine.copy_mut(function, node.copy())).set_target(node.call(), callee, copy);
        Ok(())
    }

    /// The hint that an allocation passes, whether or not a context ends there.
    ///
    /// It keeps the hint that a plan or [`set_hint`](Self::set_hint) gave it until a context joins
    /// or leaves. From then on it passes the type of its contexts, or not-cold if they have several.
    ///
    /// # Errors
    /// If the node does not exist, or is not an allocation.
    pub fn hint(&self, node: Node) -> Result<AllocType, Error> {
        let function = self.check_allocation(node)?;
        let mut line = self.with_ancestors(function, node);
        Ok(line.find_map(|it| self.own_hint(it)).unwrap_or_default())
    }

    /// Sets the hint that an allocation passes. Not-cold withholds a hint.
    ///
    /// # Errors
    /// If the node is not an allocation that can be edited, or the hint is wrong for a context there.
    pub fn set_hint(&mut self, node: Node, hint: AllocType) -> Result<(), Error> {
        let function = self.check_allocation(node)?;
        if hint.is_hint() {
            if !self.is_editable(function, node) {
                return Err(Error::NotEditable(node));
            }
            let mut contexts = self.node_contexts(node).into_iter();
            if let Some(id) = contexts.find(|&id| self.get(id).alloc_type != hint) {
                return Err(Fault::WrongHint(id, hint).into());
            }
        }
        self.begin_edit();
        self.outdated_hints.remove(&node);
        (self.machine.copy_mut(function, node.copy())).set_hint(node.call(), hint);
        Ok(())
    }

    /// For each function that the node is known to call, the copy. Nothing is inherited.
    pub(super) fn own_targets(
        &self,
        node: Node,
        rule: OnTwoTargets,
    ) -> Result<BTreeMap<FunctionId, u32>, Error> {
        let mut frames: BTreeMap<(FunctionId, u32), usize> = BTreeMap::new();
        for edge in self.callee_edges(node) {
            let target = (self.program.caller(edge.callee.call()), edge.callee.copy());
            *frames.entry(target).or_default() += self.traffic_on(edge)?.frames.len();
        }
        let mut targets = BTreeMap::new();
        for (&(callee, copy), count) in &frames {
            let chosen = targets.entry(callee).or_insert(copy);
            if *chosen != copy && rule == OnTwoTargets::Fail {
                return Err(Error::TwoTargets(node, callee));
            }
            if *count > frames[&(callee, *chosen)] {
                *chosen = copy;
            }
        }
        let body = (self.machine).copy(self.program.caller(node.call()), node.copy());
        for route in body.into_iter().flat_map(|it| it.routes_of(node.call())) {
            let copy = self.survivor(route.callee, route.copy);
            targets.entry(route.callee).or_insert(copy);
        }
        Ok(targets)
    }

    /// The allocation's hint, unless it is to be inherited.
    pub(super) fn own_hint(&self, node: Node) -> Option<AllocType> {
        let function = self.program.caller(node.call());
        let types = self.node_types(node);
        if !self.is_editable(function, node) {
            Some(AllocType::NotCold)
        } else if !types.is_empty() && self.outdated_hints.contains(&node) {
            Some(types.single().unwrap_or_default())
        } else {
            let body = self.machine.copy(function, node.copy())?;
            body.listed_hint(node.call())
        }
    }

    /// The node, and then the same call in each copy that it inherits from.
    fn with_ancestors(&self, function: FunctionId, node: Node) -> impl Iterator<Item = Node> {
        std::iter::successors(Some(node.copy()), move |&copy| self.parent(function, copy))
            .map(move |copy| Node::new(node.call(), copy))
    }

    fn is_editable(&self, function: FunctionId, node: Node) -> bool {
        node.copy() != 0 || self.program.get(function).is_editable()
    }

    fn check_callee(&self, node: Node, callee: FunctionId) -> Result<FunctionId, Error> {
        let function = self.function_of(node)?;
        (self.program.function(callee)).ok_or(Error::UnknownFunction(callee))?;
        match self.program.callee(node.call()) {
            Callee::Indirect | Callee::Opaque => Ok(function),
            Callee::Direct(target) if target == callee => Ok(function),
            _ => Err(Error::NotACallee(node, callee)),
        }
    }

    fn check_allocation(&self, node: Node) -> Result<FunctionId, Error> {
        let function = self.function_of(node)?;
        (self.is_allocation(node).then_some(function)).ok_or(Error::NotAnAllocation(node))
    }
}
