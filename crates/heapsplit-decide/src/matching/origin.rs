//! What became of each context of the profile or the annotations.

use std::ops::Range;

use heapsplit_graph::{AllocType, ContextId};

/// One context of the annotations or the profile.
#[derive(Clone, Debug)]
pub struct Origin {
    pub(super) alloc_type: AllocType,
    pub(super) bytes: u64,
    pub(super) paths: Range<u32>,
    pub(super) unmatched: Option<Unmatched>,
    pub(super) cut_short: bool,
    pub(super) stopped_at: Option<u32>,
    pub(super) is_shared: bool,
}

/// Why a context cannot be hinted in this module, whatever the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unmatched {
    /// The allocation call is in other code, such as a shared library.
    Outside,
    /// Its function is here, but no allocation call fits the innermost frame.
    Allocation,
    /// An outer frame fits no call, and the inner ones are not enough to go by.
    Caller,
    /// Its frames fit too many paths.
    TooManyPaths,
}

impl Origin {
    /// Its type.
    pub fn alloc_type(&self) -> AllocType {
        self.alloc_type
    }

    /// The bytes allocated, or 0 if they were not recorded.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Its contexts in the graph: one for each path of calls that its frames can mean.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = ContextId> + use<> {
        self.paths.clone().map(ContextId::new)
    }

    /// Why it cannot be hinted. Any paths that it has then only guard against wrong hints.
    pub fn unmatched(&self) -> Option<Unmatched> {
        self.unmatched
    }

    /// Whether an outer frame fits no call, so that only the inner part is used.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }

    /// If the program has changed so that its type cannot be placed, the frame where matching
    /// stopped, as an index into [`Profile::frames`](heapsplit_profile::Profile::frames).
    pub fn stopped_at(&self) -> Option<u32> {
        self.stopped_at.filter(|_| !self.is_shared)
    }

    /// Whether another binary that heapsplit links may hint it, where this one cannot.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }
}
