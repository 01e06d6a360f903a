//! The heaps, each made on first use.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

use heapsplit_heaps::Heap;
use rustix::process::Resource;

use crate::cold;
use crate::common::mimalloc::*;
use crate::common::{HEAP_COUNT, sys};

/// An arena can waste half its address space on blocks from this size on.
const AWKWARD_SIZE: usize = 8 << 20;
/// In milliseconds.
const PATIENCE: u64 = 200;

static HEAPS: [AtomicPtr<mi_heap_t>; HEAP_COUNT] =
    [const { AtomicPtr::new(null_mut()) }; HEAP_COUNT];
/// Until when other threads wait for the one that makes each heap, or 0 if none has begun.
static DEADLINES: [AtomicU64; HEAP_COUNT] = [const { AtomicU64::new(0) }; HEAP_COUNT];
static IS_SPACE_LIMITED: AtomicBool = AtomicBool::new(false);

/// Null if the heap has not been made.
pub fn find(number: usize) -> *mut mi_heap_t {
    HEAPS[number].load(Acquire)
}

pub fn is(number: usize, heap: *mut mi_heap_t) -> bool {
    find(number) == heap
}

pub fn number_of(heap: *mut mi_heap_t) -> usize {
    (0..HEAP_COUNT)
        .find(|&it| is(it, heap))
        .unwrap_or(Heap::NotCold as usize)
}

pub fn find_or_make(number: usize) -> Option<*mut mi_heap_t> {
    if find(number).is_null() {
        make_or_await(number);
    }
    Some(find(number)).filter(|it| !it.is_null())
}

/// A thread that went on without the heap would lose its hints meanwhile. But the wait has an end,
/// since a `fork` or a signal can keep the maker from ever finishing.
#[cold]
fn make_or_await(number: usize) {
    let own_deadline = sys::milliseconds() + PATIENCE;
    if let Err(deadline) = DEADLINES[number].compare_exchange(0, own_deadline, Relaxed, Relaxed) {
        while find(number).is_null() && sys::milliseconds() < deadline {
            sys::sleep_for(1);
        }
        return;
    }
    let own_region = (number == Heap::Cold as usize)
        .then(cold::make_heap)
        .flatten();
    // SAFETY: this may be called at any time.
    let heap = own_region.unwrap_or_else(|| unsafe { mi_heap_new() });
    HEAPS[number].store(heap, Release);
}

/// Whether a block should have a mapping of its own, to leave more room under `ulimit -v` or `-d`.
pub fn prefers_mapping(size: usize, heap: usize) -> bool {
    size >= AWKWARD_SIZE
        && IS_SPACE_LIMITED.load(Relaxed)
        && !(heap == Heap::Cold as usize && cold::is_configured())
}

pub fn note_limits() {
    IS_SPACE_LIMITED.store(
        [Resource::As, Resource::Data].map(sys::limit) != [None; 2],
        Relaxed,
    );
}

/// Call this once mimalloc has started.
pub fn adopt_main_heap() {
    HEAPS[Heap::NotCold as usize].store(main_heap(), Release);
}
