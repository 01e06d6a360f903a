//! The one lock, for rare events: a new context, the end of a window, a change in live bytes.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rustix::thread::sched_yield;

use crate::common::{sys, thread_local_symbol};

const NOBODY: usize = 0;
/// How long [`with_patience`] waits: longer than a census of a large heap takes.
const PATIENCE_MILLIS: u64 = 5000;

/// A thread is known by the address of its own variable below.
static HOLDER: AtomicUsize = AtomicUsize::new(NOBODY);

// How often the holder has asked again, which instrumented signal and fork handlers can do.
thread_local_symbol!("heapsplit_lock_repeats", repeats, usize);

fn is_holder() -> bool {
    HOLDER.load(Relaxed) == repeats().addr()
}

fn try_acquire() -> bool {
    (HOLDER.compare_exchange(NOBODY, repeats().addr(), Acquire, Relaxed)).is_ok()
}

/// Returns whether this thread did not hold the lock already.
pub fn acquire() -> bool {
    if is_holder() {
        // SAFETY: only this thread uses its variable.
        unsafe { repeats().write_volatile(repeats().read_volatile() + 1) };
        return false;
    }
    while !try_acquire() {
        sched_yield();
    }
    true
}

pub fn release() {
    // SAFETY: only this thread uses its variable.
    match unsafe { repeats().read_volatile() } {
        0 => HOLDER.store(NOBODY, Release),
        // SAFETY: as above.
        more => unsafe { repeats().write_volatile(more - 1) },
    }
}

/// Does nothing if this thread was interrupted while it held the lock.
pub fn with<T>(action: impl FnOnce() -> T) -> Option<T> {
    let result = acquire().then(action);
    release();
    result
}

/// For the end of the process. It acts even if this thread was interrupted while it held the lock,
/// and gives up if another keeps the lock, since that one may never run again.
pub fn with_patience(action: impl FnOnce()) {
    if is_holder() {
        return action();
    }
    let start = sys::milliseconds();
    while !try_acquire() {
        if sys::milliseconds() - start > PATIENCE_MILLIS {
            return;
        }
        sched_yield();
    }
    action();
    release();
}
