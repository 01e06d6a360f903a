//! The runtime's one thread. It gives free pages back while the program makes no calls, and
//! repeats the advice for the cold heap.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicU32};

use crate::common::{sys, warn};
use crate::{activity, arenas, cold, gate, thread, threading};

/// In milliseconds, as are all times here. An idle thread is swept within two ticks.
const TICK: u64 = 250;
const FIRST_ADVICE: u64 = 1000;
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
static WORKING: threading::Mutex = threading::Mutex::new();

pub fn configure() {
    let setting = sys::variable(c"HEAPSPLIT_IDLE_PURGE").unwrap_or(c"1");
    if setting != c"0" && setting != c"1" {
        warn(format_args!("HEAPSPLIT_IDLE_PURGE must be 0 or 1"));
    }
    PURGES.store(setting != c"0", Relaxed);
    PROCESS.store(sys::getpid(), Relaxed);
}

/// Whether the user lets the thread give pages back.
pub fn may_purge() -> bool {
    PURGES.load(Relaxed)
}

pub fn is_running() -> bool {
    STATE.load(SeqCst) == RUNNING
}

/// Starts the thread unless it runs already.
///
/// Never call this from libc's `free`: glibc frees while it holds a lock that `pthread_create` takes.
pub fn start() {
    if STATE.load(SeqCst) == ABSENT
        && PROCESS.load(Relaxed) == sys::getpid()
        && change(ABSENT, RUNNING)
        && let Err(error) = threading::spawn_without_signals(run)
    {
        STATE.store(BARRED, SeqCst);
        warn(format_args!(
            "cannot start a thread: {}; free pages will stay while the program is idle",
            sys::describe(error)
        ));
    }
}

fn change(from: u32, to: u32) -> bool {
    STATE.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
}

extern "C" fn run(_: usize) -> usize {
    thread::end();
    threading::name_thread(c"heapsplit");
    let mut next_advice = threading::milliseconds() + FIRST_ADVICE;
    let mut quiet_time = 0;
    while let Some(was_busy) = tick() {
        if threading::milliseconds() >= next_advice {
            cold::advise();
            next_advice = threading::milliseconds() + LONG_SLEEP;
        }
        quiet_time = if was_busy { 0 } else { quiet_time + TICK };
        if quiet_time <= arenas::users_delay().saturating_add(TICK) {
            threading::sleep_for(TICK);
        } else {
            rest(next_advice);
        }
    }
    0
}

/// Sleeps until the program calls the allocator again, or there is other work.
fn rest(next_advice: u64) {
    // Once the main thread has ended, the last of the others may end without telling us.
    let main_has_ended = !gate::is_owner(PROCESS.load(Relaxed));
    activity::wait(if cold::wants_advice() {
        Some(next_advice.saturating_sub(threading::milliseconds()))
    } else {
        main_has_ended.then_some(LONG_SLEEP)
    });
    if main_has_ended {
        gate::forget_ended_threads();
    }
}

/// Says whether the next tick may have work to do, or `None` if the thread must end.
fn tick() -> Option<bool> {
    WORKING.hold(|| {
        let was_active = activity::take();
        if !is_running() || has_outlived_the_program() {
            return None;
        }
        if !may_purge() {
            return Some(false);
        }
        let has_swept = gate::sweep_idle_threads();
        let has_waiting_pages = arenas::tick();
        gate::close_all();
        Some(was_active || has_swept || has_waiting_pages)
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
    WORKING.hold(action);
}

/// Keeps the thread out of mimalloc, which is about to shut down.
pub fn stop() {
    if PROCESS.load(Relaxed) == sys::getpid() {
        between_ticks(|| STATE.store(BARRED, SeqCst));
    }
}

pub extern "C" fn before_fork() {
    WORKING.lock();
}

pub extern "C" fn after_fork_in_parent() {
    WORKING.unlock();
}

pub fn after_fork_in_child() {
    WORKING.unlock();
    PROCESS.store(sys::getpid(), Relaxed);
    change(RUNNING, ABSENT);
}
