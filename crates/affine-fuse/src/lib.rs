//! Affine loop fusion for MLIR text.
//!
//! [`fuse`] is text in, text out. [`Module`] gives the same steps one at a time, and the
//! [`DependenceGraph`] that drives them. A pair of nests is fused only when an exact integer
//! test proves that every dependence is kept.
//!
//! ```
//! let fused = affine_fuse::fuse(
//!     "func.func @f(%in: memref<64xf32>, %out: memref<64xf32>) {
//!        %t = memref.alloc() : memref<64xf32>
//!        affine.for %i = 0 to 64 {
//!          %x = affine.load %in[%i] : memref<64xf32>
//!          %y = math.exp %x : f32
//!          affine.store %y, %t[%i] : memref<64xf32>
//!        }
//!        affine.for %i = 0 to 64 {
//!          %y = affine.load %t[%i] : memref<64xf32>
//!          affine.store %y, %out[%i] : memref<64xf32>
//!        }
//!        return
//!      }",
//!     &affine_fuse::Options::new(),
//! )?;
//! assert_eq!(fused.report.nests_after, 1);
//! assert!(!fused.text.contains("memref.alloc"));
//! # Ok::<(), affine_fuse::ParseError>(())
//! ```
//!
//! # Aliasing
//!
//! A function's memref arguments are assumed to overlap neither each other nor the globals it
//! names, unless a call in the module shows otherwise. [`Options::arguments_may_alias`] drops
//! the assumption.

mod analysis;
mod error;
mod expr;
mod fusion;
mod graph;
mod integer;
mod ir;
mod module;
mod options;
mod report;
mod syntax;

pub use error::ParseError;
pub use graph::{DependenceGraph, Edge, InsertionPoint, Node, NodeId, NodeKind, Resource};
pub use ir::Value;
pub use module::Module;
pub use options::{Mode, Options};
pub use report::{Decision, Fusion, Refusal, Relation, Report, Shrink, Warning};

/// The result of [`fuse`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fused {
    /// The fused program.
    pub text: String,
    /// What was done, and why.
    pub report: Report,
}

/// Fuses the loop nests in an MLIR text. No text makes this panic.
///
/// # Errors
///
/// If the text is not well-formed MLIR. Types are not checked.
pub fn fuse(text: &str, options: &Options) -> Result<Fused, ParseError> {
    let mut module = Module::parse(text)?;
    let report = module.fuse(options);
    Ok(Fused {
        text: module.to_string(),
        report,
    })
}
