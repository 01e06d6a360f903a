//! Blocks with a plain mapping each, for what mimalloc cannot serve.
//!
//! Each starts at a multiple of 256 MiB, where mimalloc keeps its tables and never puts a block. So
//! the test for null that `free` needs anyway finds these too.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use rustix::mm::{self, MapFlags, MremapFlags};

use super::mimalloc::{ARENA_ALIGNMENT, Page};
use super::{PAGE_SIZE, sys};

/// Together they span a terabyte.
const MOST_BLOCKS: usize = 4096;

struct Entry {
    /// 0 if the entry is free.
    start: AtomicUsize,
    size: AtomicUsize,
    heap: AtomicUsize,
}

static ENTRIES: [Entry; MOST_BLOCKS] = [const {
    Entry {
        start: AtomicUsize::new(0),
        size: AtomicUsize::new(0),
        heap: AtomicUsize::new(0),
    }
}; MOST_BLOCKS];
/// No entry from this index on has ever been used.
static USED: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub fn is_mapped_or_null(block: *mut u8) -> bool {
    block.addr().is_multiple_of(ARENA_ALIGNMENT)
}

pub fn is_needed_for(alignment: usize) -> bool {
    alignment >= ARENA_ALIGNMENT
}

/// A zeroed block, or `None`. It counts for `heap`.
#[cold]
pub fn allocate(size: usize, alignment: usize, heap: usize) -> Option<*mut u8> {
    let size = size.max(1).checked_next_multiple_of(PAGE_SIZE)?;
    let start = sys::reserve(size, alignment.max(ARENA_ALIGNMENT), MapFlags::empty()).ok()?;
    let block = start.cast::<core::ffi::c_void>();
    // SAFETY: the mapping is new.
    unsafe {
        let claim = |it: &Entry| {
            it.start
                .compare_exchange(0, block.addr(), AcqRel, Relaxed)
                .is_ok()
        };
        let opened = sys::make_writable(block, size);
        let Some(index) = opened.ok().and_then(|()| ENTRIES.iter().position(claim)) else {
            _ = mm::munmap(block, size);
            return None;
        };
        ENTRIES[index].heap.store(heap, Relaxed);
        ENTRIES[index].size.store(size, Release);
        USED.fetch_max(index + 1, Release);
        Some(start)
    }
}

fn used() -> impl Iterator<Item = &'static Entry> {
    ENTRIES.iter().take(USED.load(Acquire))
}

fn entry_of(block: *mut u8) -> Option<&'static Entry> {
    used().find(|it| !block.is_null() && it.start.load(Acquire) == block.addr())
}

/// 0 for null.
pub fn size_of(block: *mut u8) -> usize {
    entry_of(block).map_or(0, |it| it.size.load(Acquire))
}

/// Resizes a block where it is, and says whether there was room.
///
/// # Safety
/// The block is live.
pub unsafe fn resize(block: *mut u8, size: usize) -> bool {
    let (Some(entry), Some(size)) = (entry_of(block), size.checked_next_multiple_of(PAGE_SIZE))
    else {
        return false;
    };
    // SAFETY: the mapping is the block's own, and does not move.
    let resized = unsafe {
        mm::mremap(
            block.cast(),
            entry.size.load(Acquire),
            size,
            MremapFlags::empty(),
        )
    };
    resized.map(|_| entry.size.store(size, Release)).is_ok()
}

/// # Safety
/// The block is live or null.
#[inline]
pub unsafe fn free(block: *mut u8) {
    if !block.is_null()
        && let Some(entry) = entry_of(block)
    {
        let size = entry.size.swap(0, AcqRel);
        entry.start.store(0, Release);
        // SAFETY: the mapping is the block's own.
        _ = unsafe { mm::munmap(block.cast(), size) };
    }
}

/// Visits each block of a heap as a page.
pub fn for_each(heap: usize, visit: &mut dyn FnMut(&Page)) {
    for entry in used().filter(|it| it.heap.load(Relaxed) == heap) {
        let size = entry.size.load(Acquire);
        visit(&Page {
            start: entry.start.load(Acquire),
            size,
            live_bytes: size,
            slot_bytes: size,
            has_own_mapping: true,
        });
    }
}
