//! Following the live bytes, so that the [`Watch`] can find their falls.

use core::cell::Cell;
use core::sync::atomic::AtomicI64;
use core::sync::atomic::Ordering::Relaxed;

use heapsplit_codec::{Timeline, Tracker};

use crate::clock::OwnBytes;
use crate::common::falls::{Census, Watch};
use crate::header::Header;
use crate::{census, clock, contexts, lock, pins, timeline};

/// A thread reports once its live bytes have changed by this much.
const BYTES_PER_REPORT: u64 = 16 << 10;
/// A reading visits every context, so a program with many needs a larger drop to pay for one.
const DROP_PER_CONTEXT: i64 = 32;

/// The live bytes of the blocks that share pages.
static LIVE: AtomicI64 = AtomicI64::new(0);
/// Those of the other blocks.
static LARGE: AtomicI64 = AtomicI64::new(0);
static WATCH: Locked = Locked(Cell::new(Watch::new()));

struct Locked(Cell<Watch>);

// SAFETY: only `with_watch` reaches inside, and it holds the lock.
unsafe impl Sync for Locked {}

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
        } else {
            add_large(header.size() as i64);
        }
    }

    #[inline(always)]
    pub fn freed(&self, header: &Header, clock: &OwnBytes) {
        census::note_freed(header);
        if pins::shares_a_page(header) {
            self.change(-(header.size() as i64), clock);
        } else {
            LARGE.fetch_sub(header.size() as i64, Relaxed);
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
        lock::with(|| {
            timeline::observe(reported_live());
            with_watch(|it| it.observe(LIVE.load(Relaxed), &mut At(clock.now())));
        });
    }
}

#[cold]
fn add_large(bytes: i64) {
    LARGE.fetch_add(bytes, Relaxed);
    lock::with(|| timeline::observe(reported_live()));
}

/// The live bytes of all blocks, as far as threads have reported them.
pub fn reported_live() -> i64 {
    LIVE.load(Relaxed) + LARGE.load(Relaxed)
}

/// Closes the last fall, and returns the run's timeline.
pub fn finish() -> Timeline {
    let mut whole = Timeline::default();
    lock::with_patience(|| {
        timeline::observe(reported_live());
        with_watch(|it| it.finish(LIVE.load(Relaxed), &mut At(0)));
        whole = timeline::with(|it| it.timeline());
    });
    whole
}

/// The child of a `fork` has its parent's live bytes, but none of its falls.
pub fn restart() {
    lock::with(|| {
        with_watch(|it| *it = Watch::new());
        timeline::with(Tracker::restart);
    });
    census::restart();
}

/// The caller holds the lock. The action works on a copy, so that a signal which ends the program
/// meanwhile finds the state from before it.
fn with_watch(action: impl FnOnce(&mut Watch)) {
    let mut watch = WATCH.0.get();
    action(&mut watch);
    WATCH.0.set(watch);
}

/// The census, at this moment on the clock of bytes allocated. Only the marks need the moment.
struct At(u64);

impl Census for At {
    const SLACK: i64 = BYTES_PER_REPORT as i64 / 2;

    fn mark_peak(&mut self) {
        census::mark_peak(self.0);
    }

    fn mark_trough(&mut self) {
        census::mark_trough(self.0);
    }

    fn read(&mut self, ignores_newer: bool) {
        census::read(ignores_newer);
    }

    fn add_reading(&mut self, age: u32) {
        census::add_reading();
        timeline::with(|it| it.add_fall(age.into()));
    }

    fn forget_falls(&mut self) {
        census::forget_falls();
        timeline::with(Tracker::forget_falls);
    }

    fn least_drop(&self, _peak: i64) -> i64 {
        DROP_PER_CONTEXT * contexts::count() as i64
    }

    fn millis(&self) -> u32 {
        clock::millis()
    }

    fn running_millis(&self) -> u32 {
        clock::running_millis()
    }

    fn work(&self) -> u64 {
        clock::epoch()
    }

    fn outlasts_a_teardown(&self, work: u64) -> bool {
        clock::epoch() >= work + clock::TEARDOWN_EPOCHS
    }
}
