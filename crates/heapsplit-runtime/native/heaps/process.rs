//! The order in which the runtime starts, forks and ends.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use crate::common::{mimalloc, run_first, run_from, standstill, sys};
use crate::{background, cold, metrics, purging, registry, stats, thread};

static STARTED: AtomicBool = AtomicBool::new(false);

run_first!(start);

/// Runs before mimalloc starts and before there are threads.
pub fn start() {
    if STARTED.load(Relaxed) {
        return;
    }
    STARTED.store(true, Relaxed);
    registry::note_limits();
    thread::watch_endings();
    // Locks are taken from the outside in: ours below, then mimalloc's, and the cold file's last.
    cold::watch_forks();
    mimalloc::start();
    registry::adopt_main_heap();
    sys::watch_forks(before_fork, in_parent, in_child);
}

run_from!(".init_array.00100", configure);

/// Libraries have been set up by now, so a thread can be started.
extern "C" fn configure() {
    background::configure();
    purging::configure();
    stats::configure();
    metrics::configure();
    cold::configure();
    start_chores();
}

extern "C" fn before_fork() {
    standstill::hold_streams();
    background::before_fork();
    thread::stop_others();
}

extern "C" fn in_parent() {
    standstill::end();
    // SAFETY: this follows `before_fork`.
    unsafe { background::after_fork(false) };
    standstill::release_streams(false);
}

extern "C" fn in_child() {
    standstill::end_in_child();
    standstill::release_streams(true);
    thread::forget_others();
    // SAFETY: this follows `before_fork`.
    unsafe { background::after_fork(true) };
    purging::after_fork_in_child();
    start_chores();
}

fn start_chores() {
    if background::has_chores() {
        // The background thread stays only while some other thread has a gate.
        drop(thread::enter());
        background::start();
    }
}

// mimalloc's destructor has priority 101, and runs next.
run_from!(".fini_array.00102", end_process);

extern "C" fn end_process() {
    background::stop();
    thread::retire();
    stats::report();
}
