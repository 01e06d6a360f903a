//! The limits that keep time and memory in proportion to the input. `docs/llvm.md` lists them.

/// A call must stand for fewer frames than this. Real inlining nests far less deeply.
pub const MAX_NESTING: usize = 4096;

/// One stack may stand for this many paths. Past that it is too ambiguous to hint.
pub(crate) const MAX_PATHS: usize = 512;

/// The most tail calls that may be missing between two frames.
pub(crate) const MAX_TAIL_CALLS: usize = 12;

/// A small input can stand for very many frames, by naming one stack often or by being ambiguous.
/// It may stand for this many, and for more in proportion to its size.
pub const BASE_FRAMES: usize = 1 << 22;
