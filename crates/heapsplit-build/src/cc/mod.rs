//! Building C and C++ with clang and lld.
//!
//! [`Toolchain::compiler`] runs clang so that its objects hold bitcode, and it calls a program of ours as its
//! linker. That program uses a [`Link`] to merge the bitcode into one module, and to link the
//! object made from it in the bitcode's place.

mod archive;
mod arguments;
mod compile;
mod dependencies;
mod fat;
mod inputs;
mod jobs;
mod link;
mod link_options;
mod prepare;
mod toolchain;

pub use inputs::Merged;
pub use link::{Link, Product};
pub use prepare::prepare;
pub use toolchain::Toolchain;
