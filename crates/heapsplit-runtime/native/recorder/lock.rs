//! The one lock, for rare events: a new context, the end of a window, a change in live bytes.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

use crate::clock;
use crate::common::{sys, thread_local_symbol};

static LOCKED: AtomicBool = AtomicBool::new(false);

// How often this thread holds the lock. Instrumented signal and fork handlers can ask again.
thread_local_symbol!("heapsplit_lock_depth", depth, usize);

/// How long [`with_patience`] waits: longer than a census of a large heap takes.
const PATIENCE_MILLIS: u32 = 5000;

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

/// Like [`with`], but gives up if the lock stays taken, since its holder may never run again.
/// The caller has blocked signals.
pub fn with_patience<T>(action: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: only this thread uses its variable.
    if unsafe { depth().read_volatile() } > 0 {
        return None;
    }
    let start = clock::millis();
    while LOCKED.swap(true, Acquire) {
        if clock::millis().wrapping_sub(start) > PATIENCE_MILLIS {
            return None;
        }
        sys::sched_yield();
    }
    let result = action();
    LOCKED.store(false, Release);
    Some(result)
}
