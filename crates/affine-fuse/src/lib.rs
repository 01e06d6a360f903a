//! Affine loop fusion for MLIR text.
//!
//! [`fuse`] is text in, text out, and [`graphs`] gives the [`DependenceGraph`]s that drive it.
//! A pair of nests is fused only when an exact integer test proves that every dependence is
//! kept.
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
mod options;
mod report;
mod syntax;
mod value;
mod warnings;

pub use error::ParseError;
pub use graph::{DependenceGraph, Edge, InsertionPoint, Node, NodeId, NodeKind, Resource};
pub use options::{Mode, Options};
pub use report::{Decision, Fusion, Refusal, Relation, Report, Shrink, Warning};
pub use value::Value;

use analysis::{calls, effects};

/// The most bytes of text that are read. A later release may raise it.
pub const MAX_TEXT_SIZE: usize = 1 << 30;

/// The result of [`fuse`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fused {
    /// The fused program.
    pub text: String,
    /// What was done, and why.
    pub report: Report,
}

/// Fuses the loop nests in an MLIR text. Comments and unknown operations are kept.
///
/// # Errors
///
/// If the text is not well-formed MLIR, or is past a limit of size or nesting. Types are not
/// checked. No text causes a panic.
pub fn fuse(text: &str, options: &Options) -> Result<Fused, ParseError> {
    let syntax::Parsed {
        mut tables,
        mut top,
        forward_uses,
    } = syntax::parse(text)?;
    effects::narrow(&mut top, &tables, &options.pure);
    let mut report = Report {
        nests_before: top.count_nests(),
        warnings: warnings::loops_passed_over(&top, &tables),
        ..Report::default()
    };
    let all_buffers = calls::buffers(&top.functions(), &tables, options.arguments_may_alias);
    for (function, buffers) in top.functions_mut().into_iter().zip(all_buffers) {
        match warnings::use_before_definition(function, &forward_uses) {
            Some(warning) => report.warnings.push(warning),
            None => fusion::fuse_function(function, buffers, &mut tables, options, &mut report),
        }
    }
    report.nests_after = top.count_nests();
    let text = syntax::print(&top, &tables);
    Ok(Fused { text, report })
}

/// The dependence graph of each block of each function's body, in source order. Of the options,
/// only [`Options::arguments_may_alias`] and [`Options::assume_pure`] matter.
///
/// # Errors
///
/// As for [`fuse`].
pub fn graphs(text: &str, options: &Options) -> Result<Vec<DependenceGraph>, ParseError> {
    let syntax::Parsed {
        tables, mut top, ..
    } = syntax::parse(text)?;
    effects::narrow(&mut top, &tables, &options.pure);
    let functions = top.functions();
    let all_buffers = calls::buffers(&functions, &tables, options.arguments_may_alias);
    let graphs = functions
        .into_iter()
        .zip(&all_buffers)
        .flat_map(|(function, buffers)| DependenceGraph::of_function(function, &tables, buffers));
    Ok(graphs.collect())
}
