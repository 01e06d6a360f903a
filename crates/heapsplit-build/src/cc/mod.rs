//! Building C and C++ with clang and lld.
//!
//! [`Toolchain::compiler`] runs clang so that it writes bitcode and calls a program of ours as its
//! linker. That program uses a [`Link`] to merge the bitcode into one module, and to link the
//! object made from it in the bitcode's place.

mod archive;
mod arguments;
mod compile;
mod dependencies;
mod link;
mod prepare;
mod toolchain;

pub use link::{Link, Merged, Product};
pub use prepare::prepare;
pub use toolchain::Toolchain;
