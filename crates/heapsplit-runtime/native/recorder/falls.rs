//! Finding the falls: the moments at which the heap peaks, and those at which it has come down.
//!
//! Only blocks that share pages count here. A larger one takes its pages with it when it is freed,
//! so a table that doubles would be a fall in which nothing is at stake.
//!
//! A trough is known only afterwards, and the program's teardown looks just like a fall. So each
//! time that the program goes on without the heap dropping, the [`census`] takes a reading, which
//! replaces any earlier one of that fall. The last reading stands once the heap grows again or the
//! program ends. A teardown has no such rest after it, and is never read.

use core::cell::Cell;
use core::sync::atomic::AtomicI64;
use core::sync::atomic::Ordering::Relaxed;

use crate::clock::OwnBytes;
use crate::header::Header;
use crate::{census, clock, contexts, lock, pins};

/// A thread reports once its live bytes have changed by this much.
const BYTES_PER_REPORT: u64 = 16 << 10;
/// A fall takes the heap down by this fraction of its largest size, and ends when this fraction of
/// the drop has come back.
const FALL_DIVISOR: i64 = 5;
const LEAST_DROP: i64 = 1 << 20;
/// A reading visits every context, so a program with many needs a larger drop to pay for one.
const DROP_PER_CONTEXT: i64 = 32;
/// The heap is at rest while it stays within this fraction of where it last dropped to.
const STEP_DIVISOR: i64 = 64;
/// A program is idle after this long, if it ran for less than the following fraction of that time.
const IDLE_MILLIS: u32 = 250;
const IDLE_DIVISOR: u32 = 8;
/// A rest counts only if it lasts this fraction of the fall's earlier rests. So a pause in the
/// teardown does not undo a long rest, and a slow fall does not need endless readings.
const REST_DIVISOR: u32 = 4;

/// The live bytes of the blocks that share pages.
static LIVE: AtomicI64 = AtomicI64::new(0);
static WATCH: Locked = Locked(Cell::new(Watch::new()));

struct Locked(Cell<Watch>);

// SAFETY: only `with_watch` reaches inside, and it holds the lock.
unsafe impl Sync for Locked {}

#[derive(Clone, Copy)]
struct Watch {
    largest: i64,
    peak: i64,
    fall: Option<Fall>,
    /// The largest drop among the falls in the census.
    largest_drop: i64,
}

/// The fall under way.
#[derive(Clone, Copy)]
struct Fall {
    low: i64,
    step: Step,
    /// The length of the rests that were read, in milliseconds.
    rested: u32,
    /// The drop at the latest reading.
    read_drop: Option<i64>,
}

/// The last time that the heap dropped noticeably.
#[derive(Clone, Copy)]
struct Step {
    live: i64,
    epoch: u64,
    millis: u32,
    running_millis: u32,
    is_read: bool,
}

/// The change in live bytes that one thread has not reported yet.
#[repr(transparent)]
pub struct OwnLive(AtomicI64);

impl OwnLive {
    pub fn unreported(&self) -> i64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn allocated(&self, header: &Header, clock: &OwnBytes) {
        if pins::shares_a_page(header) {
            self.change(header.size() as i64, clock);
        }
    }

    #[inline(always)]
    pub fn freed(&self, header: &Header, clock: &OwnBytes) {
        census::note_freed(header);
        if pins::shares_a_page(header) {
            self.change(-(header.size() as i64), clock);
        } else {
            // A table is freed just after its entries, and the trough must come after that.
            self.report(clock);
        }
    }

    #[inline(always)]
    fn change(&self, bytes: i64, clock: &OwnBytes) {
        let unreported = self.unreported() + bytes;
        self.0.store(unreported, Relaxed);
        if unreported.unsigned_abs() >= BYTES_PER_REPORT {
            self.report(clock);
        }
    }

    #[cold]
    fn report(&self, clock: &OwnBytes) {
        LIVE.fetch_add(self.0.swap(0, Relaxed), Relaxed);
        lock::with(|| with_watch(|it| it.observe(LIVE.load(Relaxed), clock.now())));
    }
}

/// The live bytes of the blocks that share pages, as far as threads have reported them.
pub fn reported_live() -> i64 {
    LIVE.load(Relaxed)
}

/// Closes the last fall.
pub fn finish() {
    lock::with_patience(|| with_watch(|it| it.finish(LIVE.load(Relaxed))));
}

/// The child of a `fork` has its parent's live bytes, but none of its falls.
pub fn restart() {
    lock::with(|| with_watch(|it| *it = Watch::new()));
    census::restart();
}

/// The caller holds the lock. The action works on a copy, so that a signal which ends the program
/// meanwhile finds the state from before it.
fn with_watch(action: impl FnOnce(&mut Watch)) {
    let mut watch = WATCH.0.get();
    action(&mut watch);
    WATCH.0.set(watch);
}

impl Watch {
    const fn new() -> Self {
        Self {
            largest: 0,
            peak: 0,
            fall: None,
            largest_drop: 0,
        }
    }

    /// `now` is the clock of bytes allocated.
    fn observe(&mut self, live: i64, now: u64) {
        let Some(mut fall) = self.fall else {
            return self.observe_between_falls(live, now);
        };
        let drop = self.peak - fall.low;
        let has_ended = live - fall.low > drop / FALL_DIVISOR;
        if !fall.step.is_read && (has_ended || fall.is_resting()) {
            // What the next peak has allocated so far would hide the holes that this fall left.
            census::read(has_ended);
            (fall.step.is_read, fall.read_drop) = (true, Some(drop));
        }
        if has_ended {
            self.close(fall);
            return self.rise(live, now);
        }
        if live < fall.step.live - fall.step.live / STEP_DIVISOR {
            if fall.step.is_read {
                fall.rested = fall.rested.saturating_add(fall.step.age());
            }
            fall.step = Step::now(live);
        }
        if live <= fall.low + BYTES_PER_REPORT as i64 / 2 {
            fall.low = fall.low.min(live);
            census::mark_trough(now);
        }
        self.fall = Some(fall);
    }

    fn observe_between_falls(&mut self, live: i64, now: u64) {
        let least_drop = (self.largest / FALL_DIVISOR)
            .max(LEAST_DROP)
            .max(DROP_PER_CONTEXT * contexts::count() as i64);
        if live > self.peak {
            self.rise(live, now);
        } else if self.peak - live >= least_drop {
            census::mark_trough(now);
            self.fall = Some(Fall {
                low: live,
                step: Step::now(live),
                rested: 0,
                read_drop: None,
            });
        }
    }

    fn rise(&mut self, live: i64, now: u64) {
        (self.peak, self.largest) = (live, self.largest.max(live));
        census::mark_peak(now);
        // Beside today's heap, the falls of its early days would not have counted.
        if self.largest_drop > 0 && self.largest_drop < self.largest / FALL_DIVISOR {
            self.largest_drop = 0;
            census::forget_falls();
        }
    }

    fn finish(&mut self, live: i64) {
        let Some(mut fall) = self.fall else {
            return;
        };
        // A long rest is read again, since the pages of its end are those that the user sees.
        if fall.step.is_read || fall.is_resting() {
            census::read(false);
            fall.read_drop = Some(self.peak - live);
        }
        self.close(fall);
    }

    fn close(&mut self, fall: Fall) {
        self.fall = None;
        if let Some(drop) = fall.read_drop {
            self.largest_drop = self.largest_drop.max(drop);
            census::add_reading();
        }
    }
}

impl Fall {
    /// Whether the program has gone on since the last step, by working or by waiting.
    fn is_resting(&self) -> bool {
        let age = self.step.age();
        let ran = || clock::running_millis().wrapping_sub(self.step.running_millis);
        let is_idle = || age >= IDLE_MILLIS && ran() < age / IDLE_DIVISOR;
        age >= self.rested / REST_DIVISOR
            && (clock::epoch() >= self.step.epoch + clock::TEARDOWN_EPOCHS || is_idle())
    }
}

impl Step {
    fn now(live: i64) -> Self {
        Self {
            live,
            epoch: clock::epoch(),
            millis: clock::millis(),
            running_millis: clock::running_millis(),
            is_read: false,
        }
    }

    fn age(&self) -> u32 {
        clock::millis().wrapping_sub(self.millis)
    }
}
