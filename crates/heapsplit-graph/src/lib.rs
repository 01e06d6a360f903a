//! Clone functions until each allocation call serves one kind of memory.
//!
//! A profile says which calling contexts allocate cold memory, but one allocation call deep in a
//! helper usually serves cold and busy contexts alike. This crate works out which functions to
//! copy so that each call can pass one hint. It knows no IR: you describe yours, and apply the
//! [`Plan`] that comes back.
//!
//! # Planning
//!
//! Take this toy program, in which the log is never read again:
//!
//! ```text
//! fn main()   { log = buffer(); index = buffer() }
//! fn buffer() { alloc }
//! ```
//!
//! Describe its functions and calls as a [`Program`], add the profiled [`Context`]s to a
//! [`ContextGraph`], and plan:
//!
//! ```
//! use heapsplit_graph::{AllocType, Callee, Context, ContextGraph, Function, Options, Program};
//!
//! let mut program = Program::new();
//! let main = program.add_function(Function::new("main", 3).entry(true));
//! let buffer = program.add_function(Function::new("buffer", 2));
//! let for_log = program.add_call(main, Callee::Direct(buffer))?;
//! let for_index = program.add_call(main, Callee::Direct(buffer))?;
//! let alloc = program.add_call(buffer, Callee::Allocator)?;
//!
//! let mut graph = ContextGraph::new(program);
//! graph.add_context(Context::new(&[for_log, alloc], AllocType::Cold, 4096))?;
//! graph.add_context(Context::new(&[for_index, alloc], AllocType::NotCold, 512))?;
//! let plan = graph.plan(&Options::new())?;
//!
//! // `buffer` gets one copy, which passes the hint. Only the call for the log goes there.
//! assert_eq!(plan.copies(buffer)[1].hint(alloc), AllocType::Cold);
//! assert_eq!(plan.copies(main)[0].target(for_log, buffer), 1);
//! assert_eq!(plan.copies(main)[0].target(for_index, buffer), 0);
//! # Ok::<(), heapsplit_graph::Error>(())
//! ```
//!
//! To apply a plan, emit each function once for each of its [`Plan::copies`], with that copy's
//! [routes](CopyPlan::routes) and [hints](CopyPlan::hints). `examples/toy_ir.rs` does so for a
//! whole toy IR: run it with `cargo run -p heapsplit-graph --example toy_ir`.
//!
//! # Cloning by hand
//!
//! The graph uses the vocabulary of LLVM's MemProf. A [`Node`] is an allocation call or a call
//! site. An [`Edge`] joins a caller node to a callee node, and carries context ids and their
//! [`AllocTypes`]. Clone by a rule of your own, and you still get a checked plan:
//!
//! ```
//! # use heapsplit_graph::{AllocType, Callee, Context, ContextGraph, Function, Program};
//! # let mut program = Program::new();
//! # let main = program.add_function(Function::new("main", 3).entry(true));
//! # let buffer = program.add_function(Function::new("buffer", 2));
//! # let for_log = program.add_call(main, Callee::Direct(buffer))?;
//! # let for_index = program.add_call(main, Callee::Direct(buffer))?;
//! # let alloc = program.add_call(buffer, Callee::Allocator)?;
//! # let mut graph = ContextGraph::new(program);
//! # graph.add_context(Context::new(&[for_log, alloc], AllocType::Cold, 4096))?;
//! # graph.add_context(Context::new(&[for_index, alloc], AllocType::NotCold, 512))?;
//! let cold: Vec<_> = graph
//!     .caller_edges(alloc.into())
//!     .filter(|&edge| graph.edge_types(edge).single() == Some(AllocType::Cold))
//!     .collect();
//! let clone = graph.clone_node(alloc.into())?;
//! for edge in cold {
//!     graph.move_edge(edge, clone)?;
//! }
//! graph.check_invariants()?;
//! assert!(graph.to_plan()?.missed().is_empty());
//! # Ok::<(), heapsplit_graph::Error>(())
//! ```
//!
//! # Real programs
//!
//! | Case | Describe it with |
//! |---|---|
//! | Exported or address-taken function | [`Function::entry`] |
//! | Function that must not be duplicated | [`Function::copyable`] |
//! | Definition that the linker may replace | [`Function::editable`] |
//! | Function pointer or virtual call | [`Callee::Indirect`] |
//! | Trimmed or truncated stack | [`Context::open`] |
//! | Profile with its busy contexts pruned | [`Unlisted::NotCold`] |
//! | Limit on code size | [`Options::max_growth`] |
//!
//! Recursion needs nothing special: contexts keep their frame order, so two that differ only in
//! depth are told apart. When contexts cannot be separated they stay not-cold, and
//! [`Plan::missed`] says why.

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
