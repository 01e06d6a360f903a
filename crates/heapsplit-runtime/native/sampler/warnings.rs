//! Saying, once, that the samples cannot be written.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU64};

use rustix::io::Errno;

use crate::base::output::STDERR;
use crate::base::{Lossy, describe, warn};
use crate::settings;

const NONE: i32 = 0;
const SAID: i32 = -1;

static FAILURE: AtomicI32 = AtomicI32::new(NONE);
/// A daemon may close its standard error, and then open its data under that number.
static FIRST_STDERR: AtomicU64 = AtomicU64::new(0);

fn stderr() -> u64 {
    rustix::fs::fstat(STDERR).map_or(0, |it| it.st_dev.rotate_left(32) ^ it.st_ino)
}

pub fn start() {
    FIRST_STDERR.store(stderr(), Relaxed);
}

/// The background thread has no descriptors, so this leaves the saying to one of the program's.
pub fn note_failure(error: Errno) {
    _ = FAILURE.compare_exchange(NONE, error.raw_os_error(), Relaxed, Relaxed);
}

pub fn say_any() {
    let number = FAILURE.load(Relaxed);
    if number > NONE
        && FAILURE.swap(SAID, Relaxed) != SAID
        && stderr() == FIRST_STDERR.load(Relaxed)
    {
        let (folder, cause) = (
            settings::folder(),
            describe(Errno::from_raw_os_error(number)),
        );
        let folder = Lossy(folder.as_c_str());
        warn(format_args!(
            "cannot write samples in {folder}: {cause}; set HEAPSPLIT_SAMPLES to another folder"
        ));
    }
}
