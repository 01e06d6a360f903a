//! Which calls can lead to an allocation. The others need no probes and no care for scopes.

use rustc_hash::FxHashSet;

use crate::Module;
use crate::known::Role;
use crate::linked::{Facts, Surroundings, Tie};
use crate::module::{Call, Target};

/// A module in its surroundings.
#[derive(Clone, Copy)]
pub(crate) struct Reach<'m> {
    module: &'m Module<'m>,
    surroundings: &'m Surroundings,
}

impl<'m> Reach<'m> {
    pub fn new(module: &'m Module<'m>, surroundings: &'m Surroundings) -> Self {
        Self {
            module,
            surroundings,
        }
    }

    pub fn tie(self) -> Tie {
        self.surroundings.tie
    }

    fn callee(self, call: &Call) -> Option<Facts> {
        match call.target {
            Target::Symbol(symbol) => Some(self.surroundings.symbols[symbol as usize]),
            _ => None,
        }
    }

    fn function(self, function: u32) -> Facts {
        self.surroundings.symbols[self.module.functions[function as usize].symbol as usize]
    }

    /// Whether no module of the program defines the function with this name.
    pub fn is_outside(self, name: &[u8]) -> bool {
        let symbol = self.module.symbol_ids.get(name);
        symbol.is_some_and(|&it| !self.surroundings.symbols[it as usize].is_in_program)
    }

    pub fn calls_allocator(self, call: &Call) -> bool {
        self.callee(call)
            .is_some_and(|it| it.role == Role::Allocator)
    }

    pub fn may_allocate(self, call: &Call) -> bool {
        self.callee(call).is_none_or(Facts::may_allocate)
    }

    /// Whether the call enters a library that may keep blocks, and use them unseen.
    pub fn enters_library(self, call: &Call) -> bool {
        (self.callee(call)).is_some_and(|it| !it.is_in_program && it.role == Role::Unknown)
    }

    /// Whether outside code can call the function, and it may then allocate.
    pub fn is_callback(self, function: u32) -> bool {
        let facts = self.function(function);
        facts.body_may_allocate && (facts.address_taken || facts.is_visible)
    }

    pub fn is_address_taken(self, function: u32) -> bool {
        self.function(function).address_taken
    }

    /// Whether it is one of a chain of tail calls that can go on without end. Anything added after
    /// it would make the stack grow without bound.
    pub fn is_jump(self, call: &Call) -> bool {
        let is_endless =
            call.target == Target::Pointer || self.callee(call).is_some_and(|it| it.is_endless);
        call.must_tail || (call.may_be_tail() && is_endless)
    }

    pub fn has_jumps(self, function: u32) -> bool {
        let calls = self.module.functions[function as usize].calls.clone();
        self.module.calls[calls].iter().any(|it| self.is_jump(it))
    }

    /// The resolvers of `ifunc`s and all that they call, as (function, copy). These run before the
    /// runtime has started. `versions` counts a function's, and `copy_reached` says where the call
    /// in a position goes from a copy.
    pub fn run_by_resolvers(
        self,
        versions: impl Fn(u32) -> usize,
        copy_reached: impl Fn(usize, u32) -> u32,
    ) -> FxHashSet<(u32, u32)> {
        let module = self.module;
        let starts = (0..module.symbols.len() as u32)
            .filter(|&it| self.surroundings.symbols[it as usize].starts_early)
            .filter_map(|it| module.function_behind(it));
        let mut pending: Vec<_> = starts
            .flat_map(|function| (0..versions(function) as u32).map(move |it| (function, it)))
            .collect();
        let mut early = FxHashSet::default();
        while let Some((function, copy)) = pending.pop() {
            if early.insert((function, copy)) {
                let reached = |at| {
                    Some((
                        module.callee_function(&module.calls[at])?,
                        copy_reached(at, copy),
                    ))
                };
                let calls = module.functions[function as usize].calls.clone();
                pending.extend(calls.filter_map(reached));
            }
        }
        early
    }
}
