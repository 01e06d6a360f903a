//! Stopping at fixed points of the run, so that `compare` can measure the same windows each time.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU64};

use rustix::process::{Pid, Signal, getpid, getppid, kill_process};

use crate::common::sys;

/// Holds `BLOCKS,PARENT`: stop after every so many blocks, but only as a child of that process.
/// Nobody would wake a grandchild that inherited the variable.
const VARIABLE: &str = "HEAPSPLIT_PAUSES";

static INTERVAL: AtomicU64 = AtomicU64::new(0);
static WATCHER: AtomicI32 = AtomicI32::new(0);
static BLOCKS: AtomicU64 = AtomicU64::new(0);

pub fn configure() {
    let setting = || -> Option<(u64, c_int)> {
        let (blocks, parent) = sys::variable(VARIABLE)?.to_str().ok()?.split_once(',')?;
        Some((blocks.parse().ok()?, parent.parse().ok()?))
    };
    let (interval, watcher) = setting().unwrap_or_default();
    INTERVAL.store(interval, Relaxed);
    WATCHER.store(watcher, Relaxed);
}

pub fn count_block() {
    let blocks = BLOCKS.fetch_add(1, Relaxed) + 1;
    if blocks.is_multiple_of(INTERVAL.load(Relaxed))
        && Pid::as_raw(getppid()) == WATCHER.load(Relaxed)
    {
        _ = kill_process(getpid(), Signal::STOP);
    }
}
