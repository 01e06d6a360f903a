//! Probes for blocks that reach a library in ways that only show at run time: as an argument of a
//! call through a pointer, or as the result of a callback. `accesses` sees to direct calls.

use super::blocks::Block;
use super::reach::Reach;
use crate::Module;
use crate::edits::Edits;
use crate::module::{Call, Target};
use crate::text::Kind;

const RETURN_ADDRESS: &str = "llvm.returnaddress";

pub(super) fn declare(module: &Module<'_>, edits: &mut Edits) {
    if !module.has_symbol(RETURN_ADDRESS) {
        edits.append(&format!("declare ptr @{RETURN_ADDRESS}(i32)\n"));
    }
}

pub(super) fn add_probes(
    module: &Module<'_>,
    reach: Reach<'_>,
    function: u32,
    blocks: &[Block<'_>],
    edits: &mut Edits,
) {
    let calls = &module.calls[module.functions[function as usize].calls.clone()];
    for call in calls.iter().filter(|it| it.target == Target::Pointer) {
        watch_arguments(module, call, edits);
    }
    // Nothing may come between a call of an endless chain and its return.
    if reach.is_callback(function) && !reach.has_jumps(function) {
        watch_results(module, blocks, edits);
    }
}

fn watch_arguments(module: &Module<'_>, call: &Call, edits: &mut Edits) {
    let callee = String::from_utf8_lossy(module.slice(call.callee));
    let tokens: Vec<_> = module.tokens(call.arguments).collect();
    for argument in tokens.split(|it| it.depth == 0 && it.kind == Kind::Mark(b',')) {
        let words: Vec<_> = argument.iter().map(|it| module.slice(it.span)).collect();
        if let Some(pointer) = local_pointer(&words).filter(|_| callee.starts_with('%')) {
            edits.precede(
                call.start,
                format_args!("call void @heapsplit.hand(ptr {callee}, ptr {pointer})"),
            );
        }
    }
}

/// A library that allocates through the program's own functions gets its blocks this way.
fn watch_results(module: &Module<'_>, blocks: &[Block<'_>], edits: &mut Edits) {
    let ends = blocks.iter().filter_map(|block| block.instructions.last());
    for exit in ends.filter(|it| it.opcode == b"ret") {
        let tokens = module.tokens(exit.operands).take(2);
        let words: Vec<_> = tokens.map(|it| module.slice(it.span)).collect();
        if let Some(result) = local_pointer(&words) {
            let caller = format!("%heapsplit.caller.{}", exit.start);
            edits.precede(
                exit.start,
                format_args!(
                    "{caller} = call ptr @{RETURN_ADDRESS}(i32 0)\n  \
                     call void @heapsplit.hand(ptr {caller}, ptr {result})"
                ),
            );
        }
    }
}

/// The name in a typed value such as `ptr noundef %name`, if that can point into the heap.
fn local_pointer(words: &[&[u8]]) -> Option<String> {
    let is_special = |word: &&[u8]| matches!(*word, b"addrspace" | b"swifterror");
    match words {
        [b"ptr", .., name @ [b'%', ..]] if !words.iter().any(is_special) => {
            Some(String::from_utf8_lossy(name).into_owned())
        }
        _ => None,
    }
}
