//! What each thread keeps for itself: its gate, and shortcuts to its shares of the heaps.

use core::ptr::null_mut;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use crate::activity;
use crate::blocks::HEAP_COUNT;
use crate::common::mimalloc::*;
use crate::common::{die, sys, thread_local_symbol, thread_local_word};
use crate::gate::{self, Gate, Inside, Pass};

const NO_KEY: u32 = u32::MAX;
const GATE_WORD: usize = core::mem::offset_of!(Thread, gate) / size_of::<usize>();

/// Its destructor tells us that a thread is ending.
static KEY: AtomicU32 = AtomicU32::new(NO_KEY);

#[repr(C)]
struct Thread {
    /// mimalloc itself remembers only the heap that a thread used last. This field must come first.
    shortcuts: [*mut ThreadHeap; HEAP_COUNT],
    gate: Option<&'static Gate>,
    /// A thread asks for a gate once, so one that is ending does not get another.
    has_asked: bool,
}

thread_local_symbol!("heapsplit_heaps_of_thread", this, Thread);

#[inline(always)]
fn own_gate() -> Option<&'static Gate> {
    // SAFETY: only this thread uses its variable.
    unsafe {
        let gate: *const Gate = thread_local_word!("heapsplit_heaps_of_thread", const GATE_WORD);
        gate.as_ref()
    }
}

/// glibc calls the destructors of keys in order of creation, and ours must come before mimalloc's.
pub fn watch_endings() {
    extern "C" fn on_ending(_: usize) {
        end();
    }
    let mut key = 0;
    if sys::pthread_key_create(&mut key, on_ending) != 0 {
        die(format_args!("no thread-local key is left"));
    }
    KEY.store(key, Relaxed);
}

/// The quick way into the allocator. If it gives `None`, use [`enter`].
#[inline(always)]
pub fn try_pass() -> Option<Pass> {
    own_gate()?.try_pass()
}

/// Every call that may use this thread's pages holds the result meanwhile. It is `None` for a
/// thread that has no gate, whose pages no other thread takes.
pub fn enter() -> Option<Inside> {
    own_gate().map(Gate::open).or_else(|| {
        sys::keeping_errno(|| {
            let inside = join();
            activity::report();
            inside
        })
    })
}

#[cold]
fn join() -> Option<Inside> {
    let key = KEY.load(Relaxed);
    // SAFETY: only this thread uses its variable.
    if key == NO_KEY || unsafe { (&raw mut (*this()).has_asked).replace(true) } {
        return None;
    }
    let gate = Gate::claim()?;
    let inside = gate.open();
    // SAFETY: only this thread uses its variable.
    unsafe { (*this()).gate = Some(gate) };
    sys::pthread_setspecific(key, 1);
    // Even a thread that only frees has a share of this heap, where mimalloc batches its frees.
    if let Some(share) = share_of(mi_heap_main()) {
        inside.add_share(0, share);
    }
    Some(inside)
}

/// This thread's share of a heap, which is made if need be.
pub fn share_of(heap: *mut Heap) -> Option<*mut ThreadHeap> {
    // SAFETY: heaps are never deleted.
    unsafe {
        let share = mi_heap_get_theap(heap);
        (mi_theap_get_heap(share) == heap).then_some(share)
    }
}

/// This thread's share of a heap, or null if the allocation must take the slow path.
///
/// # Safety
/// `heap` is below `HEAP_COUNT`.
#[inline(always)]
pub unsafe fn shortcut(heap: usize) -> *mut ThreadHeap {
    // SAFETY: the number is in range, and only this thread uses its variable.
    unsafe { thread_local_word!("heapsplit_heaps_of_thread", in(reg) heap) }
}

pub fn set_shortcut(heap: usize, share: *mut ThreadHeap) {
    // SAFETY: only this thread uses its variable.
    unsafe { (*this()).shortcuts[heap] = share }
}

/// Sends this thread's next allocation down the slow path.
pub fn forget_shortcuts() {
    // SAFETY: only this thread uses its variable.
    unsafe { (*this()).shortcuts = [null_mut(); HEAP_COUNT] }
}

/// From now on this thread has no gate, and does not count as one of the program's.
pub fn end() {
    let inside = own_gate().map(Gate::open);
    let ended = Thread {
        shortcuts: [null_mut(); HEAP_COUNT],
        gate: None,
        has_asked: true,
    };
    // SAFETY: only this thread uses its variable.
    unsafe { this().write(ended) };
    if let Some(inside) = inside {
        inside.vacate();
        activity::report();
    }
}

/// Call this in the child of a `fork`.
pub fn forget_others() {
    gate::keep_only(own_gate());
}
