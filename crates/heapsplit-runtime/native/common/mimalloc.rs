//! The part of `mimalloc.h` that the runtimes use, and the additions in `native/mimalloc.c`.

#![allow(dead_code, reason = "each runtime uses a part")]

use core::ffi::{c_int, c_long, c_void};
use core::ptr::null_mut;
use core::sync::atomic::AtomicBool;

pub type Heap = c_void;
/// One thread's share of a heap.
pub type ThreadHeap = c_void;

pub const OPTION_PURGE_DELAY: c_int = 15;
pub const OPTION_ARENA_PURGE_MULTIPLIER: c_int = 24;
/// mimalloc skips the start of a region up to this alignment.
pub const ARENA_ALIGNMENT: usize = 256 << 20;

unsafe extern "C" {
    pub safe fn mi_process_init();
    pub safe fn mi_option_set_default(option: c_int, value: c_long);
    pub safe fn mi_collect(force: bool);
    pub safe fn mi_option_get(option: c_int) -> c_long;
    pub safe fn mi_register_deferred_free(
        heartbeat: extern "C" fn(bool, u64, *mut c_void),
        argument: *mut c_void,
    );
    pub safe fn mi_heap_main() -> *mut Heap;
    pub safe fn mi_heap_new() -> *mut Heap;
    pub safe fn mi_malloc_aligned(size: usize, alignment: usize) -> *mut u8;
    pub safe fn mi_zalloc_aligned(size: usize, alignment: usize) -> *mut u8;
    pub safe fn mi_good_size(size: usize) -> usize;
    pub safe fn mix_page_capacity(address: usize) -> usize;
    pub fn mi_free(block: *mut u8);
    pub fn mi_usable_size(block: *const u8) -> usize;
    pub fn mi_heap_of(block: *const u8) -> *mut Heap;
    pub fn mi_heap_get_theap(heap: *mut Heap) -> *mut ThreadHeap;
    pub fn mi_heap_malloc(heap: *mut Heap, size: usize) -> *mut u8;
    pub fn mi_heap_malloc_aligned(heap: *mut Heap, size: usize, alignment: usize) -> *mut u8;
    pub fn mi_heap_zalloc_aligned(heap: *mut Heap, size: usize, alignment: usize) -> *mut u8;
    pub fn mi_heap_realloc(heap: *mut Heap, block: *mut u8, size: usize) -> *mut u8;
    pub fn mi_theap_get_heap(heap: *const ThreadHeap) -> *mut Heap;
    pub fn mi_theap_quiescent_abandon(heap: *mut ThreadHeap);
    pub fn mix_malloc_and_leave(heap: *mut ThreadHeap, size: usize, flag: &AtomicBool) -> *mut u8;
    pub fn mix_zalloc_and_leave(heap: *mut ThreadHeap, size: usize, flag: &AtomicBool) -> *mut u8;
    pub fn mix_free_and_leave(block: *mut u8, flag: &AtomicBool);
    pub fn mix_theap_release_empty_pages(heap: *mut ThreadHeap);
    pub safe fn mix_arenas_purge_after(ticks: u8) -> bool;
    pub safe fn mix_arenas_forget_purger();
    fn mi_heap_new_in_arena(arena: *mut c_void) -> *mut Heap;
    fn mi_manage_os_memory_ex(
        start: *mut u8,
        size: usize,
        is_committed: bool,
        is_pinned: bool,
        is_zero: bool,
        numa_node: c_int,
        exclusive: bool,
        arena: *mut *mut c_void,
    ) -> bool;
}

/// A heap that has a region to itself. A `pinned` one never gives pages back.
///
/// # Safety
/// The region is zeroed, writable and otherwise unused, and stays mapped.
pub unsafe fn heap_in(start: *mut u8, size: usize, pinned: bool) -> Option<*mut Heap> {
    let mut arena = null_mut();
    // SAFETY: the caller hands the region over.
    let heap = unsafe {
        mi_manage_os_memory_ex(start, size, true, pinned, true, -1, true, &mut arena)
            .then(|| mi_heap_new_in_arena(arena))?
    };
    (!heap.is_null()).then_some(heap)
}
