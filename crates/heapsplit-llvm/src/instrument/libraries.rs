//! Probes that tell the recorder when a library runs, and so may be using its own blocks.

use super::blocks::Block;
use super::edits::Edits;
use super::reach::Reach;
use crate::Module;
use crate::module::{Linkage, Target};

const RETURN_ADDRESS: &str = "llvm.returnaddress";

pub(super) fn declare(module: &Module<'_>, edits: &mut Edits) {
    if !module.has_symbol(RETURN_ADDRESS) {
        edits.append(&format!("declare ptr @{RETURN_ADDRESS}(i32)\n"));
    }
}

pub(super) fn add_probes(
    module: &Module<'_>,
    reach: &Reach,
    function: u32,
    blocks: &[Block<'_>],
    edits: &mut Edits,
) {
    let calls = &module.calls[module.functions[function as usize].calls.clone()];
    for call in calls {
        let callee = String::from_utf8_lossy(module.slice(call.callee));
        let code = match call.target {
            Target::Pointer if callee.starts_with('%') => &callee,
            // Null is outside the executable, even where the library is linked into it.
            _ if reach.enters_library(module, call) => "null",
            _ => continue,
        };
        edits.precede(
            call.start,
            format_args!("call void @heapsplit.library(ptr {code})"),
        );
    }
    let symbol = module.symbol_of(function);
    // The probe splits the block, and allocas should stay in the first part.
    let first = blocks.first().and_then(|entry| entry.body().next());
    if let Some(first) = first.filter(|_| symbol.address_taken || symbol.linkage != Linkage::Local)
    {
        edits.precede(
            first.start,
            format_args!(
                "%heapsplit.caller = call ptr @{RETURN_ADDRESS}(i32 0)\n  \
             call void @heapsplit.library(ptr %heapsplit.caller)"
            ),
        );
    }
}
