//! Why a context misses its hint, and what to do about it.

use heapsplit_graph::MissReason;
use serde::{Deserialize, Serialize};

/// Why a context gets no hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// It allocates in code that the module does not hold.
    Outside,
    /// Its frames fit no call of the module.
    Unmatched,
    /// Its frames fit too many paths.
    TooManyPaths,
    /// A context of another type has the same frames.
    Indistinguishable,
    /// A function on its way cannot be copied.
    Uncopyable,
    /// It runs in an original that cannot be edited.
    NotEditable,
    /// A call on its way cannot be redirected.
    OpaqueCall,
    /// The search reached its limit on copies or work.
    CopyLimit,
    /// Its copies did not fit the limit on growth.
    GrowthLimit,
    /// Its allocation call is marked, but could not be made to pass the hint to the allocator.
    NotLowered,
}

impl From<MissReason> for Cause {
    fn from(reason: MissReason) -> Self {
        match reason {
            MissReason::Uncopyable(_) => Self::Uncopyable,
            MissReason::NotEditable(_) => Self::NotEditable,
            MissReason::OpaqueCall(_) => Self::OpaqueCall,
            MissReason::CopyLimit(_) => Self::CopyLimit,
            MissReason::GrowthLimit => Self::GrowthLimit,
            _ => Self::Indistinguishable,
        }
    }
}

impl Cause {
    /// The cause and its remedy.
    pub(crate) fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Outside => (
                "allocated outside the module",
                "none for a standard library's own blocks; other code needs debug info and a place in the module, or `heapsplit clone --allocator`",
            ),
            Self::Unmatched => (
                "frames fit no call of the module",
                "plan from a fresh profile of this source, with the whole program in one module",
            ),
            Self::TooManyPaths => (
                "frames fit too many paths",
                "record with -fno-optimize-sibling-calls",
            ),
            Self::Indistinguishable => (
                "same stack as memory of another type",
                "record deeper stacks, allocate the two from different calls, or lower --min-share",
            ),
            Self::Uncopyable => (
                "a function on the way cannot be copied",
                "remove what blocks the copy, or allocate the two kinds from different calls below it",
            ),
            Self::NotEditable => (
                "runs in a definition that the linker may replace",
                "link the program into one module and internalize it",
            ),
            Self::OpaqueCall => (
                "a call on the way cannot be redirected",
                "call the function directly or through a plain pointer",
            ),
            Self::CopyLimit => (
                "needs too many copies of one function",
                "in deep recursion, allocate the cold data from a call of its own",
            ),
            Self::GrowthLimit => ("over the growth limit", "raise --max-growth"),
            Self::NotLowered => (
                "only marked: lowering rewrites `new` expressions alone, and not if the module has its own operator new",
                "link heapsplit's own heaps, with `heapsplit cc`, which deliver every hint",
            ),
        }
    }
}
