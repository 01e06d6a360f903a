//! Allocating, resizing and freeing. Every heap takes the same path, so a hint costs nothing here.

use crate::common::mimalloc::*;
use crate::common::{NATURAL_ALIGNMENT, PAGE_SIZE, sys};
use crate::{arenas, background, purging, registry, stats, thread};

pub const HEAP_COUNT: usize = 5;

/// From this size, a block has pages to itself, and mimalloc may grow it in place or remap it.
const LARGE: usize = 64 << 10;

/// An `alignment` of 0 asks for `malloc`'s.
///
/// # Safety
/// `heap` is below `HEAP_COUNT`, and `alignment` is 0 or a power of two.
#[inline(always)]
pub unsafe fn allocate(size: usize, alignment: usize, zeroed: bool, heap: usize) -> *mut u8 {
    if zeroed {
        purging::look_for_first_thread();
    }
    // SAFETY: the number is in range.
    let share = unsafe { thread::shortcut(heap) };
    if size < LARGE
        && !share.is_null()
        && is_natural(size, alignment)
        && let Some(pass) = thread::try_pass()
    {
        // SAFETY: the share is this thread's own.
        return unsafe { pass.allocate(share, size, zeroed) };
    }
    allocate_slowly(size, alignment, zeroed, heap)
}

#[inline(always)]
fn is_natural(size: usize, alignment: usize) -> bool {
    alignment <= NATURAL_ALIGNMENT && alignment <= size
}

/// A hint never makes an allocation fail: the default heap takes over when another is full, or
/// is closed to a thread that is ending.
#[cold]
#[inline(never)]
fn allocate_slowly(size: usize, alignment: usize, zeroed: bool, heap: usize) -> *mut u8 {
    let alignment = if alignment == 0 {
        NATURAL_ALIGNMENT
    } else {
        alignment
    };
    let errno = sys::errno();
    let inside = thread::enter();
    if size >= LARGE {
        purging::count_large_block();
    }
    inside.iter().for_each(purging::review);
    let mut block = match registry::open(heap, inside.as_ref()) {
        // SAFETY: heaps are never deleted.
        Some(heap) if zeroed => unsafe { mi_heap_zalloc_aligned(heap, size, alignment) },
        // SAFETY: heaps are never deleted.
        Some(heap) => unsafe { mi_heap_malloc_aligned(heap, size, alignment) },
        None => core::ptr::null_mut(),
    };
    if block.is_null() {
        block = if zeroed {
            mi_zalloc_aligned(size, alignment)
        } else {
            mi_malloc_aligned(size, alignment)
        };
    }
    sys::set_errno(if block.is_null() { sys::ENOMEM } else { errno });
    // SAFETY: the block is live or null.
    unsafe { stats::count(block, size) };
    block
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
        let usable = mi_usable_size(block);
        // A small block is cheap to move, and often gets its hint only when it first grows.
        let misplaced = heap != 0 && size <= PAGE_SIZE && !registry::is(heap, mi_heap_of(block));
        if size <= usable && size >= usable / 2 && !misplaced {
            stats::count(block, size);
            return block;
        }
        if size.min(usable) >= LARGE && is_natural(size, alignment) {
            let home = mi_heap_of(block);
            let inside = thread::enter();
            // mimalloc resizes only within a heap.
            if registry::open(heap, inside.as_ref()) == Some(home) {
                let resized = mi_heap_realloc(home, block, size);
                if !resized.is_null() {
                    stats::count(resized, size);
                    return resized;
                }
            }
        }
        let moved = allocate(size, alignment, false, heap);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, size.min(old_size).min(usable));
            free(block);
        }
        moved
    }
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
        match thread::try_pass() {
            Some(pass) => pass.free(block),
            None => free_slowly(block, may_start_thread),
        }
    }
}

#[cold]
#[inline(never)]
unsafe fn free_slowly(block: *mut u8, may_start_thread: bool) {
    // glibc frees null pointers in every thread that ends, too late for it to be given a gate.
    if block.is_null() {
        return;
    }
    let inside = thread::enter();
    if may_start_thread {
        sys::keeping_errno(|| inside.iter().for_each(purging::review));
    }
    // SAFETY: mimalloc frees a block of any heap from any thread.
    unsafe { mi_free(block) }
}

/// Gives free pages back at once, apart from those that other threads hold.
pub fn trim() {
    if let Some(inside) = thread::enter() {
        inside.release_empty_pages();
    }
    background::between_ticks(arenas::purge_all);
}

/// # Safety
/// The block is live or null.
pub unsafe fn usable_size(block: *mut u8) -> usize {
    // SAFETY: the contracts are the same.
    unsafe { mi_usable_size(block) }
}
