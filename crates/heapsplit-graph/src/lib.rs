// A link to `docs/library.md`, so the manual's examples run as tests. Packaging copies the text.
#![doc = include_str!("../README.md")]

mod alloc_type;
mod check;
mod context;
mod error;
mod graph;
mod ids;
mod names;
mod plan;
mod planner;
mod program;

pub use alloc_type::{AllocType, AllocTypes};
pub use check::{Fault, check};
pub use context::Context;
pub use error::Error;
pub use graph::{ContextGraph, Edge, Node, Scope, Typed};
pub use ids::{CallId, ContextId, FunctionId};
/// The version of petgraph whose [visitor traits](petgraph::visit) a `&ContextGraph` implements.
pub use petgraph;
pub use plan::{CopyPlan, CopyReason, Hint, Miss, MissReason, Plan, Route};
pub use planner::{Options, Tradeoff, Unlisted};
pub use program::{Callee, Function, Program};
