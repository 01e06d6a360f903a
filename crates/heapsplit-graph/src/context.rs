//! One calling context.

use crate::{AllocType, CallId};

/// A path of calls that ends in an allocation, and what it allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context<'a> {
    pub(crate) frames: &'a [CallId],
    pub(crate) alloc_type: AllocType,
    pub(crate) bytes: u64,
    pub(crate) open: bool,
}

impl<'a> Context<'a> {
    /// A complete context: its first function was entered from outside the program, so it starts
    /// in the original. `frames` run from the outermost call to the allocation call.
    pub fn new(frames: &'a [CallId], alloc_type: AllocType, bytes: u64) -> Self {
        Self {
            frames,
            alloc_type,
            bytes,
            open: false,
        }
    }

    /// Says whether the outer frames are unknown, as in a trimmed or truncated stack.
    ///
    /// An open context applies in every copy of its first function. Where several contexts match
    /// a path the longest wins, and not-cold wins a tie.
    #[must_use]
    pub fn open(mut self, open: bool) -> Self {
        self.open = open;
        self
    }

    /// The calls, outermost first.
    pub fn frames(&self) -> &'a [CallId] {
        self.frames
    }

    /// The kind of memory allocated.
    pub fn alloc_type(&self) -> AllocType {
        self.alloc_type
    }

    /// The bytes allocated, or 0 if they are unknown.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// See [`open`](Self::open).
    pub fn is_open(&self) -> bool {
        self.open
    }

    pub(crate) fn allocation(&self) -> CallId {
        self.frames[self.frames.len() - 1]
    }
}
