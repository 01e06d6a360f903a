//! The thread that goes on while the program is idle, or busy without allocating.

use alloc::vec::Vec;
use core::ffi::c_void;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;

use rustix::time::{ClockId, clock_gettime};

use crate::base::{describe, sys, threading, warn};
use crate::usage::Mappings;
use crate::{memory, settings, snapshot, state, thread};

const TICK: u64 = 50;
/// A look at the watched blocks covers this fraction of the work so far.
const WINDOW_DIVISOR: u64 = 32;
/// The resident bytes are read this often in each span of the timeline.
const READINGS_PER_SPAN: u64 = 4;
/// A look waits for this many times the CPU time that the last one took, and a snapshot for this many.
const LOOK_THRIFT: u64 = 25;
const SNAPSHOT_THRIFT: u64 = 200;

/// The child of a `fork` starts its own, if it allocates enough.
pub fn start() {
    if settings::period().is_some()
        && memory::process().is_some_and(|it| !it.has_thread.swap(true, Relaxed))
        && let Err(error) = threading::spawn_without_signals(run)
    {
        let cause = describe(error);
        warn(format_args!(
            "cannot start a thread: {cause}; samples are written only at exit"
        ));
    }
}

extern "C" fn run(_: *mut c_void) -> *mut c_void {
    _ = rustix::thread::set_name(c"heapsplit");
    thread::inside(|| {
        let (mut next_look, mut next_snapshot, mut written) = (0, 0, 0);
        let mut request = snapshot::in_folder("request").map(|it| threading::Request::new(&it));
        let (mut next_reading, mut counted) = (0, 0);
        while !threading::is_alone() {
            sys::sleep_for(TICK);
            let now = state::with(|state| {
                state.observe();
                (
                    state.samples.clock,
                    state.changes,
                    !state.watched.is_empty(),
                    state.samples.timeline.span_millis(),
                )
            });
            let (clock, changes, has_watched, span_millis) = now.unwrap_or_default();
            if clock.millis >= next_reading {
                with_own_files(read_resident);
                next_reading = clock.millis + span_millis / READINGS_PER_SPAN;
            }
            if has_watched && clock.work >= next_look {
                let cost = with_own_files(look);
                next_look =
                    clock.work + (clock.work / WINDOW_DIVISOR).max(LOOK_THRIFT * cost / 1000);
            }
            let is_asked = request.as_mut().is_ok_and(|it| it.is_new());
            if is_asked || (changes != written && clock.millis >= next_snapshot) {
                let cost = with_own_files(|| snapshot::write(false));
                let period = settings::period().unwrap_or_default();
                (next_snapshot, written) = (
                    clock.millis + period.max(SNAPSHOT_THRIFT * cost / 1000),
                    changes,
                );
            }
            let spent = own_micros();
            charge(spent - core::mem::replace(&mut counted, spent));
        }
    });
    null_mut()
}

fn read_resident() {
    if let Some(bytes) = snapshot::anonymous_resident() {
        state::with(|state| state.note_resident(bytes));
    }
}

fn look() {
    let mappings = Mappings::read();
    let blocks = state::with(|state| {
        state.changes += 1;
        state.watched.keys().copied().collect::<Vec<_>>()
    });
    // The lock is given up between blocks, so that the program never waits for long.
    for block in blocks.into_iter().flatten() {
        state::with(|state| {
            let now = state.samples.clock.work;
            state
                .watched
                .get_mut(&block)
                .map(|it| it.look(&mappings, now))
        });
    }
}

/// Returns the job's CPU time in microseconds.
fn with_own_files(job: fn()) -> u64 {
    let mut cost = 0;
    threading::with_own_files(&mut || {
        thread::inside(job);
        cost = own_micros();
    });
    charge(cost);
    cost
}

fn own_micros() -> u64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}

fn charge(micros: u64) {
    memory::process().map(|it| it.own_micros.fetch_add(micros, Relaxed));
}
