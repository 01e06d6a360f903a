//! The run's three clocks: time, bytes allocated, and work.
//!
//! Work is counted in loop iterations, so that it repeats from run to run and still advances in a
//! phase that only reads. The run's length is not known beforehand, so whenever the windows are
//! used up, neighbours are merged.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use rustix::time::ClockId;

use crate::common::sys;
use crate::{lock, shadow};

/// The unit of work.
pub const STEPS_PER_REPORT: u64 = 1024;
const BYTES_PER_REPORT: u64 = 16 << 10;
/// An epoch ends when the bytes clock has grown by this fraction, or the work clock by the next.
const EPOCH_BYTES_DIVISOR: u64 = 200;
const EPOCH_WORK_DIVISOR: u64 = 5;
/// The run's last epochs are its teardown. Blocks that are freed then count as survivors.
pub const TEARDOWN_EPOCHS: u64 = 2;

static RAN_BEFORE: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);
static WORK: AtomicU64 = AtomicU64::new(0);
static WINDOW: AtomicU64 = AtomicU64::new(0);
static WINDOW_LENGTH: AtomicU64 = AtomicU64::new(1);
static EPOCH: AtomicU64 = AtomicU64::new(0);
static EPOCH_BYTES_END: AtomicU64 = AtomicU64::new(0);
static EPOCH_WORK_END: AtomicU64 = AtomicU64::new(0);

/// One thread's view of the clock of bytes: those that it has allocated, but not yet reported.
#[repr(transparent)]
pub struct OwnBytes(AtomicU64);

impl OwnBytes {
    /// The bytes allocated so far, as this thread sees them.
    #[inline(always)]
    pub fn now(&self) -> u64 {
        BYTES.load(Relaxed) + self.unreported()
    }

    pub fn unreported(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn clear(&self) {
        self.0.store(0, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, size: u64) {
        let unreported = self.unreported() + size;
        self.0.store(unreported, Relaxed);
        if unreported >= BYTES_PER_REPORT || self.now() > EPOCH_BYTES_END.load(Relaxed) {
            self.clear();
            if BYTES.fetch_add(unreported, Relaxed) + unreported > EPOCH_BYTES_END.load(Relaxed) {
                next_epoch();
            }
        }
    }
}

/// It wraps, as does the next.
#[inline(always)]
pub fn millis() -> u32 {
    sys::milliseconds() as u32
}

/// The CPU time of all threads.
pub fn running_millis() -> u32 {
    (sys::milliseconds_on(ClockId::ProcessCPUTime) as u32)
        .wrapping_add(RAN_BEFORE.load(Relaxed) as u32)
}

/// The kernel starts that time again in a copy of the process, which must go on from the original's.
pub fn run_on_from(millis: u32) {
    RAN_BEFORE.store(millis.into(), Relaxed);
}

pub fn reported_bytes() -> u64 {
    BYTES.load(Relaxed)
}

#[inline(always)]
pub fn epoch() -> u64 {
    EPOCH.load(Relaxed)
}

#[inline(always)]
pub fn window_length() -> u64 {
    WINDOW_LENGTH.load(Relaxed)
}

/// The work that the windows so far cover.
pub fn covered_work() -> u64 {
    (WINDOW.load(Relaxed) + 1) * window_length()
}

/// Says whether a window has ended.
pub fn add_work() -> bool {
    let work = WORK.fetch_add(1, Relaxed) + 1;
    if work > EPOCH_WORK_END.load(Relaxed) {
        next_epoch();
    }
    work >= covered_work() && lock::with(next_window).is_some()
}

#[cold]
fn next_epoch() {
    let (bytes, work) = (BYTES.load(Relaxed), WORK.load(Relaxed));
    EPOCH_BYTES_END.store(bytes + bytes / EPOCH_BYTES_DIVISOR, Relaxed);
    EPOCH_WORK_END.store(work + work / EPOCH_WORK_DIVISOR, Relaxed);
    EPOCH.fetch_add(1, Relaxed);
}

fn next_window() {
    let work = WORK.load(Relaxed);
    while work / window_length() >= shadow::WINDOWS {
        shadow::merge_windows();
        WINDOW_LENGTH.store(2 * window_length(), Relaxed);
    }
    WINDOW.store(work / window_length(), Relaxed);
    shadow::set_window(work / window_length());
}

pub fn restart() {
    for clock in [
        &BYTES,
        &WORK,
        &WINDOW,
        &EPOCH,
        &EPOCH_BYTES_END,
        &EPOCH_WORK_END,
    ] {
        clock.store(0, Relaxed);
    }
    WINDOW_LENGTH.store(1, Relaxed);
    shadow::set_window(0);
}
