//! What a driver tells this crate about a build.

use crate::Allocators;

/// How hints reach the allocator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delivery {
    /// As LLVM's `"memprof"` attribute, for a later pass to lower.
    #[default]
    Attribute,
    /// As the attribute, and `operator new` also becomes its `__hot_cold_t` form.
    HotColdNew,
    /// To the split heaps of `heapsplit-runtime`, which must then be linked. The module is
    /// optimised, as LLVM prints it, and no pass should run on it afterwards.
    ///
    /// Rust's allocator shims are replaced, and take the heap as an argument. In any other module
    /// a thread-local variable names the heap for the length of each hinted call.
    #[doc(hidden)]
    Runtime,
}

/// What a summary holds. Leaving out what will not be used saves time and memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// Everything.
    #[default]
    Full,
    /// No annotations, since a profile will override them.
    ForProfile,
    /// Only the debug locations that matching the annotations needs. Most calls then have no
    /// [position](heapsplit_decide::Matching::positions) to show in a report.
    ForAnnotations,
}

/// Settings for [`Module::summarise`](crate::Module::summarise) and
/// [`Module::apply`](crate::Module::apply). Give both the same.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(crate) allocators: Allocators,
    pub(crate) delivery: Delivery,
    pub(crate) detail: Detail,
}

impl Settings {
    /// The built-in allocators, and hints as attributes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the functions whose calls get hints.
    pub fn allocators(mut self, allocators: Allocators) -> Self {
        self.allocators = allocators;
        self
    }

    /// Sets how hints reach the allocator.
    pub fn delivery(mut self, delivery: Delivery) -> Self {
        self.delivery = delivery;
        self
    }

    /// Sets what a summary holds.
    pub fn detail(mut self, detail: Detail) -> Self {
        self.detail = detail;
        self
    }
}
