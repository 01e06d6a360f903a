//! The one lock, for rare events: a new context, a new thread, the end of a window.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

use crate::common::{sys, thread_local_symbol};

static LOCKED: AtomicBool = AtomicBool::new(false);

// How often this thread holds the lock. Instrumented signal and fork handlers can ask again.
thread_local_symbol!("heapsplit_lock_depth", depth, usize);

/// Returns whether this thread did not hold the lock already.
pub fn acquire() -> bool {
    // SAFETY: only this thread uses its variable.
    let before = unsafe { depth().read_volatile() };
    // SAFETY: as above.
    unsafe { depth().write_volatile(before + 1) };
    while before == 0 && LOCKED.swap(true, Acquire) {
        sys::sched_yield();
    }
    before == 0
}

pub fn release() {
    // SAFETY: only this thread uses its variable.
    let after = unsafe { depth().read_volatile() } - 1;
    if after == 0 {
        LOCKED.store(false, Release);
    }
    // SAFETY: as above.
    unsafe { depth().write_volatile(after) };
}

/// Does nothing if this thread was interrupted while it held the lock.
pub fn with<T>(action: impl FnOnce() -> T) -> Option<T> {
    let result = acquire().then(action);
    release();
    result
}
