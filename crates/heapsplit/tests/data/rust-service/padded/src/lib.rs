//! A global allocator whose blocks no other allocator can free.

use std::alloc::{GlobalAlloc, Layout, System};

const PADDING: usize = 256;

struct Padded;

#[global_allocator]
static ALLOCATOR: Padded = Padded;

fn padded(layout: Layout) -> Layout {
    Layout::from_size_align(layout.size() + PADDING, PADDING).unwrap()
}

// SAFETY: no block of this program is aligned to more than the padding, and memory suffices.
unsafe impl GlobalAlloc for Padded {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc(padded(layout)).add(PADDING) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block.sub(PADDING), padded(layout)) }
    }
}

/// Allocates in the allocator's own crate, where it could be inlined.
#[inline(never)]
pub fn block(fill: u8) -> Vec<u8> {
    vec![fill; 64]
}
