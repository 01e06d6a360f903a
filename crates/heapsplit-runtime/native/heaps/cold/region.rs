//! The cold heap's own address space: off huge pages, and if asked on a NUMA node.

use core::ffi::c_void;
use core::ops::Range;
use core::ptr::{null_mut, with_exposed_provenance_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use rustix::io::{Errno, Result};
use rustix::mm::{self, Advice, MapFlags};
use rustix::process::Resource;

use crate::common::mimalloc::{ARENA_ALIGNMENT, SLICE_SIZE, mi_heap_t};
use crate::common::{Lossy, sys, warn};

/// Cold blocks beyond it go to the default heap.
pub const SIZE: usize = 64 << 30;
pub const SLICES: usize = SIZE / SLICE_SIZE;
const MAX_NODES: usize = 1024;
const ANY_NODE: usize = usize::MAX;

static START: AtomicUsize = AtomicUsize::new(0);
static HEAP: AtomicPtr<mi_heap_t> = AtomicPtr::new(null_mut());
static NODE: AtomicUsize = AtomicUsize::new(ANY_NODE);

/// It has no access until a part is needed, so that core files and `mlockall` pass over the rest.
pub fn reserve() -> Result<*mut u8> {
    // Even where it fits, the program would miss the room.
    if sys::limit(Resource::As).is_some() {
        return Err(Errno::NOMEM);
    }
    let start = sys::reserve(SIZE, ARENA_ALIGNMENT, MapFlags::NORESERVE)?;
    START.store(start.expose_provenance(), Relaxed);
    set_policies(&(0..SLICES));
    if let Some(node) = sys::variable("HEAPSPLIT_COLD_NODE") {
        let number = node.to_str().ok().and_then(|it| it.parse().ok());
        match number.filter(|&it| prefer_node(0..SLICES, it)) {
            Some(number) => NODE.store(number, Relaxed),
            None => warn(format_args!(
                "HEAPSPLIT_COLD_NODE: cannot use NUMA node {}; `numactl --hardware` lists the nodes",
                Lossy(node)
            )),
        }
    }
    Ok(start)
}

pub fn set_heap(heap: *mut mi_heap_t) {
    HEAP.store(heap, Release);
}

/// Null unless there is a heap in the region.
pub fn heap() -> *mut mi_heap_t {
    HEAP.load(Acquire)
}

/// The slices that these bytes of the region lie in.
pub fn slices_of(start: usize, size: usize) -> Range<usize> {
    let offset = start - START.load(Relaxed);
    offset / SLICE_SIZE..(offset + size).div_ceil(SLICE_SIZE)
}

/// Where some slices start, and their size.
pub fn place_of(slices: &Range<usize>) -> (*mut c_void, usize) {
    let start = START.load(Relaxed) + slices.start * SLICE_SIZE;
    (
        with_exposed_provenance_mut(start),
        slices.len() * SLICE_SIZE,
    )
}

/// # Safety
/// If the advice discards contents, they are not needed.
pub unsafe fn advise(slices: &Range<usize>, advice: Advice) -> Result<()> {
    let (start, size) = place_of(slices);
    // SAFETY: the slices are ours.
    unsafe { mm::madvise(start, size, advice) }
}

/// Each new mapping over some slices needs this again.
pub fn set_policies(slices: &Range<usize>) {
    // SAFETY: the advice changes no contents.
    _ = unsafe { advise(slices, Advice::LinuxNoHugepage) };
    prefer_node(slices.clone(), NODE.load(Relaxed));
}

fn prefer_node(slices: Range<usize>, node: usize) -> bool {
    let mut nodes = [0_u64; MAX_NODES / 64];
    let Some(word) = nodes.get_mut(node / 64) else {
        return false;
    };
    *word = 1 << (node % 64);
    let ((start, size), mode) = (place_of(&slices), libc::MPOL_PREFERRED as usize);
    // SAFETY: the slices are ours, and the mask has that many bits.
    unsafe {
        sys::call(
            libc::SYS_mbind,
            [
                start as usize,
                size,
                mode,
                nodes.as_ptr() as usize,
                MAX_NODES,
            ],
        )
        .is_ok()
    }
}
