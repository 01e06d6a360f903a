//! Telling the sampler of a Rust program's blocks, which its own allocator goes on serving.
//!
//! Each call to a shim goes through a wrapper. A profile's stacks start just outside those.

use std::io::{self, Write};

use heapsplit_profile::RustShim;

use super::shims::Replacement;
use crate::Module;
use crate::edits::Edits;
use crate::linked::Surroundings;

const DECLARATIONS: &str = "
declare hidden ptr @heapsplit_sample_new(ptr, i64, i64, i1 zeroext) nounwind
declare hidden void @heapsplit_sample_free(ptr) nounwind
";

impl Module<'_> {
    /// Writes a module of a Rust program for `heapsplit-runtime`'s sampler.
    ///
    /// # Errors
    /// If writing fails, or if the module is already tied to a runtime.
    #[doc(hidden)]
    pub fn write_sampling(&self, surroundings: &Surroundings, out: impl Write) -> io::Result<()> {
        self.check_can_be_tied(surroundings)?;
        let mut edits = Edits::default();
        for call in &self.calls {
            let shim = self.callee_name(call).and_then(RustShim::named);
            // An allocator that falls back on another shim still hands out one block.
            if let (Some(shim), None) = (shim, Replacement::for_function(self, call.function)) {
                edits.replace(
                    call.callee,
                    format_args!("@heapsplit_sampled_{}", shim.name()),
                );
            }
        }
        let is_from_malloc = surroundings.tie.has_default_allocator;
        for symbol in &self.symbols {
            if let Some(shim) = RustShim::named(symbol.name) {
                let callee = String::from_utf8_lossy(self.slice(symbol.token));
                edits.append(&wrapper(shim, &callee, is_from_malloc));
            }
        }
        edits.append(DECLARATIONS);
        edits.write(self.text, out)
    }
}

fn wrapper(shim: RustShim, callee: &str, is_from_malloc: bool) -> String {
    let (name, (result, parameters)) = (shim.name(), Replacement(shim).signature());
    let forget = match shim {
        RustShim::Realloc | RustShim::Dealloc => "call void @heapsplit_sample_free(ptr %block)",
        _ => "",
    };
    let call = format!("call {result} {callee}({parameters})");
    // `notail` keeps the wrapper on the stack.
    let rest = match shim.allocates() {
        false => format!("{call}\n  ret void"),
        true => format!(
            "%new = {call}
  %kept = notail call ptr @heapsplit_sample_new(ptr %new, i64 %size, i64 %align, i1 zeroext {is_from_malloc})
  ret ptr %kept"
        ),
    };
    format!(
        "define internal {result} @heapsplit_sampled_{name}({parameters}) noinline nounwind uwtable {{\n  {forget}\n  {rest}\n}}\n"
    )
}
