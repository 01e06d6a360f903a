//! Bringing the other threads to a standstill outside the allocator, for a `fork` or a last count.
//!
//! mimalloc's threads change their own pages without locks, and the child of a `fork` takes those
//! pages over. So no thread may be halfway through such a change.
//!
//! A thread marks itself inside, and then asks whether there [is one](is_on). The stopper starts one,
//! has the kernel run a barrier on every thread, and then reads the marks. Both sides give up after
//! a while, since a thread that a signal has caught inside may be waiting for the stopper.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32};

use rustix::thread::{MembarrierCommand, membarrier};

use super::{sys, thread_local_symbol};

/// In milliseconds.
const STOPPERS_PATIENCE: u64 = 2000;
const WAITERS_PATIENCE: u64 = 5000;

static STOPPERS: AtomicU32 = AtomicU32::new(0);
static MAY_USE_BARRIER: AtomicBool = AtomicBool::new(true);
static HOLDS_STREAMS: AtomicBool = AtomicBool::new(false);

// How many standstills this thread has begun. It goes on allocating meanwhile.
thread_local_symbol!("heapsplit_standstills", own_count, u32);

unsafe extern "C" {
    safe fn _IO_list_lock();
    safe fn _IO_list_unlock();
    safe fn _IO_list_resetlock();
}

/// Takes the lock on the list of stdio's streams. Call this first before a `fork`.
///
/// `fork` takes that lock after its handlers have run. By then its holder might be waiting for a
/// stream whose own holder waits for the allocator. glibc's `malloc` is locked in this order too.
pub fn hold_streams() {
    if sys::has_made_threads() {
        _IO_list_lock();
        HOLDS_STREAMS.store(true, Relaxed);
    }
}

pub fn release_streams(in_child: bool) {
    match (HOLDS_STREAMS.swap(false, Relaxed), in_child) {
        (false, _) => {}
        (true, false) => _IO_list_unlock(),
        (true, true) => _IO_list_resetlock(),
    }
}

/// `divert` makes threads ask, if they do not always. `are_outside` reads the others' marks.
pub fn begin(divert: impl Fn(), are_outside: impl Fn() -> bool) {
    // SAFETY: only this thread uses its variable.
    unsafe { *own_count() += 1 };
    STOPPERS.fetch_add(1, SeqCst);
    let deadline = sys::milliseconds() + STOPPERS_PATIENCE;
    while sys::has_made_threads() && sys::milliseconds() < deadline {
        divert();
        // Without the call, a store still reaches the other processors long before a sleep ends.
        if !barrier_on_all_threads() {
            sys::sleep_for(1);
        }
        if are_outside() {
            return;
        }
        sys::sleep_for(1);
    }
}

pub fn end() {
    // SAFETY: only this thread uses its variable.
    unsafe { *own_count() -= 1 };
    STOPPERS.fetch_sub(1, SeqCst);
    sys::wake(&STOPPERS);
}

pub fn end_in_child() {
    // SAFETY: only this thread uses its variable.
    unsafe { *own_count() = 0 };
    STOPPERS.store(0, SeqCst);
}

/// Whether this thread must step outside and [`wait`].
#[inline(always)]
pub fn is_on() -> bool {
    // SAFETY: only this thread uses its variable.
    STOPPERS.load(SeqCst) != 0 && unsafe { *own_count() } == 0
}

/// Returns whether the standstill has ended. If not, the caller goes ahead all the same.
#[cold]
pub fn wait() -> bool {
    let deadline = sys::milliseconds() + WAITERS_PATIENCE;
    loop {
        match (
            STOPPERS.load(SeqCst),
            deadline.saturating_sub(sys::milliseconds()),
        ) {
            (0, _) => return true,
            (_, 0) => return false,
            (stoppers, left) => sys::wait_while(&STOPPERS, stoppers, Some(left)),
        }
    }
}

/// For a sandbox that ends a program which calls `membarrier`.
pub fn forbid_barriers() {
    MAY_USE_BARRIER.store(false, Relaxed);
}

/// Has every running thread of this process pass a memory barrier. It fails before Linux 4.14.
pub fn barrier_on_all_threads() -> bool {
    // Registering again costs nothing.
    MAY_USE_BARRIER.load(Relaxed)
        && membarrier(MembarrierCommand::RegisterPrivateExpedited).is_ok()
        && membarrier(MembarrierCommand::PrivateExpedited).is_ok()
}
