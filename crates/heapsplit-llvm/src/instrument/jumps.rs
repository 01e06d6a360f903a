//! Tail calls that can go on without end, as an interpreter's or a state machine's do. Anything
//! added after one would make the stack grow without bound.

use crate::Module;
use crate::module::{Call, Target};

pub(crate) struct Jumps {
    /// For each function, whether its tail calls can lead to a cycle or through a pointer.
    endless: Vec<bool>,
}

fn may_be_tail(call: &Call) -> bool {
    call.must_tail || (call.marked_tail && call.may_return_next)
}

impl Jumps {
    /// Rules out the functions whose tail calls all end, until only the others are left.
    pub fn new(module: &Module<'_>) -> Self {
        let mut open = vec![0_u32; module.functions.len()];
        let mut callers = vec![Vec::new(); module.functions.len()];
        for call in module.calls.iter().filter(|it| may_be_tail(it)) {
            let callee = module.callee_function(call);
            if let Some(callee) = callee {
                callers[callee as usize].push(call.function as usize);
            }
            open[call.function as usize] +=
                u32::from(callee.is_some() || call.target == Target::Pointer);
        }
        let mut ending: Vec<_> = (0..open.len()).filter(|&it| open[it] == 0).collect();
        while let Some(function) = ending.pop() {
            for &caller in &callers[function] {
                open[caller] -= 1;
                ending.extend((open[caller] == 0).then_some(caller));
            }
        }
        Self {
            endless: open.into_iter().map(|it| it > 0).collect(),
        }
    }

    pub fn contains(&self, module: &Module<'_>, call: &Call) -> bool {
        let is_endless = |callee: u32| self.endless[callee as usize];
        call.must_tail
            || may_be_tail(call)
                && (call.target == Target::Pointer
                    || module.callee_function(call).is_some_and(is_endless))
    }

    pub fn any_in(&self, module: &Module<'_>, function: u32) -> bool {
        let calls = &module.calls[module.functions[function as usize].calls.clone()];
        calls.iter().any(|call| self.contains(module, call))
    }
}
