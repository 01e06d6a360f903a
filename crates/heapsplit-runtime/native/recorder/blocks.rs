//! Allocating, resizing and freeing blocks, each after its header. Hints are accepted, and ignored.

use heapsplit_heaps::Heap;

use crate::common::mimalloc::{Page, mi_collect};
use crate::common::{NATURAL_ALIGNMENT, PAGE_SIZE, sys};
use crate::header::{HEADER_SIZE, Header};
use crate::shadow::{self, GRANULE};
use crate::thread::{self, Recording};
use crate::{arena, clock, probes, resident};

/// # Safety
/// `alignment` is 0 or a power of two.
#[inline]
pub unsafe fn allocate(size: usize, alignment: usize, zeroed: bool, _heap: usize) -> *mut u8 {
    let recording = probes::recording();
    let offset = alignment.max(HEADER_SIZE);
    recording.inside(|| {
        let whole = size.max(1).saturating_add(offset);
        let start = arena::obtain(whole, alignment.max(NATURAL_ALIGNMENT), zeroed);
        if start.is_null() {
            sys::set_errno(libc::ENOMEM);
            return start;
        }
        // SAFETY: there is room for the header and the block.
        unsafe {
            begin(
                recording,
                start.add(offset),
                size,
                offset.trailing_zeros() as u8,
            )
        }
    })
}

/// # Safety
/// There is room for `size` bytes at `block`, and for a header before it.
#[inline(always)]
unsafe fn begin(recording: &Recording, block: *mut u8, size: usize, offset_log: u8) -> *mut u8 {
    let context = recording.context();
    recording.bytes.add(size as u64);
    let birth = (recording.bytes.now(), clock::millis());
    let header = Header::new(block, size, context, birth, offset_log);
    // SAFETY: there is room for the header before the block.
    unsafe { Header::place(block).write(header) };
    arena::mark_used(block.addr(), size);
    recording.live.allocated(&header, &recording.bytes);
    resident::note(block, &header, 1);
    probes::spend(1);
    block
}

/// The new block belongs to the context of this call, which is where a hint would apply.
///
/// # Safety
/// The block is live. Otherwise as for [`allocate`].
pub unsafe fn resize(
    block: *mut u8,
    _old_size: usize,
    size: usize,
    alignment: usize,
    heap: usize,
) -> *mut u8 {
    // SAFETY: the block is live until it is freed here, and the copy fits both blocks.
    unsafe {
        let header = Header::place(block).read();
        let room = arena::room(block.sub(1 << header.offset_log)) - (1 << header.offset_log);
        if size <= room && size >= room / 2 {
            // Reading a large block's cells at each small step would take quadratic time, so its
            // accesses are left to count for its next life.
            let kept = if header.size() > PAGE_SIZE {
                size.min(header.size())
            } else {
                0
            };
            let recording = probes::recording();
            return recording.inside(|| {
                begin(
                    recording,
                    block,
                    size,
                    retire(recording, block, kept).offset_log,
                )
            });
        }
        let moved = allocate(size, alignment, false, heap);
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, size.min(header.size()));
            free(block);
        }
        moved
    }
}

/// # Safety
/// The block is live or null.
#[inline]
pub unsafe fn free(block: *mut u8) {
    if !block.is_null() {
        // SAFETY: the block is live, and its header says where its memory starts.
        thread::borrow(|it| unsafe {
            arena::release(block.sub(1 << retire(it, block, 0).offset_log))
        });
    }
}

pub use free as free_for_rust;

/// Adds the block's life to its context's totals, but for the accesses to its first `kept` bytes.
///
/// # Safety
/// The block is live.
#[inline(always)]
unsafe fn retire(recording: &Recording, block: *mut u8, kept: usize) -> Header {
    // SAFETY: the contracts are the same.
    let header = unsafe { Header::take(block) };
    let kept = kept - kept % GRANULE;
    let usage = shadow::usage(block.addr() + kept, header.size() - kept, true);
    let totals = recording.totals.of(header.context());
    totals.add_block(&header, &usage, recording.bytes.now(), clock::millis());
    recording.live.freed(&header, &recording.bytes);
    resident::note(block, &header, -1);
    header
}

/// # Safety
/// The block is live or null.
pub unsafe fn usable_size(block: *mut u8) -> usize {
    if block.is_null() {
        return 0;
    }
    // SAFETY: a live block has a header.
    unsafe { (*Header::place(block)).size() }
}

pub fn trim() {
    // SAFETY: this may be called at any time.
    probes::recording().inside(|| unsafe { mi_collect(true) });
}

pub fn for_each_page(heap: Heap, visit: &mut dyn FnMut(&Page)) {
    if heap == Heap::NotCold {
        arena::for_each_page(visit);
    }
}
