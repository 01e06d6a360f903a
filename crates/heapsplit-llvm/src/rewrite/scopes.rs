//! Hints for C and C++: a thread-local *scope* that names the heap during a hinted call.
//!
//! The runtime's `malloc` reads it, so one mechanism serves `malloc`, `operator new` and whatever a
//! shared library allocates. It is 0 whenever the module's own code runs: it is cleared after the
//! call, wherever unwinding or `longjmp` lands, and for the length of a callback.

use heapsplit_graph::CopyPlan;
use rustc_hash::{FxHashMap, FxHashSet};

use super::planned::Planned;
use super::template::push_number;
use crate::Allocators;
use crate::allocators::is_built_in;
use crate::instrument::blocks::{self, Block};
use crate::instrument::reach::Reach;
use crate::module::Call;

pub(super) const DECLARATION: &str =
    "@heapsplit_scope = external hidden thread_local(localexec) global i64\n";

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

/// What the steps of any one function depend on in the rest of the module.
pub(super) struct Scopes<'m> {
    planned: Planned<'m>,
    reach: Reach,
    /// Whether some hinted call enters a library, which may then call the module.
    may_call_back: bool,
    /// The versions, as (function, copy), that run before there are thread-local variables.
    early: FxHashSet<(u32, u32)>,
}

impl<'m> Scopes<'m> {
    /// `None` if no call is hinted, so that no scope is needed.
    pub fn new(planned: Planned<'m>) -> Option<Self> {
        let module = planned.module;
        let mut hinted = (0..module.functions.len() as u32)
            .flat_map(|function| {
                planned
                    .versions(function)
                    .iter()
                    .map(move |it| (function, it))
            })
            .flat_map(|(function, version)| hinted_calls(planned, function, version))
            .peekable();
        hinted.peek()?;
        let reach = Reach::new(module, &Allocators::new());
        let copy_reached = |at: usize, copy: u32| {
            let version = planned
                .versions(module.calls[at].function)
                .get(copy as usize);
            let route = version.and_then(|it| planned.routes(at, it).first());
            route.map_or(0, |it| it.copy)
        };
        Some(Self {
            may_call_back: hinted.any(|(call, _)| !reach.calls_allocator(call)),
            early: module.run_by_resolvers(copy_reached),
            planned,
            reach,
        })
    }

    /// The steps of the function's original, and then of each copy.
    pub fn steps(&self, function: u32) -> Vec<Steps> {
        let (module, versions) = (self.planned.module, self.planned.versions(function));
        // A program's own `operator new` passes its caller's scope on to `malloc`.
        if is_built_in(module.symbol_of(function).name) || module.is_naked(function) {
            return Vec::new();
        }
        let blocks = blocks::read(module, function);
        let steps = |(version, copy): (&CopyPlan, u32)| {
            let mut steps = Vec::new();
            if self.early.contains(&(function, copy)) {
                return Steps(steps);
            }
            // No library can call a copy, since its address is never handed out.
            let is_shielded =
                copy == 0 && self.may_call_back && self.reach.is_callback(module, function);
            let is_restored = is_shielded && !self.reach.jumps.any_in(module, function);
            if is_shielded {
                shield(&blocks, is_restored, &mut steps);
            }
            self.surround_calls(function, version, &blocks, &mut steps);
            if is_restored {
                restore(&blocks, &mut steps);
            }
            // This sort keeps the order of the steps before one instruction.
            steps.sort_by_key(|it| it.0);
            Steps(steps)
        };
        versions.iter().zip(0..).map(steps).collect()
    }

    /// Sets the scope before each hinted call, and clears it wherever control can go on from one.
    fn surround_calls(
        &self,
        function: u32,
        version: &CopyPlan,
        blocks: &[Block<'m>],
        steps: &mut Vec<(u32, Step)>,
    ) {
        let module = self.planned.module;
        let hinted = hinted_calls(self.planned, function, version);
        let hinted: FxHashMap<_, _> = hinted.map(|(call, heap)| (call.start, heap)).collect();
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
                let heap = hinted
                    .get(&instruction.start)
                    .copied()
                    .or(clear.then_some(0));
                steps.extend(heap.map(|it| (instruction.start, Step::Set(it))));
                clear = needs_clearing(instruction.start);
            }
        }
    }
}

/// The calls of one version that name a heap, each with its number.
fn hinted_calls<'m>(
    planned: Planned<'m>,
    function: u32,
    version: &CopyPlan,
) -> impl Iterator<Item = (&'m Call, u8)> {
    let positions = planned.module.functions[function as usize].calls.clone();
    let calls = positions.map(move |at| (&planned.module.calls[at], planned.heap(at, version)));
    // Nothing can follow a `musttail` call, so its scope could not be cleared.
    calls.filter(|&(call, heap)| heap != 0 && !call.must_tail)
}

/// Keeps a library's scope out of a function that it calls.
fn shield(blocks: &[Block<'_>], save: bool, steps: &mut Vec<(u32, Step)>) {
    if let Some(first) = blocks.first().and_then(|entry| entry.body().next()) {
        steps.extend(save.then_some((first.start, Step::Save)));
        steps.push((first.start, Step::Set(0)));
    }
}

fn restore(blocks: &[Block<'_>], steps: &mut Vec<(u32, Step)>) {
    let ends = blocks.iter().filter_map(|block| block.instructions.last());
    let exits = ends.filter(|it| matches!(it.opcode, b"ret" | b"resume"));
    steps.extend(exits.map(|it| (it.start, Step::Restore)));
}
