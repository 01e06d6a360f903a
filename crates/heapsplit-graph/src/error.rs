//! What can go wrong while describing or editing a graph.

use crate::{CallId, ContextId, Edge, Fault, FunctionId, Node};

/// A request that does not fit the program or the graph. The graph is left as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The id belongs to another program.
    #[error("the program has no function {0}")]
    UnknownFunction(FunctionId),
    /// The id belongs to another program.
    #[error("the program has no call {0}")]
    UnknownCall(CallId),
    /// The context was removed, or belongs to another graph.
    #[error("the graph has no context {0}")]
    UnknownContext(ContextId),
    /// The node names a call or a copy that does not exist.
    #[error("the graph has no node {0}")]
    UnknownNode(Node),
    /// No context runs along the edge.
    #[error("the graph has no edge {0}")]
    UnknownEdge(Edge),
    /// The context is empty, or its last frame does not allocate.
    #[error("a context must end in an allocation call; list its frames outermost first")]
    NoAllocation,
    /// The first call cannot reach the function that holds the second.
    #[error("call {0} does not lead to call {1}; list a context's frames outermost first")]
    BrokenPath(CallId, CallId),
    /// The graph would hold more than 2³¹ frames.
    #[error("the contexts hold more than 2^31 frames; leave out the smallest ones")]
    TooLarge,
    /// The function was described as one that cannot be copied.
    #[error("function {0} cannot be copied")]
    Uncopyable(FunctionId),
    /// Contexts can move only between clones of one call.
    #[error("node {0} is not a clone of node {1}")]
    NotAClone(Node, Node),
    /// The context does not run along the edge that it was to leave.
    #[error("context {0} is not on edge {1}")]
    NotOnEdge(ContextId, Edge),
    /// One call in one copy leads to two copies of the same callee.
    #[error("node {0} calls two copies of function {1}; clone it too, or move all its contexts")]
    TwoTargets(Node, FunctionId),
    /// The edge index disagrees with the contexts. This is a bug in the library.
    #[error("broken invariant: {0}")]
    Invariant(String),
    /// The checker refused a plan.
    #[error("the plan failed its check: {0}")]
    Check(#[from] Fault),
}
