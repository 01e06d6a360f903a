//! The fast paths. They do what mimalloc's own do, and mark the thread as inside meanwhile.
//!
//! They never ask whether the thread's gate is open. Closing it *disarms* them instead: every share
//! is swapped for mimalloc's empty one, and the thread's id for one that no page has. So the tests
//! that a fast path needs anyway send the thread down a slow one.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, compiler_fence};

use crate::common::HEAP_COUNT;
use crate::common::mimalloc::{ARENA_ALIGNMENT, MI_SMALL_SIZE_MAX, SLICE_SIZE, Share};

/// From this size, a block has pages to itself, and mimalloc may grow it in place or remap it.
pub const LARGE: usize = 64 << 10;
const NO_THREAD: usize = usize::MAX;
const EMPTY: *mut Share = (&raw const _mi_theap_empty).cast_mut();
/// Adds one to a page's count of blocks in use, and one to its count of allocations.
const ONE_MORE: usize = 0x1_0001;

/// The start of mimalloc's `mi_page_t`. `native/mimalloc/blocks.c` checks the layout.
#[repr(C, align(128))]
struct Page {
    /// The owner's id, with flags that call for a slow path.
    owner: AtomicUsize,
    _start: usize,
    free: *mut u8,
    freed: *mut u8,
    _block_size: usize,
    /// Its low 16 bits count the blocks in use.
    counts: usize,
    /// Each slice has such an entry, and this leads to the one for its page.
    whole: *mut Page,
}

// Each of these functions ends by clearing the flag, so that a fast path can jump to it.
unsafe extern "C" {
    static _mi_theap_empty: Share;
    safe fn mix_thread_id() -> usize;
    fn mix_malloc_and_leave(size: usize, share: *mut Share, flag: &AtomicBool) -> *mut u8;
    fn mix_zalloc_and_leave(size: usize, share: *mut Share, flag: &AtomicBool) -> *mut u8;
    fn mix_free_and_leave(block: *mut u8, page: *mut Page, flag: &AtomicBool);
}

/// For the threads that have no fast paths of their own. It is never armed.
pub static NOBODYS: Fast = Fast::new(NO_THREAD, EMPTY);

/// One thread's fast paths. Only that thread may take them or arm them, and it arms them only from
/// inside its gate.
#[repr(C)]
pub struct Fast {
    /// Whether the thread is on one. They call only mimalloc, so they never nest.
    is_passing: AtomicBool,
    thread: AtomicUsize,
    shares: [AtomicPtr<Share>; HEAP_COUNT],
}

impl Fast {
    /// All zeros, so that it takes no room in the program. It must be [`reset`](Self::reset) before use.
    pub const fn unused() -> Self {
        Self::new(0, core::ptr::null_mut())
    }

    const fn new(thread: usize, share: *mut Share) -> Self {
        let mut shares = [const { AtomicPtr::new(core::ptr::null_mut()) }; HEAP_COUNT];
        let mut heap = 0;
        while heap < HEAP_COUNT {
            shares[heap] = AtomicPtr::new(share);
            heap += 1;
        }
        Self {
            is_passing: AtomicBool::new(false),
            thread: AtomicUsize::new(thread),
            shares,
        }
    }

    pub fn reset(&self) {
        self.is_passing.store(false, Relaxed);
        self.disarm();
    }

    pub fn arm_free(&self) {
        self.thread.store(mix_thread_id(), Relaxed);
    }

    pub fn arm_allocation(&self, heap: usize, share: *mut Share) {
        self.shares[heap].store(share, Relaxed);
    }

    pub fn disarm(&self) {
        self.thread.store(NO_THREAD, SeqCst);
        self.shares.iter().for_each(|it| it.store(EMPTY, SeqCst));
    }

    pub fn is_disarmed(&self) -> bool {
        self.thread.load(Acquire) == NO_THREAD
            && self.shares.iter().all(|it| it.load(Acquire) == EMPTY)
    }

    pub fn is_passing(&self) -> bool {
        self.is_passing.load(Acquire)
    }

    #[inline(always)]
    fn enter(&self) {
        self.is_passing.store(true, Relaxed);
        // The processor's half of this fence is the barrier that follows the closing of gates.
        compiler_fence(SeqCst);
    }

    #[inline(always)]
    fn leave(&self) {
        self.is_passing.store(false, Release);
    }

    /// Allocates a multiple of `unit`, which is 8 or 16, or else calls `slowly`.
    ///
    /// # Safety
    /// `heap` is below `HEAP_COUNT`.
    #[inline(always)]
    pub unsafe fn allocate(
        &self,
        size: usize,
        unit: usize,
        zeroed: bool,
        heap: usize,
        slowly: impl FnOnce() -> *mut u8,
    ) -> *mut u8 {
        self.enter();
        // SAFETY: no other thread touches an armed share until the flag is cleared. A share starts
        // with a page for each small size in words, and the empty one's pages have no free block.
        unsafe {
            let share = self.shares.get_unchecked(heap).load(Relaxed);
            let last = size.wrapping_sub(1);
            if !zeroed && last < MI_SMALL_SIZE_MAX {
                let page = share
                    .byte_add((last | (unit - 1)) + 1)
                    .cast::<*mut Page>()
                    .read();
                let block = (*page).free;
                if !block.is_null() {
                    (*page).free = block.cast::<*mut u8>().read();
                    (*page).counts = (*page).counts.wrapping_add(ONE_MORE);
                    self.leave();
                    return block;
                }
            }
            core::hint::cold_path();
            if share == EMPTY || size >= LARGE {
                self.leave();
                slowly()
            } else if zeroed {
                mix_zalloc_and_leave(size.max(unit), share, &self.is_passing)
            } else {
                mix_malloc_and_leave(size.max(unit), share, &self.is_passing)
            }
        }
    }

    /// Frees a block, or else calls `slowly`.
    ///
    /// # Safety
    /// The block is live, and is mimalloc's.
    #[inline(always)]
    pub unsafe fn free(&self, block: *mut u8, slowly: impl FnOnce()) {
        self.enter();
        let entry = |at: usize| {
            at & !(ARENA_ALIGNMENT - 1) | (at % ARENA_ALIGNMENT / SLICE_SIZE * size_of::<Page>())
        };
        // SAFETY: the block keeps its page alive, and only the page's owner changes these fields.
        unsafe {
            let page = (*block.map_addr(entry).cast::<Page>()).whole;
            let thread = self.thread.load(Relaxed);
            if (*page).owner.load(Relaxed) == thread && (*page).counts as u16 != 1 {
                block.cast::<*mut u8>().write((*page).freed);
                (*page).freed = block;
                (*page).counts -= 1;
                return self.leave();
            }
            core::hint::cold_path();
            if thread == NO_THREAD {
                self.leave();
                slowly();
            } else {
                mix_free_and_leave(block, page, &self.is_passing);
            }
        }
    }
}
