//! Building C and C++ with clang and lld.
//!
//! [`Toolchain::compiler`] runs clang so that its objects hold bitcode, and it calls a program of ours as its
//! linker. That program uses a [`Link`] to take the bitcode out of the inputs, and to link the
//! objects made from it in the bitcode's place.

mod compile;
mod dependencies;
mod dry_run;
mod exclusions;
mod inputs;
mod link;
pub(crate) mod link_options;
mod toolchain;

pub use link::{Link, Product};
pub use toolchain::Toolchain;
