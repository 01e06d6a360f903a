//! What a library does with its own blocks cannot be seen. So they count as touched whenever the
//! program calls a library, which keeps a busy table in one out of the cold heap.

use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use crate::{blocks, shadow};

/// A byte in the arena that the program touches before each call to a library.
#[unsafe(export_name = "heapsplit_record_libraries")]
static MARKER: AtomicPtr<u8> = AtomicPtr::new(null_mut());

pub fn start() {
    MARKER.store(blocks::unrecorded_byte(), Relaxed);
}

/// How many of the run's windows had a call to a library.
pub fn active_windows() -> u64 {
    shadow::usage(MARKER.load(Relaxed).addr(), 1, false).byte_windows
}
