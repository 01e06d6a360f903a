//! The live bytes over the run. Only the holder of the lock may call these functions.
//!
//! Resident bytes are left out: headers and shadow memory make them unlike any real build's.

use core::cell::UnsafeCell;

use heapsplit_codec::Tracker;

use crate::clock;
use crate::common::{masks, sys};

static TRACKER: Locked = Locked(UnsafeCell::new(Tracker::new()));

struct Locked(UnsafeCell<Tracker>);

// SAFETY: only `with` reaches inside, and its caller holds the lock.
unsafe impl Sync for Locked {}

pub fn with<T>(action: impl FnOnce(&mut Tracker) -> T) -> T {
    // SAFETY: the caller holds the lock. A signal handler gets here from inside an action only to
    // end the process, so that action never goes on.
    action(unsafe { &mut *TRACKER.0.get() })
}

pub fn observe(live: i64) {
    let now = sys::milliseconds();
    let observe = || with(|it| it.observe(now, live.max(0) as u64, clock::reported_bytes()));
    match with(|it| it.is_in_latest_span(now)) {
        true => observe(),
        // A signal that ends the program would find the spans half joined.
        false => masks::with_all_blocked(observe),
    }
}
