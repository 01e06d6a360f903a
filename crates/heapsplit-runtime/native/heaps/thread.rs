//! What each thread keeps for itself: its gate, and the way to its fast paths.
//!
//! A thread starts out *young*, and allocates from the pools. Once it has made enough calls to pay
//! for shares of its own, it *settles*, and can take the fast paths.

use core::ffi::c_void;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use crate::common::mimalloc::*;
use crate::common::{die, standstill, sys, thread_local_symbol, thread_local_word};
use crate::fast::{self, Fast};
use crate::gate::{self, Gate, Inside};
use crate::{activity, pools};

const NO_KEY: u32 = u32::MAX;
const CALLS_TO_SETTLE: u32 = 1000;

/// Its destructor tells us that a thread is ending.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

struct Thread {
    gate: Option<&'static Gate>,
    calls: u32,
    /// A thread asks for a gate once, so one that is ending does not get another.
    has_asked: bool,
}

thread_local_symbol!("heapsplit_heaps_of_thread", this, Thread);

// A thread's own fast paths once it has settled. It is never null, so that they need no test for that.
core::arch::global_asm!(
    ".pushsection .tdata,\"awT\",@progbits",
    ".balign 8",
    ".globl heapsplit_fast_paths",
    ".type heapsplit_fast_paths,@object",
    "heapsplit_fast_paths: .quad {nobodys}",
    ".popsection",
    nobodys = sym fast::NOBODYS,
);

#[inline(always)]
pub fn fast_paths() -> &'static Fast {
    // SAFETY: only this thread uses its variable, which always holds such a reference.
    unsafe {
        let paths: *const Fast = thread_local_word!("heapsplit_fast_paths", const 0);
        &*paths
    }
}

fn set_fast_paths(paths: &'static Fast) {
    // SAFETY: only this thread uses its variable.
    unsafe {
        core::arch::asm!(
            "mov qword ptr fs:[heapsplit_fast_paths@tpoff], {0}",
            in(reg) paths,
            options(nostack, preserves_flags),
        );
    }
}

fn own_gate() -> Option<&'static Gate> {
    // SAFETY: only this thread uses its variable.
    unsafe { (*this()).gate }
}

/// glibc calls the destructors of keys in order of creation, and ours must come before mimalloc's.
pub fn watch_endings() {
    extern "C" fn on_ending(_: *mut c_void) {
        // SAFETY: the thread's shares are forgotten just after. Behind the gate no `fork` cuts in.
        leave(|| unsafe { mi_thread_done() });
    }
    let key = sys::watch_thread_endings(on_ending);
    KEY.store(
        key.unwrap_or_else(|| die(format_args!("no thread-local key is left"))),
        Relaxed,
    );
}

/// Every call that may use this thread's pages holds the result meanwhile. It is `None` for a
/// thread that has no gate, which stays on the pools.
pub fn enter() -> Option<Inside> {
    let inside = own_gate().map(Gate::open).or_else(join)?;
    if !is_settled() {
        // SAFETY: only this thread uses its variable.
        let calls = unsafe { &mut (*this()).calls };
        *calls += 1;
        if *calls >= CALLS_TO_SETTLE {
            settle(&inside);
        }
    }
    if is_settled() {
        fast_paths().arm_free();
    }
    Some(inside)
}

#[cold]
fn join() -> Option<Inside> {
    activity::report();
    let key = KEY.load(Relaxed);
    // SAFETY: only this thread uses its variable.
    if key == NO_KEY || unsafe { (&raw mut (*this()).has_asked).replace(true) } {
        return None;
    }
    let gate = Gate::claim()?;
    let inside = gate.open();
    // SAFETY: only this thread uses its variable.
    unsafe { (*this()).gate = Some(gate) };
    sys::await_ending(key);
    if sys::thread_id() == sys::process_id() {
        settle(&inside);
    }
    // The report above may have been taken before there was a gate to sweep.
    activity::report();
    Some(inside)
}

pub fn is_settled() -> bool {
    !core::ptr::eq(fast_paths(), &fast::NOBODYS)
}

/// Whether this is a young thread's first call.
pub fn is_new() -> bool {
    // SAFETY: only this thread uses its variable.
    unsafe { (*this()).calls == 1 }
}

#[cold]
pub fn settle(inside: &Inside) {
    own_gate().iter().for_each(|it| set_fast_paths(&it.fast));
    // SAFETY: only this thread uses its variable, and heaps are never deleted.
    unsafe {
        (*this()).calls = CALLS_TO_SETTLE;
        // Even a thread that only frees has a share of this heap, where mimalloc batches its frees.
        inside.add_share(0, mix_share_of(main_heap()));
    }
}

/// Sends this thread's next allocation down the slow path.
pub fn go_slowly() {
    fast_paths().disarm();
}

/// From now on this thread has no gate, and does not count as one of the program's.
pub fn retire() {
    leave(|| {});
}

fn leave(last_act: fn()) {
    let inside = own_gate().map(Gate::open);
    last_act();
    set_fast_paths(&fast::NOBODYS);
    let ended = Thread {
        gate: None,
        calls: 0,
        has_asked: true,
    };
    // SAFETY: only this thread uses its variable.
    unsafe { this().write(ended) };
    if let Some(inside) = inside {
        inside.vacate();
        activity::report();
    }
}

/// Waits until no other thread is in the allocator, and keeps it so until [`standstill::end`].
pub fn stop_others() {
    standstill::begin(gate::close_all, || {
        gate::are_others_shut_out(own_gate()) && pools::are_all_free()
    });
}

/// In the child of a `fork`, frees the gates and the pages of the threads that were left behind.
pub fn forget_others() {
    gate::keep_only(own_gate());
    let _inside = own_gate().map(Gate::open);
    mix_abandon_lost_threads();
}
