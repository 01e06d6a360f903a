//! From a machine to a plan: keep one state of each reachable class, and number them.

use super::call_graph::CallGraph;
use super::machine::{Key, Machine, StateId, Step};
use super::minimise::{Classes, minimise, states_by_function};
use crate::plan::FunctionPlan;
use crate::{CopyPlan, CopyReason, FunctionId, Hint, Plan, Program, Route};

pub(super) fn to_plan(program: &Program, calls: &CallGraph, machine: &Machine) -> Plan {
    let states_of = states_by_function(program.function_count(), &machine.function);
    let classes = minimise(program, calls, machine, &states_of);
    let mut live = Live {
        program,
        machine,
        number: vec![None; classes.count],
        classes,
        states: vec![Vec::new(); program.function_count()],
        pending: Vec::new(),
    };
    live.mark(calls);
    live.put_originals_first(calls);
    Plan::new(
        program,
        program
            .functions()
            .map(|(id, _)| live.function_plan(id))
            .collect(),
    )
}

struct Live<'a> {
    program: &'a Program,
    machine: &'a Machine,
    classes: Classes,
    /// For each reachable class, its position in `states`, which becomes its copy number.
    number: Vec<Option<u32>>,
    /// For each function, one state of each reachable class.
    states: Vec<Vec<StateId>>,
    pending: Vec<StateId>,
}

impl Live<'_> {
    fn mark(&mut self, calls: &CallGraph) {
        let entered = calls.entered.iter().zip(&self.machine.original);
        entered
            .filter(|&(&entered, _)| entered)
            .for_each(|(_, &state)| self.reach(state));
        self.drain();
        // A function that nothing reaches still exists, and its calls need somewhere to go.
        for function in calls
            .components
            .iter()
            .flat_map(|component| &component.functions)
        {
            if self.states[function.index()].is_empty() {
                self.reach(self.machine.fallback[function.index()]);
                self.drain();
            }
        }
    }

    fn reach(&mut self, state: StateId) {
        let states = &mut self.states[self.machine.function[state as usize].index()];
        self.number[self.classes.of_state[state as usize] as usize].get_or_insert_with(|| {
            states.push(state);
            self.pending.push(state);
            states.len() as u32 - 1
        });
    }

    fn drain(&mut self) {
        let (program, machine) = (self.program, self.machine);
        while let Some(state) = self.pending.pop() {
            each_call(program, machine, state, |_, _, target| self.reach(target));
        }
    }

    /// Where the original is free to be any class, it is the one that unprofiled callers get.
    fn put_originals_first(&mut self, calls: &CallGraph) {
        for function in (0..self.states.len()).filter(|&function| !calls.entered[function]) {
            let Some(fallback) = self.number_of(self.machine.fallback[function]) else {
                continue;
            };
            self.states[function].swap(0, fallback as usize);
            for number in [0, fallback] {
                let state = self.states[function][number as usize];
                self.number[self.classes.of_state[state as usize] as usize] = Some(number);
            }
        }
    }

    fn number_of(&self, state: StateId) -> Option<u32> {
        self.number[self.classes.of_state[state as usize] as usize]
    }

    fn function_plan(&self, function: FunctionId) -> FunctionPlan {
        let states = &self.states[function.index()];
        let editable = self.program.get(function).is_editable();
        let mut copies: Vec<_> = states
            .iter()
            .map(|&state| self.copy_plan(state, editable))
            .collect();
        copies[0].reason = CopyReason::Original;
        if copies.len() == 1 && copies[0].is_unedited() {
            return FunctionPlan::default();
        }
        let fallback = self.number_of(self.machine.fallback[function.index()]);
        FunctionPlan {
            fallback: fallback.unwrap_or(u32::from(!editable)),
            copies,
        }
    }

    fn copy_plan(&self, state: StateId, original_editable: bool) -> CopyPlan {
        let mut routes = Vec::new();
        each_call(self.program, self.machine, state, |key, callee, target| {
            if let Some(copy @ 1..) = self.number_of(target) {
                routes.push(Route {
                    call: key.call,
                    callee,
                    copy,
                });
            }
        });
        let allocations = self
            .machine
            .rows
            .row(state)
            .iter()
            .filter(|step| step.key.callee().is_none());
        let hints = allocations.map(|step| Hint {
            call: step.key.call,
            alloc_type: step.hint(),
        });
        let reason = match self.machine.reason[state as usize] {
            CopyReason::Original | CopyReason::OtherCallers if !original_editable => {
                CopyReason::OriginalNotEditable
            }
            CopyReason::Original => CopyReason::OtherCallers,
            reason => reason,
        };
        CopyPlan {
            routes,
            hints: hints.filter(|hint| hint.alloc_type.is_hint()).collect(),
            reason,
        }
    }
}

/// Visits, in order of key, the state's steps to other states and the direct calls it has none for.
pub(super) fn each_call(
    program: &Program,
    machine: &Machine,
    state: StateId,
    mut visit: impl FnMut(Key, FunctionId, StateId),
) {
    let mut visit = |step: Step| {
        step.key
            .callee()
            .map(|callee| visit(step.key, callee, step.target))
    };
    let mut steps = machine.rows.row(state).iter().copied().peekable();
    for (call, callee) in program.direct_calls(machine.function[state as usize]) {
        let key = Key::call(call, callee);
        while let Some(step) = steps.next_if(|step| step.key < key) {
            visit(step);
        }
        let implicit = Step {
            key,
            target: machine.fallback[callee.index()],
        };
        visit(steps.next_if(|step| step.key == key).unwrap_or(implicit));
    }
    steps.for_each(|step| _ = visit(step));
}
