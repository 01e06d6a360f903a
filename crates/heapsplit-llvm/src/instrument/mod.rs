//! Tying a module to `heapsplit-runtime`: to its recorder, or to its heaps with no hints.
//! `rewrite` passes hints to those heaps, with the help of some of the modules here.

mod accesses;
pub(crate) mod blocks;
mod edits;
mod frames;
mod glibc;
mod global_allocator;
mod jumps;
mod libraries;
pub(crate) mod reach;
mod sampling;
pub(crate) mod shims;
mod table;
mod underlying;

use std::io::{self, Write};

use edits::Edits;
use frames::Frames;
pub use global_allocator::GlobalAllocator;
use rustc_hash::FxHashSet;

use crate::text::{Kind, Span, bare, line_end};
use crate::{Allocators, Module, Settings, SourceLanguage};

const PROBES: &str = include_str!("probes.ll");

impl Module<'_> {
    /// Writes the module with the probes that `heapsplit-runtime`'s recorder needs, and with
    /// Rust's allocator shims sent to it.
    ///
    /// The module is a whole optimised executable for x86-64 Linux, as LLVM prints it. The probes
    /// are small functions, so run the `always-inline` pass afterwards, and no other.
    ///
    /// # Errors
    /// If writing fails, or if the module is already tied to a runtime.
    #[doc(hidden)]
    pub fn write_recording(&self, settings: &Settings, out: impl Write) -> io::Result<()> {
        let (mut edits, shims) = self.edits_for_runtime(settings)?;
        let allocators = &settings.allocators;
        let mut frames = Frames::new(self, allocators);
        let early = self.run_by_resolvers(|_, _| 0);
        for index in 0..self.functions.len() as u32 {
            if early.contains(&(index, 0)) || self.is_naked(index) || shims.contains(&index) {
                continue;
            }
            let blocks = blocks::read(self, index);
            accesses::add_probes(self, &blocks, &mut edits);
            frames
                .add_probes(index, &blocks, &mut edits)
                .map_err(io::Error::other)?;
            if allocators.library_calls {
                libraries::add_probes(self, &frames.reach, index, &blocks, &mut edits);
            }
        }
        edits.append(PROBES);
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
    pub fn write_unsplit(&self, settings: &Settings, out: impl Write) -> io::Result<()> {
        self.edits_for_runtime(settings)?.0.write(self.text, out)
    }

    /// [`write_recording`](Self::write_recording), with a guess at the language.
    #[doc(hidden)]
    pub fn instrument(&self, allocators: &Allocators, out: impl Write) -> io::Result<()> {
        self.write_recording(&self.guessed_settings().allocators(allocators.clone()), out)
    }

    /// [`write_unsplit`](Self::write_unsplit), with a guess at the language.
    #[doc(hidden)]
    pub fn write_baseline(&self, out: impl Write) -> io::Result<()> {
        self.write_unsplit(&self.guessed_settings(), out)
    }

    /// For the functions that take no [`Settings`]. It mistakes C that links some Rust for Rust.
    pub(crate) fn guessed_settings(&self) -> Settings {
        Settings::new().language(match self.has_shims() {
            true => SourceLanguage::Rust,
            false => SourceLanguage::C,
        })
    }

    /// Whether the shims go to the runtime. If not, the program reaches it through `malloc`.
    pub(crate) fn replaces_shims(&self, settings: &Settings) -> bool {
        settings.language == SourceLanguage::Rust
            && self
                .global_allocator()
                .is_some_and(|it| !it.keeps_running())
    }

    /// The edits that tie the module to a runtime with no hints, and the functions that they replace.
    fn edits_for_runtime(&self, settings: &Settings) -> io::Result<(Edits, Vec<u32>)> {
        self.check_has_no_runtime()?;
        let mut edits = Edits::default();
        let replaced = (self.replaces_shims(settings)).then(|| shims::redirect(self, &mut edits));
        Ok((edits, replaced.unwrap_or_default()))
    }

    pub(crate) fn check_has_no_runtime(&self) -> io::Result<()> {
        let is_ours = |name: &[u8]| {
            name == b"heapsplit_scope"
                || name.starts_with(b"heapsplit_record_")
                || name.starts_with(b"heapsplit_rust_")
        };
        if self.symbols.iter().any(|symbol| is_ours(symbol.name)) {
            let problem = "the module is already tied to heapsplit's runtime; pass the original";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        Ok(())
    }

    /// No instruction can be added to such a function.
    pub(crate) fn is_naked(&self, function: u32) -> bool {
        let mut attributes = self.attribute_tokens(self.functions[function as usize].attributes);
        attributes.any(|it| self.slice(it.span) == b"naked")
    }

    /// The resolvers of `ifunc`s and all that they call, as (function, copy). These run before the
    /// runtime has started. `copy_reached` says where the call in a position goes from a copy.
    pub(crate) fn run_by_resolvers(
        &self,
        copy_reached: impl Fn(usize, u32) -> u32,
    ) -> FxHashSet<(u32, u32)> {
        let head = self
            .functions
            .first()
            .map_or(0, |it| it.span.start as usize);
        let resolvers: Vec<_> = memchr::memmem::find_iter(&self.text[..head], b" ifunc ")
            .filter_map(|at| {
                let line = Span::new(at, line_end(self.text, at));
                let mut tokens = self.tokens(line);
                tokens.find(|it| it.kind == Kind::Global)
            })
            .map(|token| bare(self.slice(token.span)))
            .collect();
        let functions = 0..self.functions.len() as u32;
        let is_resolver = |&index: &u32| resolvers.contains(&self.symbol_of(index).name);
        let mut pending: Vec<_> = functions.filter(is_resolver).map(|it| (it, 0)).collect();
        let mut early = FxHashSet::default();
        while let Some((function, copy)) = pending.pop() {
            if early.insert((function, copy)) {
                let reached = |at| {
                    Some((
                        self.callee_function(&self.calls[at])?,
                        copy_reached(at, copy),
                    ))
                };
                pending.extend(
                    self.functions[function as usize]
                        .calls
                        .clone()
                        .filter_map(reached),
                );
            }
        }
        early
    }
}
