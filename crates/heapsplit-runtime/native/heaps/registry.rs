//! The heaps, each made on first use, and the order in which the runtime starts and ends.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use crate::blocks::HEAP_COUNT;
use crate::common::mimalloc::*;
use crate::common::{run_from, sys};
use crate::gate::Inside;
use crate::{background, cold, purging, stats, thread};

const DEFAULT: usize = 0;
const COLD: usize = 1;

static HEAPS: [AtomicPtr<Heap>; HEAP_COUNT] = [const { AtomicPtr::new(null_mut()) }; HEAP_COUNT];
static CLAIMED: [AtomicBool; HEAP_COUNT] = [const { AtomicBool::new(false) }; HEAP_COUNT];
static STARTED: AtomicBool = AtomicBool::new(false);

/// Finds or makes a heap, and gives this thread a shortcut to its share of it.
pub fn open(number: usize, inside: Option<&Inside>) -> Option<*mut Heap> {
    start();
    let heap = find_or_make(number)?;
    if let Some(inside) = inside
        && let Some(share) = thread::share_of(heap)
    {
        inside.add_share(number, share);
        if !stats::is_counting() {
            thread::set_shortcut(number, share);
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

/// Runs before mimalloc starts and before there are threads. Fork handlers nest: those that are
/// registered last run first before a `fork`, and last after it.
extern "C" fn start() {
    if STARTED.load(Relaxed) {
        return;
    }
    STARTED.store(true, Relaxed);
    thread::watch_endings();
    cold::watch_forks();
    mi_process_init();
    // A sweep takes mimalloc's locks, so it must end before mimalloc's handler takes them all.
    sys::pthread_atfork(
        Some(background::before_fork),
        Some(background::after_fork_in_parent),
        Some(start_child),
    );
}

run_from!(".init_array.00100", configure);

/// The environment cannot be read any earlier.
extern "C" fn configure() {
    background::configure();
    purging::configure();
    stats::configure();
    cold::configure();
    start_advising();
}

extern "C" fn start_child() {
    thread::forget_others();
    background::after_fork_in_child();
    purging::after_fork_in_child();
    start_advising();
}

fn start_advising() {
    if cold::wants_advice() {
        // The background thread stays only while some other thread has a gate.
        drop(thread::enter());
        background::start();
    }
}

// mimalloc's destructor has priority 101, and runs next.
run_from!(".fini_array.00102", end_process);

extern "C" fn end_process() {
    background::stop();
    thread::end();
    stats::report();
}
