//! Writing the run so far while it goes on, if the user asks for that.
//!
//! Gathering a profile uses up the counts. So a copy of the process does it, into a file of this
//! run's own, which goes once the run has been added to the profile.

use core::ffi::{CStr, c_void};
use core::fmt::Write;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU64};

use crate::common::output::{self, Path};
use crate::common::patience::Patience;
use crate::common::setting::Setting;
use crate::common::threading::{self, Request};
use crate::common::{Lossy, describe, standstill, sys, warn};
use crate::{clock, gathering, lock, thread};

const TICK: u64 = 100;
/// How long the end waits for a snapshot that is being written, in milliseconds.
const PATIENCE: u64 = 10_000;

const IDLE: u8 = 0;
const WRITING: u8 = 1;
const ENDED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(IDLE);
static PERIOD: AtomicU64 = AtomicU64::new(0);
static PROFILE: Setting = Setting::new();

pub fn configure(profile: &CStr) {
    PERIOD.store(output::period().unwrap_or(0), Relaxed);
    _ = output::absolute(profile).map(|it| PROFILE.set(&it));
}

/// In a new process, and in the child of a `fork`.
pub fn start() {
    STATE.store(IDLE, Release);
    if PERIOD.load(Relaxed) > 0
        && let Err(error) = threading::spawn_without_signals(run)
    {
        let cause = describe(error);
        warn(format_args!(
            "cannot start a thread: {cause}; the profile is written only at exit"
        ));
    }
}

/// Runs the action that writes the whole run, and then removes the snapshot if that succeeded.
pub fn replace_by(write: impl FnOnce() -> bool) {
    let patience = Patience::new(PATIENCE);
    while STATE
        .compare_exchange(IDLE, ENDED, AcqRel, Acquire)
        .is_err()
        && patience.pause().is_ok()
    {}
    if write() && PERIOD.load(Relaxed) > 0 {
        _ = rustix::fs::unlink(own_file().as_c_str());
    }
}

fn beside_profile(suffix: core::fmt::Arguments<'_>) -> Path {
    let mut path = PROFILE.get();
    _ = path.write_fmt(suffix);
    path
}

fn own_file() -> Path {
    beside_profile(format_args!(".{}.running", sys::process_id()))
}

extern "C" fn run(_: *mut c_void) -> *mut c_void {
    let (mut request, mut written) = (
        Request::new(&beside_profile(format_args!(".request"))),
        sys::milliseconds(),
    );
    while !threading::is_alone() {
        sys::sleep_for(TICK);
        if (request.is_new() || sys::milliseconds() - written >= PERIOD.load(Relaxed))
            && STATE
                .compare_exchange(IDLE, WRITING, AcqRel, Acquire)
                .is_ok()
        {
            write_in_copy(&own_file());
            STATE.store(IDLE, Release);
            written = sys::milliseconds();
        }
    }
    core::ptr::null_mut()
}

/// The copy sends no signal when it ends, so the program's own `wait` never sees it.
fn write_in_copy(path: &Path) {
    let ran = clock::running_millis();
    thread::stop_others();
    lock::acquire();
    // SAFETY: with no flags this is `fork`, and the copy calls nothing of libc's that takes a lock.
    let copy = unsafe { sys::call(libc::SYS_clone, [0]) };
    lock::release();
    standstill::end();
    // SAFETY: the copy closes only its own descriptors, and the parent waits only for the copy.
    unsafe {
        match copy {
            Ok(0) => {
                clock::run_on_from(ran);
                _ = sys::call(libc::SYS_close_range, [3, u32::MAX as usize]);
                let written =
                    gathering::run().map(|it| output::replace(path.as_c_str(), &it.encode()));
                if let Some(Err(error)) = written {
                    warn(format_args!(
                        "cannot write {}: {}",
                        Lossy(path.as_c_str()),
                        describe(error)
                    ));
                }
                _ = sys::call(libc::SYS_exit_group, [0]);
            }
            Ok(copy) => _ = sys::call(libc::SYS_wait4, [copy, 0, libc::__WALL as usize]),
            Err(error) => warn(format_args!("cannot take a snapshot: {}", describe(error))),
        }
    }
}
