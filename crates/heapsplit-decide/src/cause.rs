//! Why a context misses its hint.

use heapsplit_graph::MissReason;
use serde::{Deserialize, Serialize};

/// Why a context gets no hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// It allocates in code that the program does not hold.
    Outside,
    /// Its frames fit no call of the program.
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
    /// What sets it apart lies in another binary of the process, whose own link may hint it.
    OtherBinary,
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
