//! Tying a module to `heapsplit-runtime`: to its recorder, or to its split heaps.

mod accesses;
mod blocks;
mod edits;
mod frames;
mod glibc;
mod global_allocator;
mod jumps;
mod libraries;
mod reach;
mod scopes;
mod shims;
mod table;
mod underlying;

use std::io::{self, Write};

use edits::Edits;
use frames::Frames;
pub use global_allocator::GlobalAllocator;
use heapsplit_heaps::Heap;

use crate::allocators::hint_from_word;
use crate::module::Call;
use crate::text::{Kind, Span, bare, line_end};
use crate::{Allocators, Module};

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
    pub fn instrument(&self, allocators: &Allocators, out: impl Write) -> io::Result<()> {
        let mut edits = self.edits_for_runtime()?;
        let shims = self
            .replace_rust_allocator(&mut edits, |_| 0)
            .unwrap_or_default();
        let mut frames = Frames::new(self, allocators);
        for index in self.instrumentable().filter(|it| !shims.contains(it)) {
            let blocks = blocks::read(self, index);
            accesses::add_probes(self, &blocks, &mut edits);
            frames.add_probes(index, &blocks, &mut edits);
            if allocators.library_calls {
                libraries::add_probes(self, &frames.reach, index, &blocks, &mut edits);
            }
        }
        edits.append(PROBES);
        libraries::declare(self, &mut edits);
        edits.append(&frames.table.finish()?);
        edits.write(self.text, out)
    }

    /// Writes the module for `heapsplit-runtime`'s heaps with no hints: the baseline against
    /// which to measure [`Delivery::Runtime`](crate::Delivery::Runtime).
    ///
    /// # Errors
    /// If writing fails, or if the module is already tied to a runtime.
    #[doc(hidden)]
    pub fn write_baseline(&self, out: impl Write) -> io::Result<()> {
        let mut edits = self.edits_for_runtime()?;
        self.replace_rust_allocator(&mut edits, |_| 0);
        edits.write(self.text, out)
    }

    /// Turns the calls' `"memprof"` attributes into hints for the runtime's heaps.
    pub(crate) fn write_for_heaps(&self, out: impl Write) -> io::Result<()> {
        let mut edits = self.edits_for_runtime()?;
        let replaced = self.replace_rust_allocator(&mut edits, |call| self.heap_of(call));
        if replaced.is_none() {
            scopes::add(self, &mut edits);
        }
        edits.write(self.text, out)
    }

    /// Sends Rust's allocator shims to the runtime, and returns the functions that were replaced.
    /// `None` if the program reaches the runtime through `malloc` instead.
    fn replace_rust_allocator(
        &self,
        edits: &mut Edits,
        heap_of: impl Fn(&Call) -> u8,
    ) -> Option<Vec<u32>> {
        let is_replaced = !self.global_allocator()?.keeps_running();
        is_replaced.then(|| shims::redirect(self, edits, heap_of))
    }

    fn edits_for_runtime(&self) -> io::Result<Edits> {
        let is_ours = |name: &[u8]| {
            name == b"heapsplit_scope"
                || name.starts_with(b"heapsplit_record_")
                || name.starts_with(b"heapsplit_rust_")
        };
        if self.symbols.iter().any(|symbol| is_ours(symbol.name)) {
            let problem = "the module is already tied to heapsplit's runtime; pass the original";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        Ok(Edits::default())
    }

    /// The heap for a call's hint, numbered as in `heapsplit.h`.
    fn heap_of(&self, call: &Call) -> u8 {
        let hint = self.memprof_attribute(call).map(bare).map(hint_from_word);
        (hint.and_then(|it| Heap::named(it.name()))).unwrap_or_default() as u8
    }

    /// Leaves out naked functions, and resolvers with all that they call, which run before the
    /// runtime has started.
    fn instrumentable(&self) -> impl Iterator<Item = u32> {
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
        let mut pending: Vec<_> = functions.clone().filter(is_resolver).collect();
        let mut early = vec![false; self.functions.len()];
        while let Some(function) = pending.pop() {
            if !std::mem::replace(&mut early[function as usize], true) {
                let calls = &self.calls[self.functions[function as usize].calls.clone()];
                pending.extend(calls.iter().filter_map(|it| self.callee_function(it)));
            }
        }
        functions.filter(move |&index| {
            let mut attributes = self.attribute_tokens(self.functions[index as usize].attributes);
            !early[index as usize] && !attributes.any(|it| self.slice(it.span) == b"naked")
        })
    }
}
