//! The thread that goes on while the program is idle, or busy without allocating.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

use rustix::time::{ClockId, clock_gettime};

use crate::base::sys;
use crate::base::threading::Request;
use crate::own_thread::{self, Rights};
use crate::usage::Mappings;
use crate::{memory, settings, snapshot, state};

const TICK: u64 = 50;
/// A look at the watched blocks covers this fraction of the work so far.
const WINDOW_DIVISOR: u64 = 32;
/// The resident bytes are read this often in each span of the timeline.
const READINGS_PER_SPAN: u64 = 4;
/// A look waits for this many times the CPU time that the last one took, and a snapshot for this many.
const LOOK_THRIFT: u64 = 25;
const SNAPSHOT_THRIFT: u64 = 200;

/// Call this now and then. The thread ends when the program's rights change, and a `fork` leaves it behind.
pub fn start() {
    if let Some(process) = memory::process().filter(|_| settings::period().is_some()) {
        own_thread::start(process, run);
    }
}

extern "C" fn run() {
    own_thread::leave_files();
    _ = rustix::thread::set_name(c"heapsplit");
    let (rights, mut counted) = (Rights::of_program(), 0);
    let (mut next_reading, mut next_look, mut next_snapshot, mut written) = (0, 0, 0, 0);
    let mut request = snapshot::in_folder("request").map(|it| Request::new(&it));
    while !rights.are_below_own() && rights == Rights::of_program() {
        if memory::has_room() {
            let now = state::with(|state| {
                state.observe();
                let span_millis = state.samples.timeline.span_millis();
                (
                    state.samples.clock,
                    state.changes,
                    !state.watched.is_empty(),
                    span_millis,
                )
            });
            let (clock, changes, has_watched, span_millis) = now.unwrap_or_default();
            if clock.millis >= next_reading {
                read_resident();
                next_reading = clock.millis + span_millis / READINGS_PER_SPAN;
            }
            if has_watched && clock.work >= next_look {
                next_look = clock.work
                    + (clock.work / WINDOW_DIVISOR).max(LOOK_THRIFT * cost_of(look) / 1000);
            }
            let is_asked = request.as_mut().is_ok_and(|it| it.is_new());
            if is_asked || (changes != written && clock.millis >= next_snapshot) {
                let pause = SNAPSHOT_THRIFT * cost_of(|| snapshot::write(false)) / 1000;
                next_snapshot = clock.millis + pause.max(settings::period().unwrap_or_default());
                written = changes;
            }
        }
        let spent = own_micros();
        charge(spent - core::mem::replace(&mut counted, spent));
        sys::sleep_for(TICK);
    }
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

/// Does a job, and returns its CPU time in microseconds.
fn cost_of(job: fn()) -> u64 {
    let before = own_micros();
    job();
    own_micros() - before
}

fn own_micros() -> u64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as u64 * 1_000_000 + time.tv_nsec as u64 / 1000
}

fn charge(micros: u64) {
    memory::process().map(|it| it.own_micros.fetch_add(micros, Relaxed));
}
