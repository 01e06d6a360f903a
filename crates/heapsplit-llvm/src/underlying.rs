//! Standing in for the jemalloc or mimalloc that a Rust program's own global allocator calls.
//!
//! Each call goes to the `malloc` family instead. All or none are replaced, since a block must go
//! back to the allocator that it came from.

use std::io::{self, Write};

use crate::Module;
use crate::edits::Edits;

const ADAPTERS: &str = include_str!("underlying.ll");
/// What the adapters call: a name, a result and the parameters.
const LIBC: [(&str, &str, &str); 8] = [
    ("malloc", "ptr", "i64"),
    ("calloc", "ptr", "i64, i64"),
    ("realloc", "ptr", "ptr, i64"),
    ("aligned_alloc", "ptr", "i64, i64"),
    ("malloc_usable_size", "i64", "ptr"),
    ("free", "void", "ptr"),
    ("memset", "ptr", "ptr, i32, i64"),
    ("memcpy", "ptr", "ptr, ptr, i64"),
];
/// The starts of the names of their functions that never see a block.
const HARMLESS: &[&str] = &[
    "_rjem_mallctl",
    "_rjem_malloc_conf",
    "_rjem_malloc_message",
    "_rjem_malloc_stats_print",
    "mi_collect",
    "mi_option_",
    "mi_process_info",
    "mi_stats_",
    "mi_version",
];

/// The allocator that a symbol belongs to.
pub(crate) fn family_of(symbol: &[u8]) -> Option<&'static str> {
    match symbol {
        [b'm', b'i', b'_', ..] => Some("mimalloc"),
        _ if symbol.starts_with(b"_rjem_") || symbol.ends_with(b"allocx") => Some("jemalloc"),
        _ => None,
    }
}

fn replacement(symbol: &[u8]) -> Option<String> {
    let symbol = str::from_utf8(symbol).ok()?;
    let name = match symbol.strip_prefix("_rjem_").unwrap_or(symbol) {
        "mi_free" => "free",
        "mi_usable_size" => "malloc_usable_size",
        other => other,
    };
    let adapter = format!("@heapsplit.as.{name}");
    match LIBC.iter().any(|it| it.0 == name) {
        true => Some(format!("@{name}")),
        false => ADAPTERS.contains(&format!("{adapter}(")).then_some(adapter),
    }
}

/// Whether a program that uses this function of the allocator still works without it.
pub(crate) fn can_do_without(symbol: &str, address_taken: bool) -> bool {
    HARMLESS.iter().any(|it| symbol.starts_with(it))
        || (!address_taken && replacement(symbol.as_bytes()).is_some())
}

impl Module<'_> {
    /// Writes the module with `malloc` in place of the allocator that is
    /// [under](crate::linked::GlobalAllocator::Wrapper) its global one.
    ///
    /// # Errors
    /// If writing fails.
    #[doc(hidden)]
    pub fn write_without(&self, family: &str, out: impl Write) -> io::Result<()> {
        let mut edits = Edits::default();
        for call in self
            .calls
            .iter()
            .filter(|it| self.callee_function(it).is_none())
        {
            let name = self
                .callee_name(call)
                .filter(|it| family_of(it) == Some(family));
            if let Some(replacement) = name.and_then(replacement) {
                edits.replace(call.callee, format_args!("{replacement}"));
            }
        }
        edits.append(ADAPTERS);
        for (name, result, parameters) in LIBC.iter().filter(|it| !self.has_symbol(it.0)) {
            edits.append(&format!(
                "declare {result} @{name}({parameters}) nounwind\n"
            ));
        }
        edits.write(self.text, out)
    }
}
