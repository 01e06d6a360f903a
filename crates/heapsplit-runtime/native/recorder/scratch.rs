//! Memory for writing the profile. A signal may have interrupted mimalloc, so that is not used.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::common::{PAGE_SIZE, sys};

const STEP: usize = 64 << 20;

/// Never frees, since the process is ending.
struct Scratch {
    next: AtomicPtr<u8>,
    left: AtomicUsize,
}

#[global_allocator]
static SCRATCH: Scratch = Scratch {
    next: AtomicPtr::new(null_mut()),
    left: AtomicUsize::new(0),
};

// SAFETY: no byte is handed out twice, because only one thread writes the profile at a time.
unsafe impl GlobalAlloc for Scratch {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let needed = layout.size() + layout.align();
        if self.left.load(Relaxed) < needed {
            let Some(more) = sys::reserve(needed.max(STEP), PAGE_SIZE) else {
                return null_mut();
            };
            self.next.store(more, Relaxed);
            self.left.store(needed.max(STEP), Relaxed);
        }
        self.left.fetch_sub(needed, Relaxed);
        let start = self.next.fetch_byte_add(needed, Relaxed);
        start.map_addr(|it| it.next_multiple_of(layout.align()))
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}
