//! The system allocator, asking for huge pages under large tables.
//!
//! Planning chases indices through tables of many megabytes. With small pages, faults and TLB
//! misses take a quarter of the run.

#![expect(unsafe_code, reason = "an allocator is unsafe to implement")]

use std::alloc::{GlobalAlloc, Layout, System};

const LARGE: usize = 2 << 20;
const PAGE: usize = 4096;

struct HugePages;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

// SAFETY: every call is passed on to the system allocator unchanged.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the ones that `System` needs.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Gives each large table a mapping of its own, which can grow without being copied. glibc would
/// otherwise raise this threshold whenever such a table is freed.
pub(crate) fn map_large_tables() {
    // SAFETY: these settings change only where later blocks are placed, and when memory is returned.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        // Fixing one threshold fixes the other, whose default would trim the heap again and again.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
    }
}

fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE && !block.is_null() {
        let before = block.addr() % PAGE;
        // SAFETY: this advice changes no contents, and the pages that hold the block are mapped.
        unsafe {
            libc::madvise(
                block.wrapping_sub(before).cast(),
                size + before,
                libc::MADV_HUGEPAGE,
            )
        };
    }
    block
}
