//! mimalloc's bindings, and the additions in `native/mimalloc`.

use core::ffi::c_void;
use core::ptr::null_mut;

pub use libmimalloc_sys::*;

/// The part of a heap that one thread at a time allocates from.
pub type Share = mi_theap_t;

/// An arena starts at a multiple of this, and each such multiple in it starts a table of its pages.
pub const ARENA_ALIGNMENT: usize = 256 << 20;
/// Arenas are handed out in slices of this size.
pub const SLICE_SIZE: usize = 64 << 10;

/// What one page held a moment ago.
#[repr(C)]
pub struct Page {
    pub start: usize,
    pub size: usize,
    pub live_bytes: usize,
    /// The bytes that it has made room for, free or not.
    pub slot_bytes: usize,
    pub has_own_mapping: bool,
}

unsafe extern "C" {
    pub fn mix_allocate(share: *mut Share, size: usize, alignment: usize, zeroed: bool) -> *mut u8;
    pub fn mix_free_alone(block: *mut u8);
    pub fn mix_share_of(heap: *mut mi_heap_t) -> *mut Share;
    pub fn mix_pooled_share_new(heap: *mut mi_heap_t) -> *mut Share;
    pub fn mix_share_delete(share: *mut Share);
    pub fn mix_share_forget(heap: *mut mi_heap_t);
    pub safe fn mix_release_deleted_shares();
    pub fn mix_theap_release_empty_pages(share: *mut Share);
    pub safe fn mix_arenas_purge_after(ticks: u8) -> bool;
    pub safe fn mix_arenas_forget_purger();
    pub safe fn mix_abandon_lost_threads();
    pub safe fn mix_page_capacity(address: usize) -> usize;
    pub safe fn mix_slot_start(address: usize) -> usize;
    fn mix_heap_visit_pages(
        heap: *mut mi_heap_t,
        visit: extern "C" fn(&Page, *mut c_void),
        state: *mut c_void,
    );
}

pub fn start() {
    // SAFETY: this may be called at any time.
    unsafe { mi_process_init() }
}

/// The heap that takes what no other does.
pub fn main_heap() -> *mut mi_heap_t {
    // SAFETY: this may be called at any time.
    unsafe { mi_heap_main() }
}

/// Allocates from the main heap, on any thread and at any time.
pub fn allocate_anywhere(size: usize, alignment: usize, zeroed: bool) -> *mut u8 {
    // SAFETY: the share is this thread's own, or stands for one that is behind a lock.
    unsafe { mix_allocate(mi_heap_get_theap(main_heap()), size, alignment, zeroed) }
}

/// Visits the pages of a heap that is null or was never deleted. The visitor must not allocate.
pub fn for_each_page(heap: *mut mi_heap_t, mut visit: &mut dyn FnMut(&Page)) {
    extern "C" fn forward(page: &Page, visit: *mut c_void) {
        // SAFETY: this is the visitor below, which outlives the walk.
        unsafe { (*visit.cast::<&mut dyn FnMut(&Page)>())(page) }
    }
    if !heap.is_null() {
        // SAFETY: the runtimes delete no heap.
        unsafe { mix_heap_visit_pages(heap, forward, (&raw mut visit).cast()) }
    }
}

/// How a region that is given to a heap gets its memory.
pub enum Backing {
    /// It is writable already, and never gives pages back.
    Pinned,
    /// It has no access yet, and mimalloc opens each slice when it is first needed.
    OnDemand,
    /// This function is asked to provide slices, and to take them back.
    Custom(mi_commit_fun_t),
}

/// A heap that has a region to itself.
///
/// # Safety
/// The region is zeroed and otherwise unused, and stays mapped.
pub unsafe fn heap_in(start: *mut u8, size: usize, backing: Backing) -> Option<*mut mi_heap_t> {
    let (is_pinned, provider) = match backing {
        Backing::Pinned => (true, None),
        Backing::OnDemand => (false, None),
        Backing::Custom(provider) => (false, Some(provider)),
    };
    let (is_committed, is_zero, node, is_exclusive) = (is_pinned, true, -1, true);
    let mut arena = null_mut();
    // SAFETY: the caller hands the region over.
    let heap = unsafe {
        mi_manage_memory(
            start.cast(),
            size,
            is_committed,
            is_pinned,
            is_zero,
            node,
            is_exclusive,
            provider,
            null_mut(),
            &mut arena,
        )
        .then(|| mi_heap_new_in_arena(arena))?
    };
    (!heap.is_null()).then_some(heap)
}
