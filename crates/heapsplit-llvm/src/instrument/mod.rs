//! Tying a module to `heapsplit-runtime`: to its recorder, or to its heaps with no hints.
//! `rewrite` passes hints to those heaps, with the help of some of the modules here.

mod accesses;
pub(crate) mod blocks;
mod frames;
mod libraries;
pub(crate) mod reach;
mod sampling;
pub(crate) mod shims;
mod table;

use std::io::{self, Write};

use frames::Frames;
use reach::Reach;

use crate::edits::Edits;
use crate::linked::Surroundings;
use crate::{Allocators, Module};

const PROBES: &str = include_str!("probes.ll");
const IN_EXECUTABLE: &str = include_str!("in_executable.ll");
const IN_LIBRARY: &str = include_str!("in_library.ll");

impl Module<'_> {
    /// Writes the module with the probes that `heapsplit-runtime`'s recorder needs, and with
    /// Rust's allocator shims sent to it.
    ///
    /// The module is optimised for x86-64 Linux, as LLVM prints it. The probes are small functions,
    /// so run the `always-inline` pass afterwards, and no other.
    ///
    /// # Errors
    /// If writing fails, or if the module is already tied to a runtime.
    #[doc(hidden)]
    pub fn write_recording(&self, surroundings: &Surroundings, out: impl Write) -> io::Result<()> {
        let (mut edits, shims) = self.edits_for_runtime(surroundings)?;
        let reach = Reach::new(self, surroundings);
        let mut frames = Frames::new(self, surroundings);
        let early = reach.run_by_resolvers(|_| 1, |_, _| 0);
        for index in 0..self.functions.len() as u32 {
            if early.contains(&(index, 0)) || self.is_naked(index) || shims.contains(&index) {
                continue;
            }
            let blocks = blocks::read(self, index);
            accesses::add_probes(self, reach, &blocks, &mut edits);
            frames
                .add_probes(index, &blocks, &mut edits)
                .map_err(io::Error::other)?;
            if surroundings.tie.probes_libraries {
                libraries::add_probes(self, reach, index, &blocks, &mut edits);
            }
        }
        if surroundings.tie.is_library {
            // The loader finds the runtime's symbols, in the host or else among the stand-ins.
            edits.append(&PROBES.replace("dso_local ", "").replace("(localexec)", ""));
            edits.append(IN_LIBRARY);
        } else {
            edits.append(PROBES);
            edits.append(IN_EXECUTABLE);
        }
        libraries::declare(self, &mut edits);
        edits.append(&frames.table.finish());
        edits.write(self.text, out)
    }

    /// Writes the module for `heapsplit-runtime`'s heaps with no hints: the baseline against
    /// which to measure [`Delivery::Runtime`](crate::Delivery::Runtime).
    ///
    /// # Errors
    /// If writing fails, or if the module is already tied to a runtime.
    #[doc(hidden)]
    pub fn write_unsplit(&self, surroundings: &Surroundings, out: impl Write) -> io::Result<()> {
        self.edits_for_runtime(surroundings)?
            .0
            .write(self.text, out)
    }

    /// [`write_recording`](Self::write_recording), for a module that is a whole executable.
    #[doc(hidden)]
    pub fn instrument(&self, allocators: &Allocators, out: impl Write) -> io::Result<()> {
        self.write_recording(&Surroundings::of_whole(self, allocators), out)
    }

    /// [`write_unsplit`](Self::write_unsplit), for a module that is a whole executable.
    #[doc(hidden)]
    pub fn write_baseline(&self, out: impl Write) -> io::Result<()> {
        self.write_unsplit(&Surroundings::of_whole(self, &Allocators::new()), out)
    }

    /// The edits that tie the module to a runtime with no hints, and the functions that they replace.
    fn edits_for_runtime(&self, surroundings: &Surroundings) -> io::Result<(Edits, Vec<u32>)> {
        self.check_can_be_tied(surroundings)?;
        let mut edits = Edits::default();
        let replaced = (surroundings.tie.replaces_shims).then(|| shims::redirect(self, &mut edits));
        Ok((edits, replaced.unwrap_or_default()))
    }

    pub(crate) fn check_can_be_tied(&self, surroundings: &Surroundings) -> io::Result<()> {
        let is_ours = |name: &[u8]| {
            name == b"heapsplit_scope"
                || name.starts_with(b"heapsplit_record_")
                || name.starts_with(b"heapsplit_rust_")
        };
        let problem = if self.symbols.iter().any(|symbol| is_ours(symbol.name)) {
            "the module is already tied to heapsplit's runtime; pass the original"
        } else if surroundings.symbols.len() != self.symbols.len() {
            "the surroundings are those of another module"
        } else {
            return Ok(());
        };
        Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
    }

    /// No instruction can be added to such a function.
    pub(crate) fn is_naked(&self, function: u32) -> bool {
        let mut attributes = self.attribute_tokens(self.functions[function as usize].attributes);
        attributes.any(|it| self.slice(it.span) == b"naked")
    }
}
