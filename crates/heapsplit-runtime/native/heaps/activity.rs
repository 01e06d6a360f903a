//! Whether the program has called the allocator lately, so that the background thread can sleep
//! for as long as the program is idle.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;

use crate::common::sys;

const QUIET: u32 = 0;
const ACTIVE: u32 = 1;
/// Quiet, and the background thread waits to hear of a call.
const AWAITED: u32 = 2;

static STATE: AtomicU32 = AtomicU32::new(QUIET);

pub fn report() {
    if STATE.load(SeqCst) != ACTIVE && STATE.swap(ACTIVE, SeqCst) == AWAITED {
        sys::wake(&STATE);
    }
}

/// Whether there was a report since the last call of this function.
pub fn take() -> bool {
    STATE.swap(QUIET, SeqCst) == ACTIVE
}

/// Sleeps until there is a report to take, or until the time is up.
pub fn wait(milliseconds: Option<u64>) {
    if (STATE.compare_exchange(QUIET, AWAITED, SeqCst, SeqCst)).is_ok() {
        sys::wait_while(&STATE, AWAITED, milliseconds);
    }
}
