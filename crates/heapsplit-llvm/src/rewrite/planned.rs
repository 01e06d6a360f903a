//! What a slice says of each call of the module, in each version of its function.

use std::sync::LazyLock;

use heapsplit_decide::{CallIndex, FunctionChange, Slice, Version};
use heapsplit_graph::AllocType;
use heapsplit_heaps::Heap;

use crate::Module;
use crate::allocators::hint_from_word;
use crate::module::{Call, Target};
use crate::text::bare;

/// Calls are known here by their positions in the module.
pub(super) struct Planned<'m> {
    pub module: &'m Module<'m>,
    pub slice: &'m Slice,
    /// For each function.
    changes: Vec<Option<&'m FunctionChange>>,
    /// For each call that can carry a hint, whether some context ends there.
    ends_context: Vec<Option<bool>>,
}

pub(super) fn call_index(at: usize) -> CallIndex {
    CallIndex::new(at as u32)
}

impl<'m> Planned<'m> {
    /// `None` unless the slice has the module's shape.
    pub fn new(module: &'m Module<'m>, slice: &'m Slice) -> Option<Self> {
        (slice.counts() == (module.functions.len(), module.calls.len())).then_some(())?;
        let mut planned = Self {
            module,
            slice,
            changes: vec![None; module.functions.len()],
            ends_context: vec![None; module.calls.len()],
        };
        for allocation in slice.allocations() {
            planned.ends_context[allocation.call.index()] = Some(allocation.ends_context);
        }
        for change in slice.changes() {
            planned.changes[change.function.index()] = Some(change);
            let mut redirects = change.versions.iter().flat_map(|it| &it.redirects);
            let fits = redirects.all(|redirect| {
                let call = &module.calls[redirect.call.index()];
                call.function as usize == change.function.index() && call.target != Target::Fixed
            });
            fits.then_some(())?;
        }
        Some(planned)
    }

    pub fn change(&self, function: u32) -> Option<&'m FunctionChange> {
        self.changes[function as usize]
    }

    /// The original, and then each copy.
    pub fn versions(&self, function: u32) -> &'m [Version] {
        static UNTOUCHED: LazyLock<Version> = LazyLock::new(Version::default);
        (self.change(function)).map_or(std::slice::from_ref(&UNTOUCHED), |it| &it.versions)
    }

    /// `None` for a call that cannot carry a hint.
    pub fn ends_context(&self, at: usize) -> Option<bool> {
        self.ends_context[at]
    }

    /// `None` for a call that no context ends at.
    pub fn hint(&self, at: usize, version: &Version) -> Option<AllocType> {
        let ends_context = self.ends_context[at]?;
        let hint = version.hint(call_index(at));
        (hint.is_hint() || ends_context)
            .then_some(hint)
            .or_else(|| self.settled_hint(&self.module.calls[at]))
    }

    /// Where all contexts of a call agree, LLVM gives it the attribute and no metadata.
    pub fn settled_hint(&self, call: &Call) -> Option<AllocType> {
        let applies = !self.slice.is_of_profile() && call.memprof.is_none();
        applies
            .then(|| self.module.memprof_attribute(call))
            .flatten()
            .map(|word| hint_from_word(bare(word)))
    }

    /// The heap for a call's hint, numbered as in `heapsplit.h`. It is 0 for no hint.
    pub fn heap(&self, at: usize, version: &Version) -> u8 {
        let hint = self.hint(at, version);
        (hint.and_then(|it| Heap::named(it.name()))).unwrap_or_default() as u8
    }
}
