//! A cloned program as a state machine: a function copy is a state, a call is a step to another
//! state, and an allocation is a step that outputs a hint.

use crate::{AllocType, CallId, Callee, CopyReason, FunctionId, Program};

pub(super) type StateId = u32;

/// What a step is taken on: an allocation call, or a call together with the function it reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub call: CallId,
    callee: u32,
}

impl Key {
    pub fn call(call: CallId, callee: FunctionId) -> Self {
        Self {
            call,
            callee: callee.0,
        }
    }

    pub fn allocation(call: CallId) -> Self {
        Self {
            call,
            callee: u32::MAX,
        }
    }

    /// `None` for an allocation.
    pub fn callee(self) -> Option<FunctionId> {
        (self.callee != u32::MAX).then_some(FunctionId(self.callee))
    }

    /// The key as one number, in the same order.
    pub fn bits(self) -> u64 {
        u64::from(self.call.0) << 32 | u64::from(self.callee)
    }

    pub fn from_bits(bits: u64) -> Self {
        Self {
            call: CallId((bits >> 32) as u32),
            callee: bits as u32,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub key: Key,
    /// A state. For an allocation it is a leaf in a trie, and the hint in a machine.
    pub target: u32,
}

impl Step {
    pub fn hinting(call: CallId, hint: AllocType) -> Self {
        Self {
            key: Key::allocation(call),
            target: hint as u32,
        }
    }

    pub fn hint(self) -> AllocType {
        AllocType::ALL[self.target as usize]
    }
}

/// The steps of each state, sorted by key and stored end to end.
pub(super) struct Rows {
    steps: Vec<Step>,
    starts: Vec<u32>,
}

impl Rows {
    pub fn new() -> Self {
        Self {
            steps: Vec::new(),
            starts: vec![0],
        }
    }

    pub fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub fn end_row(&mut self) {
        self.starts.push(self.steps.len() as u32);
    }

    pub fn row(&self, state: StateId) -> &[Step] {
        &self.steps[self.starts[state as usize] as usize..self.starts[state as usize + 1] as usize]
    }

    pub fn all_steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn all_steps_mut(&mut self) -> &mut [Step] {
        &mut self.steps
    }

    pub fn find(&self, state: StateId, key: Key) -> Option<u32> {
        let row = self.row(state);
        row.binary_search_by_key(&key, |step| step.key)
            .ok()
            .map(|index| row[index].target)
    }
}

/// A correct machine that may still hold equal and unreachable states.
pub(super) struct Machine {
    pub function: Vec<FunctionId>,
    pub reason: Vec<CopyReason>,
    pub rows: Rows,
    /// For each function, the state that a direct call with no step goes to.
    pub fallback: Vec<StateId>,
    /// For each function, the state that unknown callers and unpromoted calls reach.
    pub original: Vec<StateId>,
}

impl Machine {
    /// Adds a state whose steps are those pushed to `rows` since the last one.
    pub fn end_state(&mut self, function: FunctionId, reason: CopyReason) -> StateId {
        self.rows.end_row();
        self.function.push(function);
        self.reason.push(reason);
        self.function.len() as StateId - 1
    }

    /// Gives each function that cannot be edited an original that does just what its text says.
    pub fn add_unedited_originals(&mut self, program: &Program) {
        let fixed = || {
            program
                .functions()
                .filter(|(_, function)| !function.is_editable())
        };
        for ((function, _), state) in fixed().zip(self.function.len() as StateId..) {
            self.original[function.index()] = state;
        }
        for (id, function) in fixed() {
            for (call, callee) in program.direct_calls(id) {
                let target = self.original[callee.index()];
                self.rows.push(Step {
                    key: Key::call(call, callee),
                    target,
                });
            }
            let state = self.end_state(id, CopyReason::Original);
            if !function.is_copyable() {
                self.fallback[id.index()] = state;
            }
        }
    }

    /// Where a call goes from a state that has no step for it.
    pub fn implicit_target(&self, program: &Program, call: CallId, callee: FunctionId) -> StateId {
        match program.callee(call) {
            Callee::Direct(_) => self.fallback[callee.index()],
            _ => self.original[callee.index()],
        }
    }
}
