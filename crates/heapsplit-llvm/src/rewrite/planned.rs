//! What a plan says of each call of the module, in each version of its function.

use std::sync::LazyLock;

use heapsplit_graph::{AllocType, CopyPlan, FunctionId, Plan, Route};
use heapsplit_heaps::Heap;

use crate::allocators::hint_from_word;
use crate::module::Call;
use crate::text::bare;
use crate::{Module, Sites};

/// Calls are known here by their positions in the module.
#[derive(Clone, Copy)]
pub(super) struct Planned<'m> {
    pub module: &'m Module<'m>,
    pub sites: &'m Sites,
    pub plan: &'m Plan,
}

impl<'m> Planned<'m> {
    /// The original, and then each copy.
    pub fn versions(self, function: u32) -> &'m [CopyPlan] {
        static UNTOUCHED: LazyLock<CopyPlan> = LazyLock::new(CopyPlan::default);
        match self.plan.copies(FunctionId::new(function)) {
            [] => std::slice::from_ref(&UNTOUCHED),
            versions => versions,
        }
    }

    /// `None` for a call that no context ends at.
    pub fn hint(self, at: usize, version: &CopyPlan) -> Option<AllocType> {
        let id = self.sites.id_of[at]?;
        let hint = version.hint(id);
        (hint.is_hint() || self.sites.ends_context[id.index()])
            .then_some(hint)
            .or_else(|| self.settled_hint(&self.module.calls[at]))
    }

    /// Where all contexts of a call agree, LLVM gives it the attribute and no metadata.
    pub fn settled_hint(self, call: &Call) -> Option<AllocType> {
        let applies = !self.sites.is_of_profile && call.memprof.is_none();
        applies
            .then(|| self.module.memprof_attribute(call))
            .flatten()
            .map(|word| hint_from_word(bare(word)))
    }

    /// The heap for a call's hint, numbered as in `heapsplit.h`. It is 0 for no hint.
    pub fn heap(self, at: usize, version: &CopyPlan) -> u8 {
        let hint = self.hint(at, version);
        (hint.and_then(|it| Heap::named(it.name()))).unwrap_or_default() as u8
    }

    /// The copies that a call goes to. Only a call through a pointer has several.
    pub fn routes(self, at: usize, version: &CopyPlan) -> &[Route] {
        let (id, routes) = (self.sites.id_of[at], version.routes());
        let from = &routes[routes.partition_point(|route| Some(route.call) < id)..];
        let own = from.iter().take_while(|route| Some(route.call) == id);
        &from[..own.count()]
    }
}
