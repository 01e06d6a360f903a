//! heapsplit's front end for LLVM text IR.
//!
//! [`Module::parse`] indexes the text by byte span and understands only what it must, so unknown
//! syntax survives and any recent LLVM works. A [`Matching`] ties contexts to the module's calls,
//! and [`Module::write`] streams the text with a plan applied.
//!
//! ```
//! use heapsplit_graph::{Options, Unlisted};
//! use heapsplit_llvm::{Allocators, Delivery, Matching, Module};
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
//! let module = Module::parse(text)?;
//! let mut matching = Matching::from_annotations(&module, &Allocators::new())?;
//! let plan = matching.graph_mut().plan(&Options::new().unlisted(Unlisted::NotCold))?;
//! let mut out = Vec::new();
//! module.write(matching.sites(), &plan, Delivery::Attribute, &mut out)?;
//! assert!(String::from_utf8(out)?.contains(r#""memprof"="cold""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allocators;
mod error;
mod instrument;
mod limits;
mod locations;
mod matching;
mod metadata;
mod module;
mod obstacles;
mod rewrite;
mod scan;
mod sites;
mod text;
mod verify;

pub use allocators::Allocators;
pub use error::Error;
#[doc(hidden)]
pub use instrument::GlobalAllocator;
pub use locations::Location;
pub use matching::{Matching, Origin, Unmatched};
pub use module::Module;
pub use obstacles::Obstacle;
pub use rewrite::Delivery;
pub use sites::Sites;
pub use verify::{Verdict, verify};
