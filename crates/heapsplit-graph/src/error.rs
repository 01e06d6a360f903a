//! What can go wrong while describing or editing a graph.

use std::fmt::{self, Display, Formatter};

use crate::names::Names;
use crate::{CallId, ContextId, Edge, Fault, FunctionId, Node, Program};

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

impl Error {
    /// The message, with the name of each function that it concerns.
    pub fn named(&self, program: &Program) -> String {
        self.message(Names(Some(program)))
    }

    fn message(&self, names: Names<'_>) -> String {
        const ORDER: &str = "list a context's frames outermost first";
        match *self {
            Self::UnknownFunction(id) => format!("the program has no function {id}"),
            Self::UnknownCall(id) => format!("the program has no call {id}"),
            Self::UnknownContext(id) => format!("the graph has no context {id}"),
            Self::UnknownNode(node) => format!("the graph has no {}", names.node(node)),
            Self::UnknownEdge(edge) => format!("the graph has no {}", names.edge(edge)),
            Self::NoAllocation => format!("a context must end in an allocation call; {ORDER}"),
            Self::BrokenPath(outer, inner) => {
                let (outer, inner) = (names.call(outer), names.call(inner));
                format!("{outer} does not lead to {inner}; {ORDER}")
            }
            Self::TooLarge => {
                "the contexts hold more than 2^31 frames; leave out the smallest ones".to_owned()
            }
            Self::Uncopyable(id) => format!("{} cannot be copied", names.function(id)),
            Self::NotAClone(a, b) => {
                format!("{} is not a clone of {}", names.node(a), names.node(b))
            }
            Self::NotOnEdge(id, edge) => format!("context {id} is not on {}", names.edge(edge)),
            Self::TwoTargets(node, callee) => format!(
                "{} calls two copies of {}; clone it too, or move all its contexts",
                names.node(node),
                names.function(callee)
            ),
            Self::Invariant(ref text) => format!("broken invariant: {text}"),
            Self::Check(ref fault) => {
                format!("the plan failed its check: {}", fault.message(names))
            }
            Self::UnknownCopy(id, copy) => format!("{} has no copy {copy}", names.function(id)),
            Self::Original(id) => {
                format!("the original of {} cannot be removed", names.function(id))
            }
            Self::NotAtNode(id, node) => format!("context {id} is not at {}", names.node(node)),
            Self::StartsInOriginal(id, node) => format!(
                "context {id} comes from outside, so it must start at {}",
                names.node(node)
            ),
            Self::NotACallee(node, id) => {
                format!("{} does not call {}", names.node(node), names.function(id))
            }
            Self::NotAnAllocation(node) => format!("{} does not allocate", names.node(node)),
            Self::NotEditable(node) => format!("{} cannot be edited", names.node(node)),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(Names(None)))
    }
}
