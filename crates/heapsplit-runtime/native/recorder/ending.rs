//! Writing the profile, however the process ends. A signal can interrupt any of the recorder, so
//! nothing here relies on getting its lock, or allocates from mimalloc.

use core::ffi::{CStr, c_char};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr};

use crate::common::patience::{self, Patience};
use crate::common::{masks, run_from, sys};
use crate::{file, gathering, snapshots};

/// In milliseconds: how long the file may keep the writer waiting, and the writer another thread.
const WRITERS_PATIENCE: u64 = 10_000;
const BYSTANDERS_PATIENCE: u64 = 120_000;

static PROCESS: AtomicI32 = AtomicI32::new(0);
static PATH: AtomicPtr<c_char> = AtomicPtr::new(core::ptr::null_mut());
static WRITING: AtomicBool = AtomicBool::new(false);
static WRITTEN: AtomicBool = AtomicBool::new(false);

pub fn note_process() {
    PROCESS.store(sys::process_id(), Relaxed);
    WRITING.store(false, Relaxed);
    WRITTEN.store(false, Relaxed);
    patience::IS_INTERRUPTED.store(false, Relaxed);
}

pub fn choose_destination() {
    let path = file::destination();
    snapshots::configure(&path);
    PATH.store(path.into_raw(), Relaxed);
}

run_from!(".fini_array.00102", heapsplit_record_finish);

/// The program also calls this before `_exit` and `exec`.
#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_finish() {
    finish(false);
}

/// `is_urgent` says that a signal is ending the process.
pub fn finish(is_urgent: bool) {
    // The child of `vfork` shares its parent's memory, and must leave it alone.
    let path = PATH.load(Relaxed);
    if sys::process_id() != PROCESS.load(Relaxed) || path.is_null() {
        return;
    }
    masks::with_all_blocked(|| {
        if WRITING.swap(true, AcqRel) {
            return wait_for_writer(is_urgent);
        }
        let mut patience = Patience::new(WRITERS_PATIENCE);
        // SAFETY: `choose_destination` leaked this string.
        let path = unsafe { CStr::from_ptr(path) };
        snapshots::replace_by(|| {
            gathering::run().is_some_and(|it| file::add_run(path, it, &mut patience))
        });
        WRITTEN.store(true, Release);
    });
}

fn wait_for_writer(is_urgent: bool) {
    patience::IS_INTERRUPTED.fetch_or(is_urgent, Relaxed);
    let patience = Patience::new(BYSTANDERS_PATIENCE);
    while !WRITTEN.load(Acquire) && patience.check_own().is_ok() {
        sys::sleep_for(patience::STEP);
    }
}
