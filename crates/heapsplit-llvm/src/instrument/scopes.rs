//! Hints for C and C++: a thread-local *scope* that names the heap during a hinted call.
//!
//! The runtime's `malloc` reads it, so one mechanism serves `malloc`, `operator new` and whatever a
//! shared library allocates. It is 0 whenever the module's own code runs: it is cleared after the
//! call, wherever unwinding or `longjmp` lands, and for the length of a callback.

use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::{self, Block};
use super::edits::Edits;
use super::jumps::Jumps;
use super::reach::Reach;
use crate::module::Call;
use crate::{Allocators, Module};

const DECLARATION: &str = "@heapsplit_scope = external hidden thread_local(localexec) global i64\n";

pub(super) fn add(module: &Module<'_>, edits: &mut Edits) {
    // Nothing can follow a `musttail` call.
    let is_hinted = |call: &&Call| !call.must_tail && module.heap_of(call) != 0;
    let hinted: FxHashMap<_, _> = module
        .calls
        .iter()
        .filter(is_hinted)
        .map(|it| (it.start, it))
        .collect();
    if hinted.is_empty() {
        return;
    }
    let allocators = Allocators::new();
    let reach = Reach::new(module, &allocators);
    let jumps = Jumps::new(module);
    let may_call_back = hinted.values().any(|call| !reach.calls_allocator(call));
    for function in module.instrumentable() {
        // A program's own `operator new` passes its caller's scope on to `malloc`.
        if allocators.contains(module.symbol_of(function).name) {
            continue;
        }
        let blocks = blocks::read(module, function);
        let shielded = may_call_back && reach.is_callback(module, function);
        let restored = shielded && !jumps.any_in(module, function);
        if shielded {
            shield(&blocks, restored, edits);
        }
        surround_calls(module, function, &blocks, &hinted, edits);
        if restored {
            restore(&blocks, edits);
        }
    }
    edits.append(DECLARATION);
}

fn set(at: u32, heap: impl std::fmt::Display, edits: &mut Edits) {
    edits.precede(
        at,
        format_args!("store volatile i64 {heap}, ptr @heapsplit_scope"),
    );
}

/// Keeps a library's scope out of a function that it calls.
fn shield(blocks: &[Block<'_>], save: bool, edits: &mut Edits) {
    let Some(first) = blocks.first().and_then(|entry| entry.body().next()) else {
        return;
    };
    if save {
        edits.precede(
            first.start,
            format_args!("%heapsplit.outer = load volatile i64, ptr @heapsplit_scope"),
        );
    }
    set(first.start, 0, edits);
}

fn restore(blocks: &[Block<'_>], edits: &mut Edits) {
    let ends = blocks.iter().filter_map(|block| block.instructions.last());
    for exit in ends.filter(|it| matches!(it.opcode, b"ret" | b"resume")) {
        set(exit.start, "%heapsplit.outer", edits);
    }
}

fn surround_calls<'t>(
    module: &Module<'t>,
    function: u32,
    blocks: &[Block<'t>],
    hinted: &FxHashMap<u32, &Call>,
    edits: &mut Edits,
) {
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
            match hinted.get(&instruction.start) {
                Some(call) => set(instruction.start, module.heap_of(call), edits),
                None if clear => set(instruction.start, 0, edits),
                None => {}
            }
            clear = needs_clearing(instruction.start);
        }
    }
}
