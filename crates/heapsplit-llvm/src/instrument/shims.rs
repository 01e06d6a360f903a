//! Sending Rust's allocator shims to the runtime, in place of the global allocator.
//!
//! A direct call goes to the runtime's function for that shim, with the heap as one more argument.
//! The shim itself gets a new body, for any other use.

use heapsplit_profile::RustShim;

use crate::Module;
use crate::edits::Edits;
use crate::module::Call;

/// What a module needs once its shims are replaced.
pub(crate) const DECLARATIONS: &str = include_str!("shims.ll");

/// The runtime's function for a shim.
#[derive(Clone, Copy)]
pub(crate) struct Replacement(pub RustShim);

impl Replacement {
    /// The one that a call goes to. A `musttail` call cannot gain an argument, so it has none.
    pub fn for_call(module: &Module<'_>, call: &Call) -> Option<Self> {
        let name = module.callee_name(call).filter(|_| !call.must_tail)?;
        RustShim::named(name).map(Self)
    }

    /// The one for a function that is a shim.
    pub fn for_function(module: &Module<'_>, function: u32) -> Option<Self> {
        RustShim::named(module.symbol_of(function).name).map(Self)
    }

    /// The shim's result and parameters.
    pub fn signature(self) -> (&'static str, &'static str) {
        match self.0 {
            RustShim::Alloc | RustShim::AllocZeroed => ("ptr", "i64 %size, i64 %align"),
            RustShim::Realloc => ("ptr", "ptr %block, i64 %old, i64 %align, i64 %size"),
            RustShim::Dealloc => ("void", "ptr %block, i64 %size, i64 %align"),
        }
    }

    pub fn symbol(self) -> &'static str {
        match self.0 {
            RustShim::Alloc => "@heapsplit.alloc",
            RustShim::AllocZeroed => "@heapsplit_rust_alloc_zeroed",
            RustShim::Realloc => "@heapsplit_rust_realloc",
            RustShim::Dealloc => "@heapsplit.dealloc",
        }
    }

    /// What follows the shim's own arguments.
    pub fn heap_argument(self, heap: impl std::fmt::Display) -> String {
        match self.0.allocates() {
            true => format!(", i64 {heap}"),
            false => String::new(),
        }
    }

    /// The shim's new definition, under the symbol `name`.
    pub fn shim_definition(self, name: &[u8]) -> String {
        let (name, (result, parameters)) = (String::from_utf8_lossy(name), self.signature());
        let (callee, heap) = (self.symbol(), self.heap_argument(0));
        let call = format!("call {result} {callee}({parameters}{heap})");
        let body = match self.0.allocates() {
            true => format!("%new = {call}\n  ret ptr %new"),
            false => format!("{call}\n  ret void"),
        };
        format!("define hidden {result} {name}({parameters}) nounwind uwtable {{\n  {body}\n}}\n")
    }
}

/// Sends every shim to the runtime with no hint, and returns the functions that were replaced.
pub(super) fn redirect(module: &Module<'_>, edits: &mut Edits) -> Vec<u32> {
    let mut replaced = Vec::new();
    for (function, index) in module.functions.iter().zip(0..) {
        if let Some(replacement) = Replacement::for_function(module, index) {
            let name = module.slice(module.symbol_of(index).token);
            edits.replace(
                function.span,
                format_args!("{}", replacement.shim_definition(name)),
            );
            replaced.push(index);
        }
    }
    for call in &module.calls {
        if let Some(replacement) = Replacement::for_call(module, call) {
            edits.replace(call.callee, format_args!("{}", replacement.symbol()));
            edits.insert(
                call.arguments.end,
                format_args!("{}", replacement.heap_argument(0)),
            );
        }
    }
    edits.append(DECLARATIONS);
    replaced
}
