//! The `heapsplit.profile` format, whose layout `docs/formats-and-limits.md` describes, and the
//! table of call sites from which the recorder makes a profile's stacks.
//!
//! It needs no `std`, so that the recorder can use it inside a program. This is a private part of
//! the `heapsplit` command: use `heapsplit-profile` to read profiles.
#![doc(hidden)]
#![no_std]

extern crate alloc;

mod fields;
mod read;
mod sites;
mod tally;
mod timeline;
mod write;

pub use fields::{DENSITY_SCALE, FIELD_COUNT, Field, RUN_SHARE_SCALE, Sums};
pub use read::{Error, Reader};
pub use sites::{Site, SiteTable};
pub use tally::Tally;
pub use timeline::{Span, Timeline, Tracker};
pub use write::encode;

/// How a profile starts. The NUL makes version control treat the file as binary.
pub const MAGIC: &[u8] = b"heapsplit.profile\0";
/// The flag that says that some times were converted from instruction counts.
pub const NOMINAL_TIME: u64 = 1;
/// The flag of the sampler's own files. Each frame's `line_offset` is an address in a binary, whose
/// build id in hexadecimal, a space and its path make up the `name`.
pub const ADDRESSES: u64 = 2;
const VERSION: u64 = 1;
const CHECKSUM_SIZE: usize = 8;
/// As in LLVM's format, shared tails would let a small file ask for quadratic memory. The writer
/// shares no more than this many frames per stack, and the reader holds it to that.
const MAX_SHARED_FRAMES: usize = 256;

/// One call in a stack. The default stands for code outside the program.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame<'a> {
    /// The GUID of the function that holds the call.
    pub function: u64,
    /// The call's line minus the function's first line.
    pub line_offset: u32,
    /// The call's column.
    pub column: u32,
    /// Whether the function was inlined into the next frame's.
    pub inline: bool,
    /// The function's name, or nothing.
    pub name: &'a str,
    /// The source file and line.
    pub location: Option<(&'a str, u32)>,
}

fn checksum(data: &[u8]) -> [u8; CHECKSUM_SIZE] {
    let hash = blake3::hash(data);
    core::array::from_fn(|index| hash.as_bytes()[index])
}
