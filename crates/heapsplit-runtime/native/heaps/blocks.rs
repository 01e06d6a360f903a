//! Allocating, resizing and freeing. Every heap takes the same path, so a hint costs nothing here.

use core::ptr::null_mut;

use heapsplit_heaps::Heap;

use crate::common::mimalloc::{self, *};
use crate::common::{NATURAL_ALIGNMENT, PAGE_SIZE, mapped, sys};
use crate::fast::LARGE;
use crate::gate::Inside;
use crate::{arenas, background, pools, process, purging, registry, stats, thread};

/// An `alignment` of 0 asks for `malloc`'s.
///
/// # Safety
/// `heap` is below `HEAP_COUNT`, and `alignment` is 0 or a power of two.
#[inline(always)]
pub unsafe fn allocate(size: usize, alignment: usize, zeroed: bool, heap: usize) -> *mut u8 {
    if zeroed {
        purging::look_for_first_thread();
    }
    let slowly = || allocate_slowly(size, alignment, zeroed, heap);
    if !is_natural(size, alignment) {
        return slowly();
    }
    let unit = padded(size_of::<usize>(), alignment);
    // SAFETY: the number is in range.
    unsafe { thread::fast_paths().allocate(size, unit, zeroed, heap, slowly) }
}

/// mimalloc aligns its smallest blocks to 8 bytes, where glibc's `malloc` aligns all to 16.
#[inline(always)]
fn padded(size: usize, alignment: usize) -> usize {
    match alignment {
        0 => size.max(NATURAL_ALIGNMENT),
        _ => size,
    }
}

#[inline(always)]
fn is_natural(size: usize, alignment: usize) -> bool {
    alignment <= NATURAL_ALIGNMENT && alignment <= size
}

/// A hint never makes an allocation fail: the default heap takes over when another is full.
#[cold]
#[inline(never)]
fn allocate_slowly(asked: usize, alignment: usize, zeroed: bool, heap: usize) -> *mut u8 {
    process::start();
    let (size, alignment) = (padded(asked, alignment), alignment.max(1));
    let inside = thread::enter();
    if size >= LARGE || thread::is_new() {
        purging::count_occasion();
    }
    inside.iter().for_each(purging::review);
    if (mapped::is_needed_for(alignment) || registry::prefers_mapping(size, heap))
        && let Some(block) = mapped::allocate(size, alignment, heap)
    {
        stats::count_in(heap, asked);
        return block;
    }
    // SAFETY: no other thread uses the share meanwhile.
    let from = |share| unsafe { mix_allocate(share, size, alignment, zeroed) };
    let mut block = with_share(heap, inside.as_ref(), from);
    if block.is_null() && heap != Heap::NotCold as usize {
        block = with_share(Heap::NotCold as usize, inside.as_ref(), from);
    }
    if block.is_null() && !thread::is_settled() {
        inside.iter().for_each(thread::settle);
        block = allocate_anywhere(size, alignment, zeroed);
    }
    if block.is_null() {
        sys::set_errno(libc::ENOMEM);
    }
    // SAFETY: the block is live or null.
    unsafe { stats::count(block, asked) };
    block
}

/// Runs `action` with this thread's share of a heap, or else with a pool's. It gives null if there
/// is neither.
fn with_share(
    number: usize,
    inside: Option<&Inside>,
    action: impl FnOnce(*mut Share) -> *mut u8,
) -> *mut u8 {
    let Some(heap) = registry::find_or_make(number) else {
        return null_mut();
    };
    let Some(inside) = inside.filter(|_| thread::is_settled()) else {
        return pools::with_share(inside, number, heap, action);
    };
    // SAFETY: heaps are never deleted.
    let share = unsafe { mix_share_of(heap) };
    inside.add_share(number, share);
    if share.is_null() {
        return null_mut();
    }
    if !stats::is_counting() {
        thread::fast_paths().arm_allocation(number, share);
    }
    action(share)
}

/// A block that moves goes to `heap`. At most `old_size` bytes are kept.
///
/// # Safety
/// The block is live and has this alignment. Otherwise as for [`allocate`].
#[inline]
pub unsafe fn resize(
    block: *mut u8,
    old_size: usize,
    size: usize,
    alignment: usize,
    heap: usize,
) -> *mut u8 {
    // SAFETY: the block is live until it is freed here, and the copy fits both blocks.
    unsafe {
        let usable = usable_size(block);
        if mapped::is_mapped_or_null(block) {
            if size >= usable / 2 && mapped::resize(block, size) {
                stats::count_in(heap, size);
                return block;
            }
        } else if let Some(resized) = resize_in_heap(block, usable, size, alignment, heap) {
            stats::count(resized, size);
            return resized;
        }
        let moved = allocate(size, alignment, false, heap);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, size.min(old_size).min(usable));
            free(block);
        }
        moved
    }
}

/// Keeps a block of mimalloc's where it is, or has mimalloc move a large one, if either will do.
///
/// # Safety
/// As for [`resize`].
#[inline(always)]
unsafe fn resize_in_heap(
    block: *mut u8,
    usable: usize,
    size: usize,
    alignment: usize,
    heap: usize,
) -> Option<*mut u8> {
    // SAFETY: the block is live.
    let is_at_home = || registry::is(heap, unsafe { mi_heap_of(block.cast()) });
    // A small block is cheap to move, and often gets its hint only when it first grows.
    let is_misplaced = heap != 0 && size <= PAGE_SIZE && !is_at_home();
    if size <= usable && padded(size, alignment) >= usable / 2 && !is_misplaced {
        return Some(block);
    }
    // mimalloc resizes only within a heap.
    if size.min(usable) < LARGE
        || !is_natural(size, alignment)
        || !is_at_home()
        || registry::prefers_mapping(size, heap)
    {
        return None;
    }
    let inside = thread::enter()?;
    if !thread::is_settled() {
        thread::settle(&inside);
    }
    // SAFETY: the block is live, and the share is this thread's own.
    let resize = |share| unsafe { mi_theap_realloc(share, block.cast(), size).cast() };
    Some(with_share(heap, Some(&inside), resize)).filter(|it| !it.is_null())
}

/// # Safety
/// The block is live or null.
#[inline(always)]
pub unsafe fn free(block: *mut u8) {
    // SAFETY: the contracts are the same.
    unsafe { free_from(block, false) }
}

/// As [`free`], for a caller that is certainly not glibc.
///
/// # Safety
/// The block is live or null.
#[inline(always)]
pub unsafe fn free_for_rust(block: *mut u8) {
    // SAFETY: the contracts are the same.
    unsafe { free_from(block, true) }
}

#[inline(always)]
unsafe fn free_from(block: *mut u8, may_start_thread: bool) {
    // SAFETY: the block is live or null.
    unsafe {
        if mapped::is_mapped_or_null(block) {
            return free_mapped(block);
        }
        thread::fast_paths().free(block, || free_slowly(block, may_start_thread));
    }
}

/// glibc frees null pointers in every thread that ends, too late for it to be given a gate.
#[cold]
#[inline(never)]
unsafe fn free_mapped(block: *mut u8) {
    // SAFETY: the block is live or null.
    unsafe { mapped::free(block) }
}

#[cold]
#[inline(never)]
unsafe fn free_slowly(block: *mut u8, may_start_thread: bool) {
    let inside = thread::enter();
    if may_start_thread {
        inside.iter().for_each(purging::review);
    }
    // SAFETY: mimalloc frees a block of any heap from any thread.
    unsafe {
        match thread::is_settled() {
            true => mi_free(block.cast()),
            false => mix_free_alone(block),
        }
    }
}

/// Gives free pages back at once, apart from those that other threads hold.
pub fn trim() {
    background::between_ticks(|| {
        let inside = thread::enter();
        inside.iter().for_each(Inside::release_empty_pages);
        pools::empty_all();
        arenas::purge_all();
    });
}

/// # Safety
/// The block is live or null.
pub unsafe fn usable_size(block: *mut u8) -> usize {
    match mapped::is_mapped_or_null(block) {
        true => mapped::size_of(block),
        // SAFETY: the contracts are the same.
        false => unsafe { mi_usable_size(block.cast()) },
    }
}

pub fn for_each_page(heap: Heap, visit: &mut dyn FnMut(&Page)) {
    mimalloc::for_each_page(registry::find(heap as usize), visit);
}
