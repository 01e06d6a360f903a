//! The memory for blocks: one arena, which can be searched for those still live.

use core::ops::Range;
use core::ptr::{null_mut, with_exposed_provenance_mut};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use rustix::mm::{Advice, madvise};

use crate::common::mimalloc::{self, *};
use crate::common::{NATURAL_ALIGNMENT, die, mapped};
use crate::space;

pub const SIZE: usize = 256 << 30;
const CHUNK_SIZE: usize = 1 << 20;
const CHUNKS: usize = SIZE / CHUNK_SIZE;

static START: AtomicUsize = AtomicUsize::new(0);
static HEAP: AtomicPtr<mi_heap_t> = AtomicPtr::new(null_mut());
/// For each chunk, whether it has ever held a part of a block, and whether a live one may start in it.
static USED: [AtomicBool; CHUNKS] = [const { AtomicBool::new(false) }; CHUNKS];
static STARTED_IN: [AtomicBool; CHUNKS] = [const { AtomicBool::new(false) }; CHUNKS];

/// This must take the first of the recorder's address space.
pub fn start() {
    let arena = space::take::<u8>(SIZE);
    START.store(arena.addr(), Relaxed);
    // SAFETY: the region is new, and is never unmapped.
    match unsafe { heap_in(arena, SIZE, Backing::Pinned) } {
        Some(heap) => HEAP.store(heap, Relaxed),
        None => die(format_args!("the recorder has no memory for its heap")),
    }
}

pub fn whole() -> Range<usize> {
    START.load(Relaxed)..START.load(Relaxed) + SIZE
}

#[inline(always)]
pub fn contains(address: usize, size: usize) -> bool {
    let offset = address.wrapping_sub(START.load(Relaxed));
    offset < SIZE && size <= SIZE - offset
}

/// A block outside the arena, as for a thread that mimalloc has closed, counts only when freed.
#[inline(always)]
pub fn obtain(size: usize, alignment: usize, zeroed: bool) -> *mut u8 {
    let Some(size) = size
        .checked_next_multiple_of(NATURAL_ALIGNMENT)
        .filter(|&it| it <= SIZE)
    else {
        return null_mut();
    };
    if mapped::is_needed_for(alignment) {
        return mapped::allocate(size, alignment, 0).unwrap_or_default();
    }
    let heap = HEAP.load(Relaxed);
    // SAFETY: the heap is never deleted.
    let start = unsafe {
        match heap.is_null() {
            true => null_mut(),
            false if !zeroed && alignment <= NATURAL_ALIGNMENT => mi_heap_malloc(heap, size).cast(),
            false => mix_allocate(mi_heap_get_theap(heap), size, alignment, zeroed),
        }
    };
    if start.is_null() {
        allocate_anywhere(size, alignment, zeroed)
    } else {
        start
    }
}

/// # Safety
/// [`obtain`] gave this, and it has not been released.
#[inline(always)]
pub unsafe fn release(start: *mut u8) {
    // SAFETY: the contracts are the same.
    unsafe {
        match mapped::is_mapped_or_null(start) {
            true => mapped::free(start),
            false => mi_free(start.cast()),
        }
    }
}

/// # Safety
/// As for [`release`].
pub unsafe fn room(start: *mut u8) -> usize {
    match mapped::is_mapped_or_null(start) {
        true => mapped::size_of(start),
        // SAFETY: the contracts are the same.
        false => unsafe { mi_usable_size(start.cast()) },
    }
}

pub fn for_each_page(visit: &mut dyn FnMut(&Page)) {
    mimalloc::for_each_page(HEAP.load(Relaxed), visit);
    mimalloc::for_each_page(main_heap(), visit);
}

#[inline(always)]
pub fn mark_used(address: usize, size: usize) {
    let offset = address.wrapping_sub(START.load(Relaxed));
    if STARTED_IN
        .get(offset / CHUNK_SIZE)
        .is_some_and(|it| !it.load(Relaxed))
    {
        STARTED_IN[offset / CHUNK_SIZE].store(true, Relaxed);
    }
    let chunks = offset / CHUNK_SIZE..offset.wrapping_add(size) / CHUNK_SIZE + 1;
    if (USED.get(chunks.clone()).unwrap_or_default().iter()).any(|it| !it.load(Relaxed)) {
        begin_using(chunks);
    }
}

/// A core file has the program's blocks, but not the rest of the arena.
#[cold]
fn begin_using(chunks: Range<usize>) {
    let start = with_exposed_provenance_mut(START.load(Relaxed) + chunks.start * CHUNK_SIZE);
    // SAFETY: the advice changes no contents.
    _ = unsafe { madvise(start, chunks.len() * CHUNK_SIZE, Advice::LinuxDoDump) };
    USED[chunks].iter().for_each(|it| it.store(true, Relaxed));
}

/// The parts of the arena that have ever held a block.
pub fn used_chunks() -> impl Iterator<Item = Range<usize>> {
    chunks_in(&USED).map(|it| it.1)
}

/// The parts in which a live block may start, each with the mark that says so.
pub fn occupied_chunks() -> impl Iterator<Item = (&'static AtomicBool, Range<usize>)> {
    chunks_in(&STARTED_IN)
}

fn chunks_in(marks: &[AtomicBool]) -> impl Iterator<Item = (&AtomicBool, Range<usize>)> {
    let starts = (START.load(Relaxed)..).step_by(CHUNK_SIZE);
    (marks.iter().zip(starts))
        .filter(|it| it.0.load(Relaxed))
        .map(|(mark, start)| (mark, start..start + CHUNK_SIZE))
}
