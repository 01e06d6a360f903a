// A link to `docs/library.md`, so the manual's examples run as tests. Packaging copies the text.
#![doc = include_str!("../README.md")]

mod alloc_type;
mod check;
mod context;
mod error;
mod graph;
mod ids;
mod plan;
mod planner;
mod program;

pub use alloc_type::{AllocType, AllocTypes};
pub use check::{Fault, check};
pub use context::Context;
pub use error::Error;
pub use graph::{ContextGraph, Edge, Node, Scope};
pub use ids::{CallId, ContextId, FunctionId};
pub use plan::{CopyPlan, CopyReason, Hint, Miss, MissReason, Plan, Route};
pub use planner::{Options, Tradeoff, Unlisted};
pub use program::{Callee, Function, Program};
