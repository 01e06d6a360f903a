//! Drives the tools that turn a program into one LLVM module, and that module into a program.
//!
//! [`Llvm`] is libLLVM, loaded at run time so that nothing is needed to build this crate.

#[cfg(target_os = "linux")]
pub mod cargo;
#[cfg(target_os = "linux")]
pub mod cc;
#[cfg(target_os = "linux")]
pub mod compare;
mod error;
mod llvm;
#[cfg(target_os = "linux")]
pub mod process;

pub use error::Error;
pub use llvm::{Llvm, Unit, is_bitcode};
