//! Probes that keep the recorder's stack of call sites, and let it write before the process ends.

use super::blocks::Block;
use super::edits::Edits;
use super::reach::{Reach, dispatches};
use super::table::SiteTable;
use crate::Module;

/// These skip the destructors, from which the recorder otherwise writes.
const ENDINGS: &[&str] = &[
    "_exit",
    "_Exit",
    "quick_exit",
    "abort",
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execvp",
    "execvpe",
    "fexecve",
];

pub(super) fn add_probes(
    module: &Module<'_>,
    function: u32,
    blocks: &[Block<'_>],
    reach: &Reach,
    table: &mut SiteTable<'_>,
    edits: &mut Edits,
) {
    let calls = &module.calls[module.functions[function as usize].calls.clone()];
    let Some(entry) = blocks.first() else { return };
    if !calls.iter().any(|call| reach.may_allocate(module, call)) {
        return;
    }
    // As late as possible: the probe splits the block, and allocas should stay in the first part.
    let first_call = entry.body().find(|it| it.start == calls[0].start);
    if let Some(first) = first_call.or(entry.instructions.last()) {
        edits.precede(
            first.start,
            format_args!("%heapsplit.slot = call ptr @heapsplit.enter()"),
        );
    }
    let leave = format_args!("call void @heapsplit.leave(ptr %heapsplit.slot)");
    for call in calls {
        let name = module.callee_name(call).unwrap_or_default();
        if ENDINGS.iter().any(|it| it.as_bytes() == name) && module.callee_function(call).is_none()
        {
            edits.precede(
                call.start,
                format_args!("call void @heapsplit_record_finish()"),
            );
        }
        if call.must_tail {
            edits.precede(call.start, leave);
        } else if reach.may_allocate(module, call) {
            let site = table.site(call);
            edits.precede(
                call.start,
                format_args!("call void @heapsplit.call(ptr %heapsplit.slot, i64 {site})"),
            );
        }
    }
    // The module's own callers set the stack before each call, so only outside ones need this.
    if reach.is_callback(module, function) {
        let dispatches = dispatches(module, function);
        for block in blocks {
            let mut last = block.instructions.iter().rev();
            let Some(exit) = last.next() else { continue };
            let after_call = last.next().is_some_and(|it| it.is_call());
            if exit.opcode == b"resume" || (exit.opcode == b"ret" && !(dispatches && after_call)) {
                edits.precede(exit.start, leave);
            }
        }
    }
}
