//! What a library does with its own blocks cannot be seen. So they count as touched whenever the
//! program calls a library or is called by one, which keeps a busy table in one out of the cold heap.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::{blocks, shadow};

/// A byte in the arena that the program touches at each call to or from a library.
#[unsafe(export_name = "heapsplit_record_libraries")]
static MARKER: AtomicPtr<u8> = AtomicPtr::new(null_mut());

unsafe extern "C" {
    static __ehdr_start: u8;
    static _etext: u8;
}

/// The bounds of the executable's own code. A call from or to anywhere else involves a library.
#[unsafe(export_name = "heapsplit_record_code")]
static CODE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn start() {
    CODE[0].store((&raw const __ehdr_start).addr(), Relaxed);
    CODE[1].store((&raw const _etext).addr(), Relaxed);
    MARKER.store(blocks::unrecorded_byte(), Relaxed);
}

/// How many of the run's windows had a call to a library.
pub fn active_windows() -> u64 {
    shadow::usage(MARKER.load(Relaxed).addr(), 1, false).byte_windows
}
