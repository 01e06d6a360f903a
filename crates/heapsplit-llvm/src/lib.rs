//! heapsplit's front end for LLVM text IR.
//!
//! [`Module::parse`] indexes the text by byte span and understands only what it must, so unknown
//! syntax survives and any recent LLVM works. [`Module::summarise`] describes it for
//! [`heapsplit_decide::decide`], and [`Module::apply`] streams the text with the plan applied.
//!
//! ```
//! use heapsplit_decide::{Options, decide};
//! use heapsplit_llvm::{Module, Settings};
//!
//! let text = br#"
//! define ptr @make() {
//!   %p = call ptr @_Znwm(i64 8), !memprof !0, !callsite !2
//!   ret ptr %p
//! }
//! declare ptr @_Znwm(i64)
//! !0 = !{!1}
//! !1 = !{!2, !"cold"}
//! !2 = !{i64 1}
//! "#;
//! let (module, settings) = (Module::parse(text)?, Settings::new());
//! // With no profile, the contexts are the module's annotations.
//! let decision = decide([module.summarise("make.ll", &settings)?], [], &Options::new())?;
//! let mut out = Vec::new();
//! module.apply(&decision, &settings, &mut out)?;
//! assert!(String::from_utf8(out)?.contains(r#""memprof"="cold""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! For a program of several modules, give `decide` every summary, and each module its own
//! [slice](heapsplit_decide::Decision::slices) with [`Module::apply_slice`].
//!
//! To plan or clone by your own rule, make a [`Matching`] and give your plan to [`Module::write`].

mod allocators;
mod edits;
mod error;
mod glibc;
mod instrument;
mod known;
#[doc(hidden)]
pub mod linked;
mod locations;
mod matching;
mod metadata;
mod module;
mod obstacles;
mod rewrite;
mod scan;
mod settings;
mod sites;
mod summarise;
mod text;
mod underlying;
mod verify;

pub use allocators::Allocators;
pub use error::Error;
pub use heapsplit_decide::{Origin, Unmatched};
pub use locations::Location;
pub use matching::Matching;
pub use module::Module;
pub use obstacles::Obstacle;
pub use settings::{Delivery, Detail, Settings};
pub use sites::Sites;
pub use verify::{Verdict, verify};
