//! Hints for C and C++: a thread-local *scope* that names the heap during a hinted call.
//!
//! The runtime's `malloc` reads it, so one mechanism serves `malloc`, `operator new` and whatever a
//! shared library allocates. It is 0 whenever the module's own code runs: it is cleared after the
//! call, wherever unwinding or `longjmp` lands, and for the length of a callback.
//!
//! A shared library is planned without its callers, who may know more. So there the scope goes back
//! to what the caller had set.

use heapsplit_decide::{Home, Version};
use rustc_hash::{FxHashMap, FxHashSet};

use super::planned::{Planned, call_index};
use super::template::push_number;
use crate::allocators::is_built_in;
use crate::instrument::blocks::{self, Block};
use crate::instrument::reach::Reach;
use crate::instrument::shims::Replacement;
use crate::linked::Surroundings;
use crate::module::Call;

/// An instruction that is added to a function.
#[derive(Clone, Copy)]
enum Step {
    /// Remembers the scope of the library that called the function.
    Save,
    Set(u8),
    Restore,
}

/// The steps of one version of a function, each with the start of the instruction that it
/// precedes. They are in the order in which they are written.
#[derive(Default)]
pub(super) struct Steps(Vec<(u32, Step)>);

impl Steps {
    pub fn positions(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|it| it.0)
    }

    /// Writes those that precede the instruction at `start`.
    pub fn write(&self, start: u32, out: &mut Vec<u8>) {
        let from = &self.0[self.0.partition_point(|it| it.0 < start)..];
        for &(_, step) in from.iter().take_while(|it| it.0 == start) {
            match step {
                Step::Save => out.extend(b"%heapsplit.outer = load volatile i64"),
                Step::Restore => out.extend(b"store volatile i64 %heapsplit.outer"),
                Step::Set(heap) => {
                    out.extend(b"store volatile i64 ");
                    push_number(out, heap);
                }
            }
            out.extend(b", ptr @heapsplit_scope\n  ");
        }
    }
}

/// What the steps of any one function depend on in the rest of the program.
pub(super) struct Scopes<'m> {
    planned: &'m Planned<'m>,
    reach: Reach<'m>,
    /// Whether some hinted call enters a library, which may then call the program.
    may_call_back: bool,
    /// The versions, as (function, copy), that run before there are thread-local variables.
    early: FxHashSet<(u32, u32)>,
}

impl<'m> Scopes<'m> {
    /// `None` if no call of the program is hinted in this way, so that no scope is needed. A host
    /// needs one anyway, to clear what a library's exception leaves set.
    pub fn new(planned: &'m Planned<'m>, surroundings: &'m Surroundings) -> Option<Self> {
        let (module, slice) = (planned.module, planned.slice);
        surroundings.tie.uses_malloc.then_some(())?;
        let copy_reached = |at: usize, copy: u32| {
            let version = (planned.versions(module.calls[at].function)).get(copy as usize);
            let redirect = version.and_then(|it| it.redirects_of(call_index(at)).first());
            let here = redirect.filter(|it| matches!(it.callee, Home::Here(_)));
            here.map_or(0, |it| it.copy)
        };
        let reach = Reach::new(module, surroundings);
        let mut scopes = Self {
            may_call_back: slice.program_hints_library_calls(),
            early: reach.run_by_resolvers(|it| planned.versions(it).len(), copy_reached),
            planned,
            reach,
        };
        let own: Vec<_> = (0..module.functions.len() as u32)
            .flat_map(|function| {
                planned
                    .versions(function)
                    .iter()
                    .map(move |it| (function, it))
            })
            .flat_map(|(function, version)| scopes.hinted_calls(function, version))
            .collect();
        scopes.may_call_back |= own.iter().any(|it| !scopes.reach.calls_allocator(it.0));
        let is_host = surroundings.tie.hosts_libraries;
        (is_host || slice.program_has_hints() || !own.is_empty()).then_some(scopes)
    }

    pub fn declaration(&self) -> &'static str {
        match self.reach.tie().is_library {
            true => "@heapsplit_scope = external thread_local global i64\n",
            false => "@heapsplit_scope = external dso_local thread_local(localexec) global i64\n",
        }
    }

    /// The calls of one version that name a heap, each with its number.
    fn hinted_calls(&self, function: u32, version: &Version) -> Vec<(&'m Call, u8)> {
        let (planned, module) = (self.planned, self.planned.module);
        let positions = module.functions[function as usize].calls.clone();
        let calls = positions.map(|at| (&module.calls[at], planned.heap(at, version)));
        let takes_argument =
            |call| self.reach.tie().replaces_shims && Replacement::for_call(module, call).is_some();
        // Nothing can follow a `musttail` call, so its scope could not be cleared.
        (calls.filter(|&(call, heap)| heap != 0 && !call.must_tail && !takes_argument(call)))
            .collect()
    }

    /// The steps of the function's original, and then of each copy.
    pub fn steps(&self, function: u32) -> Vec<Steps> {
        let (module, versions) = (self.planned.module, self.planned.versions(function));
        // A program's own `operator new` passes its caller's scope on to `malloc`.
        if is_built_in(module.symbol_of(function).name) || module.is_naked(function) {
            return Vec::new();
        }
        let blocks = blocks::read(module, function);
        let steps = |(version, copy): (&Version, u32)| {
            let mut steps = Vec::new();
            if self.early.contains(&(function, copy)) {
                return Steps(steps);
            }
            // No library can call a copy, since its address is never handed out.
            let is_shielded = copy == 0 && self.may_call_back && self.is_called_back(function);
            let is_restored = is_shielded && !self.reach.has_jumps(function);
            let hinted = self.hinted_calls(function, version);
            let inherits = self.reach.tie().is_library && !is_shielded && !hinted.is_empty();
            let opening = [
                (is_restored || inherits).then_some(Step::Save),
                is_shielded.then_some(Step::Set(0)),
            ];
            if let Some(first) = blocks.first().and_then(|entry| entry.body().next()) {
                steps.extend(opening.into_iter().flatten().map(|it| (first.start, it)));
            }
            let clearing = if inherits {
                Step::Restore
            } else {
                Step::Set(0)
            };
            self.surround_calls(function, (&hinted, clearing), &blocks, &mut steps);
            if is_restored {
                restore(&blocks, &mut steps);
            }
            // This sort keeps the order of the steps before one instruction.
            steps.sort_by_key(|it| it.0);
            Steps(steps)
        };
        versions.iter().zip(0..).map(steps).collect()
    }

    /// Whether a library's scope must be kept out of the function. What a shared library merely
    /// exports takes its caller's.
    fn is_called_back(&self, function: u32) -> bool {
        self.reach.is_callback(function)
            && (!self.reach.tie().is_library || self.reach.is_address_taken(function))
    }

    /// Sets the scope before each hinted call, and clears it wherever control can go on from one.
    fn surround_calls(
        &self,
        function: u32,
        (hinted, clearing): (&[(&Call, u8)], Step),
        blocks: &[Block<'m>],
        steps: &mut Vec<(u32, Step)>,
    ) {
        let module = self.planned.module;
        let hinted: FxHashMap<_, _> = hinted.iter().map(|it| (it.0.start, it.1)).collect();
        let calls = &module.calls[module.functions[function as usize].calls.clone()];
        let returns_twice = |call: &&Call| {
            let mut attributes = module.attribute_tokens(call.attributes);
            !call.must_tail && attributes.any(|it| module.slice(it.span) == b"returns_twice")
        };
        let landings: FxHashSet<_> = calls
            .iter()
            .filter(returns_twice)
            .map(|it| it.start)
            .collect();
        let needs_clearing = |start| hinted.contains_key(&start) || landings.contains(&start);
        let invokes = blocks.iter().filter_map(|block| block.instructions.last());
        let continuations: FxHashSet<_> = invokes
            .filter(|it| needs_clearing(it.start))
            .filter_map(|it| it.targets(module).next())
            .collect();
        for block in blocks {
            let mut clear = continuations.contains(block.label)
                || block
                    .instructions
                    .iter()
                    .any(|it| it.opcode == b"landingpad");
            for instruction in block.body() {
                let setting = hinted.get(&instruction.start).map(|&it| Step::Set(it));
                let step = setting.or(clear.then_some(clearing));
                steps.extend(step.map(|it| (instruction.start, it)));
                clear = needs_clearing(instruction.start);
            }
        }
    }
}

fn restore(blocks: &[Block<'_>], steps: &mut Vec<(u32, Step)>) {
    let ends = blocks.iter().filter_map(|block| block.instructions.last());
    let exits = ends.filter(|it| matches!(it.opcode, b"ret" | b"resume"));
    steps.extend(exits.map(|it| (it.start, Step::Restore)));
}
