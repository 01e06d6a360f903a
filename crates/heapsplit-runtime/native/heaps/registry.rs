//! The heaps, each made on first use, and each thread's shortcuts to them.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::blocks::HEAP_COUNT;
use crate::common::mimalloc::*;
use crate::common::{die, run_from, sys, thread_local_symbol};
use crate::{cold, purging, stats};

const DEFAULT: usize = 0;
const COLD: usize = 1;

static HEAPS: [AtomicPtr<Heap>; HEAP_COUNT] = [const { AtomicPtr::new(null_mut()) }; HEAP_COUNT];
static CLAIMED: [AtomicBool; HEAP_COUNT] = [const { AtomicBool::new(false) }; HEAP_COUNT];
static STARTED: AtomicBool = AtomicBool::new(false);
static THREAD_KEY: AtomicU32 = AtomicU32::new(0);

#[repr(C)]
struct Thread {
    /// mimalloc itself remembers only the heap that a thread used last.
    cached: [*mut ThreadHeap; HEAP_COUNT],
    ended: bool,
}

thread_local_symbol!("heapsplit_heaps_of_thread", thread, Thread);

/// This thread's share of a heap, or null if it must go through [`open`].
///
/// # Safety
/// `number` is below `HEAP_COUNT`.
#[inline(always)]
pub unsafe fn cached(number: usize) -> *mut ThreadHeap {
    // SAFETY: the number is in range, and only this thread uses its variable.
    unsafe { *(*thread()).cached.get_unchecked(number) }
}

/// Finds or makes a heap, and caches this thread's share of it.
pub fn open(number: usize) -> Option<*mut Heap> {
    start();
    let heap = find_or_make(number)?;
    // SAFETY: only this thread uses its variable, and heaps are never deleted.
    unsafe {
        if cached(number).is_null() && !(*thread()).ended && !stats::is_counting() {
            let share = mi_heap_get_theap(heap);
            if mi_theap_get_heap(share) == heap {
                // First, because setting a key can allocate.
                (*thread()).cached[number] = share;
                sys::pthread_setspecific(THREAD_KEY.load(Relaxed), 1);
            }
        }
    }
    Some(heap)
}

pub fn is(number: usize, heap: *mut Heap) -> bool {
    HEAPS[number].load(Relaxed) == heap
}

pub fn number_of(heap: *mut Heap) -> usize {
    HEAPS
        .iter()
        .position(|it| it.load(Relaxed) == heap)
        .unwrap_or(DEFAULT)
}

/// Nobody waits for a heap that another thread is making, so `fork` cannot leave a lock held.
fn find_or_make(number: usize) -> Option<*mut Heap> {
    let mut heap = HEAPS[number].load(Acquire);
    if heap.is_null() && !CLAIMED[number].swap(true, Relaxed) {
        heap = match number {
            DEFAULT => mi_heap_main(),
            COLD => cold::make_heap().unwrap_or_else(|| mi_heap_new()),
            _ => mi_heap_new(),
        };
        HEAPS[number].store(heap, Release);
    }
    (!heap.is_null()).then_some(heap)
}

run_from!(".preinit_array", start);

/// Runs before mimalloc starts and before there are threads. glibc calls the destructors of keys
/// and the child's fork handlers in order of creation, and ours must come before mimalloc's.
extern "C" fn start() {
    if STARTED.load(Relaxed) {
        return;
    }
    STARTED.store(true, Relaxed);
    let mut key = 0;
    if sys::pthread_key_create(&mut key, end_thread) != 0 {
        die(format_args!("no thread-local key is left"));
    }
    THREAD_KEY.store(key, Relaxed);
    cold::watch_forks();
    mi_process_init();
}

run_from!(".init_array.00100", configure);

/// The environment cannot be read any earlier.
extern "C" fn configure() {
    purging::configure();
    stats::configure();
    cold::configure();
}

extern "C" fn end_thread(_: usize) {
    let ended = Thread {
        cached: [null_mut(); HEAP_COUNT],
        ended: true,
    };
    // SAFETY: only this thread uses its variable.
    unsafe { thread().write(ended) }
}

// mimalloc's destructor has priority 101, and runs next.
run_from!(".fini_array.00102", end_process);

extern "C" fn end_process() {
    end_thread(0);
    stats::report();
}
