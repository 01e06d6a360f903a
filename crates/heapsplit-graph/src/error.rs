//! What can go wrong while describing or editing a graph.

use crate::{CallId, ContextId, Edge, Fault, FunctionId, Node};

/// A request that does not fit the program or the graph. The graph is left as it was.
///
/// It holds ids, and prints them as numbers. [`named`](Self::named) prints the functions' names.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The id belongs to another program.
    UnknownFunction(FunctionId),
    /// The id belongs to another program.
    UnknownCall(CallId),
    /// The context was removed, or belongs to another graph.
    UnknownContext(ContextId),
    /// The node names a call or a copy that does not exist.
    UnknownNode(Node),
    /// The handle is stale: the edge's contexts were moved or removed.
    UnknownEdge(Edge),
    /// The context is empty, or its last frame does not allocate.
    NoAllocation,
    /// The first call cannot reach the function that holds the second.
    BrokenPath(CallId, CallId),
    /// The graph would hold more than 2³¹ frames.
    TooLarge,
    /// The function was described as one that cannot be copied.
    Uncopyable(FunctionId),
    /// Contexts can move only between clones of one call.
    NotAClone(Node, Node),
    /// The context does not run along the edge that it was to leave.
    NotOnEdge(ContextId, Edge),
    /// One call in one copy leads to two copies of the same callee.
    TwoTargets(Node, FunctionId),
    /// The edge index disagrees with the contexts. This is a bug in the library.
    Invariant(String),
    /// The checker refused a plan.
    Check(#[from] Fault),
    /// The function has no copy with this number.
    UnknownCopy(FunctionId, u32),
    /// The function's original was to be removed.
    Original(FunctionId),
    /// The context does not run through the node that it was to leave.
    NotAtNode(ContextId, Node),
    /// The context is complete and starts at this node, so it cannot move to a clone.
    StartsInOriginal(ContextId, Node),
    /// The node's call never reaches this function.
    NotACallee(Node, FunctionId),
    /// The node is a call site, so it has no hint.
    NotAnAllocation(Node),
    /// The node is an opaque call, or stands in an original that cannot be edited.
    NotEditable(Node),
}
