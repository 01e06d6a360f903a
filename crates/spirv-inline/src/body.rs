//! A function that is ready to be expanded, or to take expansions.

use rustc_hash::FxHashSet;

use crate::ir::{Block, Id, Inst};

/// What a function is being prepared for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// It stays a function and keeps its ids.
    Caller,
    /// It is copied into a caller. Its only return ends its last block.
    Callee { in_continue: bool },
}

#[derive(Default)]
pub(crate) struct Body {
    pub id: Id,
    pub return_type: Id,
    pub parameters: Vec<Inst>,
    /// The results of a caller's debug instructions before its first label, which stay there.
    pub preamble: Vec<Id>,
    /// In structured order: each construct is contiguous, and ends before its merge block.
    pub blocks: Vec<Block>,
    /// Every id that the blocks define.
    pub locals: FxHashSet<Id>,
    /// The deepest nesting of any block.
    pub depth: usize,
    /// The offset of the first label, and the `OpLine` in force there.
    pub entry: usize,
    pub entry_line: usize,
    /// Some instruction's ids are unknown, so no id that it might use can be replaced.
    pub has_unknown: bool,
    /// Calls were dropped along with unreachable blocks.
    pub lost_calls: bool,
}
