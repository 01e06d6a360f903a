//! Drives the tools that turn a program into LLVM modules, and those modules into a program.
//!
//! libLLVM is loaded at run time, so that nothing is needed to build this crate.
//!
//! This is a private part of the `heapsplit` command, which pins its exact version. It has no
//! public API.
#![doc(hidden)]

#[cfg(target_os = "linux")]
mod arguments;
pub mod cache;
#[cfg(target_os = "linux")]
pub mod cargo;
#[cfg(target_os = "linux")]
pub mod cc;
#[cfg(target_os = "linux")]
pub mod compare;
mod error;
#[cfg(target_os = "linux")]
pub mod jobs;
mod llvm;
#[cfg(target_os = "linux")]
pub mod prerequisites;
#[cfg(target_os = "linux")]
pub mod process;
pub mod samples;
#[cfg(target_os = "linux")]
pub mod sampling;
#[cfg(target_os = "linux")]
pub mod thin;

pub use error::Error;
pub use llvm::{Llvm, Unit, is_bitcode};
