//! When freed pages go back to the system, and whether that takes the background thread.
//!
//! At first they go at once, and no thread is needed. Two kinds of program need more:
//!
//! - One that keeps refilling what it freed would pay a fault for every page, every time. Once it
//!   shows itself it gets a delay, and something must purge when the delay is over.
//! - In one with threads, a page can be emptied by another thread than its owner, who may be asleep.

use core::ffi::c_void;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use crate::common::mimalloc::mi_register_deferred_free;
use crate::common::{PAGE_SIZE, sys};
use crate::gate::Inside;
use crate::{arenas, background, gate, thread};

/// The bytes that may be faulted in, beyond one and a half times the peak resident size, before
/// the delay starts. A table that grows by doubling stays below that.
const SLACK: usize = 16 << 20;
const OCCASIONS_PER_CHECK: u32 = 8;
const MOST_COSTLY_PURGES: u32 = 8;

static NEEDS_DELAY: AtomicBool = AtomicBool::new(false);
static DELAYED: AtomicBool = AtomicBool::new(false);
static HAS_THREADS: AtomicBool = AtomicBool::new(false);
/// glibc's flag is never reset, so it says nothing about the child of a process with threads.
static FIRST_THREAD_SEEN: AtomicBool = AtomicBool::new(false);
static OCCASIONS: AtomicU32 = AtomicU32::new(0);
static COSTLY_PURGES: AtomicU32 = AtomicU32::new(0);

pub fn configure() {
    purge_at_once();
    // SAFETY: the function needs no argument, and does not allocate.
    unsafe { mi_register_deferred_free(Some(on_heartbeat), null_mut()) };
}

fn purge_at_once() {
    arenas::stop_delaying();
    DELAYED.store(false, Relaxed);
    NEEDS_DELAY.store(arenas::users_delay() > 0, Relaxed);
}

/// Starts the background thread and the delay, if they are needed by now.
///
/// The slow path of allocation calls this, since a thread cannot be started from just anywhere.
/// The functions below only take note of a need, and send the next allocation that way.
///
/// The caller must have a gate. One without may be the last thread, running the exit handlers, and a
/// background thread that came and went then would call `exit` a second time.
pub fn review(_: &Inside) {
    look_for_first_thread();
    let needs_delay = NEEDS_DELAY.load(Relaxed);
    let needs_sweeps = needs_delay || HAS_THREADS.load(Relaxed) || gate::owners() > 1;
    if needs_sweeps && background::may_purge() || background::has_chores() {
        background::start();
    }
    if needs_delay && !DELAYED.load(Relaxed) {
        DELAYED.store(true, Relaxed);
        arenas::start_delaying(background::may_purge() && background::is_running());
    }
}

/// `pthread_create` calls `calloc`. That may be the last allocation before the new thread frees
/// what its sleeping parent made.
#[inline(always)]
pub fn look_for_first_thread() {
    if sys::has_made_threads() && !FIRST_THREAD_SEEN.load(Relaxed) {
        FIRST_THREAD_SEEN.store(true, Relaxed);
        HAS_THREADS.store(true, Relaxed);
        thread::go_slowly();
    }
}

/// mimalloc's heartbeat is too slow for a program that allocates only a few large blocks, or whose
/// threads end young. So each such block and each new thread is an occasion to look.
#[cold]
pub fn count_occasion() {
    if !NEEDS_DELAY.load(Relaxed)
        && (OCCASIONS.fetch_add(1, Relaxed)).is_multiple_of(OCCASIONS_PER_CHECK)
    {
        look_for_refills();
    }
}

extern "C" fn on_heartbeat(_force: bool, _beats: u64, _: *mut c_void) {
    if !DELAYED.load(Relaxed) {
        look_for_refills();
    }
}

fn look_for_refills() {
    // SAFETY: any bits make a `rusage`, and the kernel writes one.
    let usage = unsafe {
        let mut usage: libc::rusage = core::mem::zeroed();
        _ = sys::call(
            libc::SYS_getrusage,
            [libc::RUSAGE_SELF as usize, &raw mut usage as usize],
        );
        usage
    };
    let faults = (usage.ru_minflt + usage.ru_majflt) as usize;
    if faults * PAGE_SIZE > usage.ru_maxrss as usize * 1024 * 3 / 2 + SLACK {
        ask_for_delay();
    }
}

/// Purging a page of a file costs as much as hundreds of faults, so a few are reason enough.
pub fn count_costly_purge() {
    if COSTLY_PURGES.fetch_add(1, Relaxed) == MOST_COSTLY_PURGES {
        ask_for_delay();
    }
}

fn ask_for_delay() {
    NEEDS_DELAY.store(true, Relaxed);
    thread::go_slowly();
}

/// The child has no background thread, so it starts afresh.
pub fn after_fork_in_child() {
    FIRST_THREAD_SEEN.store(sys::has_made_threads(), Relaxed);
    HAS_THREADS.store(false, Relaxed);
    purge_at_once();
    arenas::after_fork_in_child();
    COSTLY_PURGES.store(0, Relaxed);
}
