//! Heap profiles: one [`Profile`] type, a reader for each format, and a [`Policy`] that gives
//! each calling context an [`AllocType`].
//!
//! [`read`] takes MemProf profiles (raw, indexed and YAML), DHAT JSON, heap dumps (jemalloc and
//! pprof), the sampler's files, and the format that [`Profile::write`] stores. No LLVM program is needed.
//!
//! ```
//! use heapsplit_profile::{AllocType, Policy};
//!
//! let yaml = "---
//! HeapProfileRecords:
//!   - GUID: make
//!     AllocSites:
//!       - Callstack:
//!           - { Function: make, LineOffset: 1, Column: 10, IsInlineFrame: false }
//!           - { Function: main, LineOffset: 2, Column: 13, IsInlineFrame: false }
//!         MemInfoBlock:
//!           { AllocCount: 1, TotalSize: 64, TotalLifetime: 300000, TotalLifetimeAccessDensity: 0 }
//! ...";
//! let profile = heapsplit_profile::read(yaml.as_bytes(), None)?;
//! assert_eq!(profile.total_bytes(), 64);
//! assert_eq!(Policy::new().classify(&profile).types(), [AllocType::Cold]);
//! # Ok::<(), heapsplit_profile::Error>(())
//! ```

mod address;
mod binary;
mod builder;
mod cursor;
mod dumps;
mod error;
mod falls;
mod folded;
mod folders;
mod frame;
mod given;
mod measures;
mod names;
mod notes;
mod policy;
mod pprof;
mod profile;
mod read;
mod shims;
mod stacks;
mod stored;
mod symbolizer;
mod symbols;
mod tag;

pub use binary::Binary;
pub use builder::ProfileBuilder;
pub use error::{Error, Place};
pub use falls::FallSums;
pub use frame::Frame;
#[doc(hidden)]
pub use heapsplit_codec::Span;
pub use heapsplit_graph::AllocType;
pub use measures::Measures;
pub use names::{base_name, demangle, guid, stack_id};
pub use policy::{Classification, Policy};
pub use profile::{Context, Profile};
pub use read::{read, read_with};
#[doc(hidden)]
pub use shims::RustShim;
pub use symbols::Symbols;
pub use tag::{FunctionTag, without_numbers};
