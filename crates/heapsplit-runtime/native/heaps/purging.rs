//! When freed pages go back to the system.
//!
//! They go at once, because after a delay mimalloc purges only if the program calls it again. But
//! a program that keeps refilling what it freed would pay a fault for every page, every time. Such
//! a program does call again, so once it shows itself it gets a delay.

use core::ffi::{c_long, c_void};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use crate::common::mimalloc::*;
use crate::common::{PAGE_SIZE, sys};

/// In milliseconds. mimalloc waits four times as long with whole slabs.
const DELAY: c_long = 25;
/// The bytes that may be faulted in, beyond twice the peak resident size, before the delay starts.
const SLACK: usize = 16 << 20;
const LARGE_BLOCKS_PER_CHECK: u32 = 8;

static DELAYED: AtomicBool = AtomicBool::new(false);
static LARGE_BLOCKS: AtomicU32 = AtomicU32::new(0);

/// `MIMALLOC_PURGE_DELAY` overrides all of this.
pub fn configure() {
    mi_option_set_default(OPTION_PURGE_DELAY, 0);
    mi_register_deferred_free(on_heartbeat, null_mut());
}

/// mimalloc's heartbeat is too slow for a program that allocates only a few large blocks.
#[cold]
pub fn count_large_block() {
    if !DELAYED.load(Relaxed)
        && (LARGE_BLOCKS.fetch_add(1, Relaxed)).is_multiple_of(LARGE_BLOCKS_PER_CHECK)
    {
        check();
    }
}

extern "C" fn on_heartbeat(_force: bool, _beats: u64, _: *mut c_void) {
    if !DELAYED.load(Relaxed) {
        check();
    }
}

fn check() {
    let mut usage = sys::Usage::default();
    sys::getrusage(sys::RUSAGE_SELF, &mut usage);
    if usage.minor_faults * PAGE_SIZE > 2 * 1024 * usage.peak_kibibytes + SLACK {
        DELAYED.store(true, Relaxed);
        mi_option_set_default(OPTION_PURGE_DELAY, DELAY);
    }
}
