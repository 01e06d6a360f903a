//! Drives the tools that turn a program into one LLVM module, and that module into a program.
//!
//! [`Llvm`] is libLLVM, loaded at run time so that nothing is needed to build this crate.

mod error;
mod llvm;

pub use error::Error;
pub use llvm::{Llvm, Unit, is_bitcode};
