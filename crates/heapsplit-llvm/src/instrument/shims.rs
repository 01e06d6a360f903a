//! Sending Rust's four allocator shims to the runtime, in place of the global allocator.

use super::edits::Edits;
use crate::Module;
use crate::module::{Call, Definition};

struct Shim {
    /// rustc puts a prefix that holds a hash before it.
    suffix: &'static str,
    result: &'static str,
    parameters: &'static str,
}

const ALLOCATE: &str = "i64 %size, i64 %align";
const SHIMS: [Shim; 4] = [
    Shim {
        suffix: "__rust_alloc",
        result: "ptr",
        parameters: ALLOCATE,
    },
    Shim {
        suffix: "__rust_alloc_zeroed",
        result: "ptr",
        parameters: ALLOCATE,
    },
    Shim {
        suffix: "__rust_realloc",
        result: "ptr",
        parameters: "ptr %block, i64 %old, i64 %align, i64 %size",
    },
    Shim {
        suffix: "__rust_dealloc",
        result: "void",
        parameters: "ptr %block, i64 %size, i64 %align",
    },
];

impl Shim {
    fn named(name: &[u8]) -> Option<&'static Self> {
        SHIMS
            .iter()
            .find(|shim| name.ends_with(shim.suffix.as_bytes()))
    }

    fn replacement(&self) -> String {
        format!("@heapsplit{}", &self.suffix[1..])
    }

    /// What follows the shim's own arguments.
    fn extra(&self, heap: u8) -> String {
        if self.result == "void" {
            String::new()
        } else {
            format!(", i64 {heap}")
        }
    }

    fn definition(&self, name: &str) -> String {
        let Self {
            result, parameters, ..
        } = self;
        let call = format!(
            "call {result} {}({parameters}{})",
            self.replacement(),
            self.extra(0)
        );
        let body = match *result {
            "void" => format!("{call}\n  ret void"),
            _ => format!("%new = {call}\n  ret ptr %new"),
        };
        format!("define hidden {result} {name}({parameters}) nounwind uwtable {{\n  {body}\n}}\n")
    }
}

pub(super) fn is_shim(name: &[u8]) -> bool {
    Shim::named(name).is_some()
}

/// Redirects the direct calls, each with its heap, and gives the shims new bodies for any other
/// use. Returns the functions that were replaced.
pub(super) fn redirect(
    module: &Module<'_>,
    edits: &mut Edits,
    heap_of: impl Fn(&Call) -> u8,
) -> Vec<u32> {
    let shims = module
        .symbols
        .iter()
        .filter_map(|it| Some((it, Shim::named(it.name)?)));
    let mut replaced = Vec::new();
    for (symbol, shim) in shims.clone() {
        if let Definition::Function(function) = symbol.definition {
            let name = String::from_utf8_lossy(module.slice(symbol.token));
            edits.replace(
                module.functions[function as usize].span,
                format_args!("{}", shim.definition(&name)),
            );
            replaced.push(function);
        }
    }
    // A `musttail` call cannot gain an argument.
    for call in module.calls.iter().filter(|call| !call.must_tail) {
        if let Some(shim) = module.callee_name(call).and_then(Shim::named) {
            edits.replace(call.callee, format_args!("{}", shim.replacement()));
            edits.insert(
                call.arguments.end,
                format_args!("{}", shim.extra(heap_of(call))),
            );
        }
    }
    for shim in SHIMS.iter().filter(|_| shims.clone().next().is_some()) {
        let Shim {
            result, parameters, ..
        } = shim;
        let heap = if *result == "void" { "" } else { ", i64 %heap" };
        edits.append(&format!(
            "declare hidden {result} {}({parameters}{heap}) nounwind\n",
            shim.replacement()
        ));
    }
    replaced
}
