//! How long an empty page waits in its arena, where any thread can take it again without a fault,
//! before it goes back to the system.

use core::ffi::c_long;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use crate::common::mimalloc::*;

/// A page goes when it has been empty for this many of the background thread's ticks.
const TICKS: u8 = 4;
/// mimalloc's own timer, in milliseconds, which it multiplies by four. Each tick resets it.
const TIMER_BEHIND_TICKS: c_long = 1000;
/// Without ticks, whatever is waiting when the program goes idle stays, so the wait is short.
const TIMER_ALONE: c_long = 25;
/// One call of `mi_collect` purges a quarter of the arenas.
const COLLECTS_FOR_ALL_ARENAS: usize = 4;

static USERS_DELAY: AtomicU64 = AtomicU64::new(0);

/// From now on pages do not wait, unless `MIMALLOC_PURGE_DELAY` is set, which overrides all this.
pub fn stop_delaying() {
    set_timer(0);
    // SAFETY: options may be read at any time.
    let option = |name| u64::try_from(unsafe { mi_option_get(name) }).unwrap_or(0);
    let delay = option(mi_option_purge_delay).saturating_mul(option(mi_option_arena_purge_mult));
    USERS_DELAY.store(delay, Relaxed);
}

pub fn start_delaying(has_ticks: bool) {
    let timer = if has_ticks {
        TIMER_BEHIND_TICKS
    } else {
        TIMER_ALONE
    };
    set_timer(timer);
}

fn set_timer(milliseconds: c_long) {
    // SAFETY: options may be set at any time.
    unsafe { mi_option_set_default(mi_option_purge_delay, milliseconds) };
}

/// The milliseconds that the user wants pages to wait, or 0.
pub fn users_delay() -> u64 {
    USERS_DELAY.load(Relaxed)
}

/// Purges the pages whose time is up. Says whether others are counting their ticks.
pub fn tick() -> bool {
    if users_delay() == 0 {
        return mix_arenas_purge_after(TICKS);
    }
    for _ in 0..COLLECTS_FOR_ALL_ARENAS {
        // SAFETY: this thread has no shares, so only the arenas are touched.
        unsafe { mi_collect(false) };
    }
    false
}

pub fn purge_all() {
    mix_arenas_purge_after(0);
}

/// The child would otherwise keep its copies of the pages that were waiting.
pub fn after_fork_in_child() {
    mix_arenas_forget_purger();
    purge_all();
}
