// A link to `docs/decide.md`, so the manual's examples run as tests. Packaging copies the text.
#![doc = include_str!("../README.md")]

mod cause;
mod choice;
mod choices;
mod decision;
mod error;
mod estimate;
mod heaps;
#[doc(hidden)]
pub mod limits;
mod link;
mod matching;
mod model;
mod options;
mod outcome;
mod recording;
mod rule;
mod slice;
mod stored;
mod summary;

pub use cause::Cause;
pub use choice::{Choice, Reason};
pub use choices::{Choices, choose};
pub use decision::{Decision, decide};
pub use error::Error;
pub use estimate::{Change, Estimate, NoGain, Trough};
pub use matching::{Matching, Origin, Unmatched};
pub use options::{Heaps, Options};
pub use outcome::Outcome;
#[doc(hidden)]
pub use recording::CallSites;
pub use slice::{Allocation, COPY_INFIX, FunctionChange, Home, Names, Redirect, Slice, Version};
pub use stored::{Digest, StoredError};
pub use summary::{
    Annotations, Call, CallIndex, FileIndex, Function, FunctionIndex, Import, ImportIndex, Linkage,
    Location, LocationIndex, Position, Source, SourceIndex, Summary, Target,
};
