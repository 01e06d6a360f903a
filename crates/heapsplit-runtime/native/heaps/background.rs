//! The runtime's one thread. It gives free pages back while the program makes no calls, and
//! does the chores that the user asks for: advice for the cold heap, and metrics.

use core::ffi::c_void;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use crate::common::threading;
use crate::common::{describe, standstill, sys, warn};
use crate::{activity, arenas, cold, gate, metrics, pools, thread};

/// In milliseconds, as are all times here. An idle thread is swept within two ticks.
const TICK: u64 = 250;
/// The child of a `fork` that only starts another program is gone by then.
const FIRST_CHORES: u64 = 1000;
const LONG_SLEEP: u64 = 5000;

const ABSENT: u32 = 0;
const RUNNING: u32 = 1;
/// The thread could not be started, or the process is exiting.
const BARRED: u32 = 2;

static STATE: AtomicU32 = AtomicU32::new(ABSENT);
static PURGES: AtomicBool = AtomicBool::new(false);
/// The child of a `vfork` or a bare `clone` has another id, and must leave the thread alone.
static PROCESS: AtomicI32 = AtomicI32::new(0);
/// The thread holds this while it works on the heaps, so that `fork` and `exit` never cut in.
static WORKING: threading::Mutex<()> = threading::Mutex::new(());

pub fn configure() {
    let setting = sys::variable("HEAPSPLIT_IDLE_PURGE").unwrap_or(c"1");
    if setting != c"0" && setting != c"1" {
        warn(format_args!("HEAPSPLIT_IDLE_PURGE must be 0 or 1"));
    }
    PURGES.store(setting != c"0", Relaxed);
    if !may_purge() {
        standstill::forbid_barriers();
    }
    PROCESS.store(sys::process_id(), Relaxed);
}

/// Whether the user lets the thread give pages back.
pub fn may_purge() -> bool {
    PURGES.load(Relaxed)
}

pub fn has_chores() -> bool {
    cold::advice::is_wanted() || metrics::are_wanted()
}

pub fn is_running() -> bool {
    STATE.load(SeqCst) == RUNNING
}

/// Starts the thread unless it runs already.
///
/// Never call this from libc's `free`: glibc frees while it holds a lock that `pthread_create` takes.
pub fn start() {
    if STATE.load(SeqCst) == ABSENT
        && PROCESS.load(Relaxed) == sys::process_id()
        && change(ABSENT, RUNNING)
        && let Err(error) = threading::spawn_without_signals(run)
    {
        STATE.store(BARRED, SeqCst);
        warn(format_args!(
            "cannot start a thread: {}; free pages will stay while the program is idle",
            describe(error)
        ));
    }
}

fn change(from: u32, to: u32) -> bool {
    STATE.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
}

extern "C" fn run(_: *mut c_void) -> *mut c_void {
    thread::retire();
    _ = rustix::thread::set_name(c"heapsplit");
    let mut next_chore = has_chores().then(|| sys::milliseconds() + FIRST_CHORES);
    let mut quiet_time = 0;
    while let Some(was_busy) = tick() {
        if next_chore.is_some_and(|it| sys::milliseconds() >= it) {
            let dues = [cold::advice::give_if_due(), metrics::write_if_due()];
            next_chore = dues.into_iter().flatten().min();
        }
        quiet_time = if was_busy { 0 } else { quiet_time + TICK };
        if quiet_time <= arenas::users_delay().saturating_add(TICK) {
            sys::sleep_for(TICK);
        } else {
            rest(next_chore);
        }
    }
    core::ptr::null_mut()
}

/// Sleeps until the program calls the allocator again, or there is other work.
fn rest(next_chore: Option<u64>) {
    // Once the main thread has ended, the last of the others may end without telling us.
    let main_has_ended = !gate::is_owner(PROCESS.load(Relaxed));
    let until_chore = next_chore.map(|it| it.saturating_sub(sys::milliseconds()).max(TICK));
    activity::wait(
        until_chore
            .into_iter()
            .chain(main_has_ended.then_some(LONG_SLEEP))
            .min(),
    );
    if main_has_ended {
        gate::forget_ended_threads();
    }
}

/// Says whether the next tick may have work to do, or `None` if the thread must end.
fn tick() -> Option<bool> {
    WORKING.hold(|()| {
        let was_active = activity::take();
        if !is_running() || has_outlived_the_program() {
            return None;
        }
        if !may_purge() {
            return Some(false);
        }
        let has_swept = gate::sweep_idle_threads();
        let has_pools = pools::tick();
        let has_waiting_pages = arenas::tick();
        gate::close_all();
        Some(was_active || has_swept || has_pools || has_waiting_pages)
    })
}

/// After `pthread_exit` from `main`, a process lives until its last thread ends, so this one must
/// not stay behind. A thread that turns up later starts another.
fn has_outlived_the_program() -> bool {
    // A thread may get its gate just before the change, and have seen no need to start another.
    gate::owners() == 0
        && change(RUNNING, ABSENT)
        && (gate::owners() == 0 || !change(ABSENT, RUNNING))
}

pub fn between_ticks(action: fn()) {
    WORKING.hold(|()| action());
}

/// Keeps the thread out of mimalloc, which is about to shut down.
pub fn stop() {
    if PROCESS.load(Relaxed) == sys::process_id() {
        between_ticks(|| STATE.store(BARRED, SeqCst));
    }
}

pub fn before_fork() {
    WORKING.lock_and(|()| {});
}

/// # Safety
/// This follows [`before_fork`].
pub unsafe fn after_fork(in_child: bool) {
    if in_child {
        PROCESS.store(sys::process_id(), Relaxed);
        change(RUNNING, ABSENT);
    }
    // SAFETY: this thread took the lock.
    unsafe { WORKING.unlock() };
}
