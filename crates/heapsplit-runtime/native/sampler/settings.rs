//! What the environment asks for. It is read once, since a server that sets its title overwrites it.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use crate::base::output::{self, Path};
use crate::base::setting::Setting;
use crate::base::{sys, warn};

const DEFAULT_PERIOD: u64 = 60_000;

static FOLDER: Setting = Setting::new();
static PERIOD: AtomicU64 = AtomicU64::new(DEFAULT_PERIOD);
static WATCHES_USE: AtomicBool = AtomicBool::new(true);

pub fn read() {
    let name = sys::variable("HEAPSPLIT_SAMPLES").unwrap_or(c"heapsplit.samples");
    match output::absolute(name) {
        Ok(path) => FOLDER.set(&path),
        Err(_) => warn(format_args!(
            "give HEAPSPLIT_SAMPLES a shorter, absolute path"
        )),
    }
    PERIOD.store(output::period().unwrap_or(DEFAULT_PERIOD), Relaxed);
    WATCHES_USE.store(sys::variable("HEAPSPLIT_SAMPLE_USE") != Some(c"0"), Relaxed);
}

pub fn folder() -> Path {
    FOLDER.get()
}

/// The milliseconds between snapshots. `None` means that there is no background thread.
pub fn period() -> Option<u64> {
    Some(PERIOD.load(Relaxed)).filter(|&it| it > 0)
}

pub fn watches_use() -> bool {
    period().is_some() && WATCHES_USE.load(Relaxed)
}
