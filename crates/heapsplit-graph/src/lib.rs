// A link to `docs/library.md`, so the manual's examples run as tests. Packaging copies the text.
#![doc = include_str!("../README.md")]

mod alloc_type;
mod check;
mod context;
mod error;
mod fault;
mod graph;
mod handles;
mod ids;
mod messages;
mod plan;
mod planner;
mod program;
mod to_plan;

pub use alloc_type::{AllocType, AllocTypes};
pub use check::check;
pub use context::Context;
pub use error::Error;
pub use fault::Fault;
pub use graph::{ContextGraph, Scope, Typed};
pub use handles::{Edge, Node};
pub use ids::{CallId, ContextId, FunctionId};
/// The version of petgraph whose [visitor traits](petgraph::visit) a `&ContextGraph` implements.
pub use petgraph;
pub use plan::{CopyPlan, CopyReason, Hint, Miss, MissReason, Plan, Route, Unlisted};
pub use planner::{Options, Tradeoff};
pub use program::{Callee, Function, Program};
