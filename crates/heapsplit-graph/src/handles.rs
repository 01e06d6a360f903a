//! The values that name a node, a frame and an edge.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use crate::{CallId, ContextId};

/// An allocation call or a call site, in one copy of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    call: CallId,
    copy: u32,
}

impl Node {
    pub(crate) const FIRST: Self = Self::new(CallId(0), 0);
    pub(crate) const LAST: Self = Self::new(CallId(u32::MAX), u32::MAX);

    /// The node for `call` in this copy of its function. Copy 0 is the original.
    pub const fn new(call: CallId, copy: u32) -> Self {
        Self { call, copy }
    }

    /// The call.
    pub const fn call(self) -> CallId {
        self.call
    }

    /// The copy of the call's function.
    pub const fn copy(self) -> u32 {
        self.copy
    }
}

impl From<CallId> for Node {
    /// The call's node in the original function.
    fn from(call: CallId) -> Self {
        Self::new(call, 0)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n{}_{}", self.call, self.copy)
    }
}

/// One frame of one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Frame {
    pub context: ContextId,
    /// Counts outward from 0 at the allocation, so it holds when outer frames come or go.
    pub height: u32,
}

impl Frame {
    pub fn new(context: ContextId, height: u32) -> Self {
        Self { context, height }
    }
}

/// A step that some context takes from a call site to a call in its callee.
///
/// An edge vanishes with its last context, and its handle is then stale. The handle stays stale if
/// other contexts later join the same two nodes, and works again if the move is undone. Handles
/// are compared by their two ends.
#[derive(Clone, Copy)]
pub struct Edge {
    pub(crate) caller: Node,
    pub(crate) callee: Node,
    /// The number of the edit that made the edge.
    pub(crate) born: u64,
    /// A frame that the edge led to when the handle was taken. It identifies the edge after an undo.
    pub(crate) witness: Frame,
}

impl Edge {
    /// The outer end.
    pub const fn caller(self) -> Node {
        self.caller
    }

    /// The inner end.
    pub const fn callee(self) -> Node {
        self.callee
    }

    pub(crate) fn ends(self) -> (Node, Node) {
        (self.caller, self.callee)
    }
}

impl PartialEq for Edge {
    fn eq(&self, other: &Self) -> bool {
        self.ends() == other.ends()
    }
}

impl Eq for Edge {}

impl PartialOrd for Edge {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Edge {
    fn cmp(&self, other: &Self) -> Ordering {
        self.ends().cmp(&other.ends())
    }
}

impl Hash for Edge {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ends().hash(state);
    }
}

impl fmt::Debug for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Edge")
            .field("caller", &self.caller)
            .field("callee", &self.callee)
            .finish()
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}", self.caller, self.callee)
    }
}
