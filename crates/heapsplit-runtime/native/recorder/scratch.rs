//! Memory for writing the profile. A signal may have interrupted mimalloc, so that is not used.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::space;

const SIZE: usize = 128 << 30;

/// Never frees, since the process is ending.
struct Scratch {
    start: AtomicPtr<u8>,
    used: AtomicUsize,
}

#[global_allocator]
static SCRATCH: Scratch = Scratch {
    start: AtomicPtr::new(null_mut()),
    used: AtomicUsize::new(0),
};

pub fn start() {
    SCRATCH.start.store(space::take(SIZE), Relaxed);
}

// SAFETY: no byte is handed out twice.
unsafe impl GlobalAlloc for Scratch {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let needed = layout.size() + layout.align();
        let offset = self.used.fetch_add(needed, Relaxed);
        if offset.saturating_add(needed) > SIZE {
            return null_mut();
        }
        (self.start.load(Relaxed)).map_addr(|it| (it + offset).next_multiple_of(layout.align()))
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}
