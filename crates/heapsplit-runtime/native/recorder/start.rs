//! Starting the recorder, in a new process and in the child of a `fork`.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use crate::common::{mimalloc, run_first, run_from, standstill, sys};
use crate::{
    arena, census, clock, contexts, ending, falls, header, lock, resident, scratch, shadow,
    signals, snapshots, space, tables, thread, totals, unseen,
};

static STARTED: AtomicBool = AtomicBool::new(false);

run_first!(start);

/// Runs before any instrumented code, and before there are threads.
pub fn start() {
    if STARTED.swap(true, Relaxed) {
        return;
    }
    space::start();
    thread::start();
    mimalloc::start();
    arena::start();
    shadow::start();
    contexts::start();
    totals::start();
    census::start();
    scratch::start();
    tables::start();
    unseen::start();
    ending::note_process();
    // After mimalloc's handlers, so that threads stop before its locks are taken.
    sys::watch_forks(before_fork, in_parent, in_child);
}

run_from!(".init_array.00100", prepare_ending);

extern "C" fn prepare_ending() {
    ending::choose_destination();
    signals::start();
    snapshots::start();
}

extern "C" fn before_fork() {
    standstill::hold_streams();
    thread::stop_others();
    lock::acquire();
}

extern "C" fn in_parent() {
    lock::release();
    standstill::end();
    standstill::release_streams(false);
}

/// The child is a run of its own. The blocks that it inherits count only for their accesses.
extern "C" fn in_child() {
    lock::release();
    standstill::end_in_child();
    standstill::release_streams(true);
    mimalloc::mix_abandon_lost_threads();
    ending::note_process();
    header::disown();
    shadow::clear();
    clock::restart();
    thread::forget_others();
    for recording in thread::all() {
        recording.totals.flush();
        recording.bytes.clear();
    }
    totals::clear();
    falls::restart();
    resident::restart();
    snapshots::start();
}
