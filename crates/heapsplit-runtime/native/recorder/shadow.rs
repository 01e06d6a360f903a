//! One cell for every 16 bytes of memory: its accesses in the low half, and in the high half a bit
//! for each window that had one. No two blocks share a cell.
//!
//! The program updates cells without synchronising, so threads can lose a few counts.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use crate::common::{NATURAL_ALIGNMENT, PAGE_SIZE};
use crate::{arena, space};

pub const GRANULE: usize = NATURAL_ALIGNMENT;
pub const WINDOWS: u64 = 32;
/// Addresses wrap at 16 TiB, so that an access needs no test of whether it is to the heap.
const CELLS: usize = 1 << 40;
const BYTES_PER_ACCESS: usize = 8;
/// Set above the count of a block's first cell if code without probes can reach the block.
const UNSEEN: u64 = 1 << 31;

#[unsafe(export_name = "heapsplit_record_shadow")]
static SHADOW: AtomicPtr<AtomicU64> = AtomicPtr::new(core::ptr::null_mut());
/// What a shared library's probes keep of a cell's index.
#[unsafe(export_name = "heapsplit_record_mask")]
static MASK: usize = CELLS - 1;
#[unsafe(export_name = "heapsplit_record_window")]
static WINDOW_BIT: AtomicU64 = AtomicU64::new(1 << WINDOWS);

/// What happened to one block.
#[derive(Default)]
pub struct Usage {
    pub accesses: u64,
    /// Over each page-sized piece of the block: its bytes, times the windows that touched it.
    pub byte_windows: u64,
    /// Whether it may have had any number of accesses besides.
    pub is_unseen: bool,
}

pub fn start() {
    // The spare cells are for a range that starts just before the wrap.
    SHADOW.store(space::take(CELLS + arena::SIZE / GRANULE), Relaxed);
}

pub fn set_window(window: u64) {
    WINDOW_BIT.store(1 << (WINDOWS + window), Relaxed);
}

/// For a range within the arena.
#[inline(always)]
fn cells(address: usize, size: usize) -> &'static [AtomicU64] {
    let count = (address % GRANULE + size).div_ceil(GRANULE);
    // SAFETY: `start` has run, and reserved enough for any range no larger than the arena.
    unsafe {
        core::slice::from_raw_parts(SHADOW.load(Relaxed).add(address / GRANULE % CELLS), count)
    }
}

#[inline(always)]
fn touch(cell: &AtomicU64, accesses: u64) {
    let counted = cell.load(Relaxed).wrapping_add(accesses);
    cell.store(counted | WINDOW_BIT.load(Relaxed), Relaxed);
}

/// For a range within the arena that is read or written whole.
pub fn touch_all(address: usize, size: usize) {
    let accesses = size.min(GRANULE).div_ceil(BYTES_PER_ACCESS) as u64;
    cells(address, size)
        .iter()
        .for_each(|it| touch(it, accesses));
}

/// For a range within the arena of which any part may be used: one access to each page.
pub fn touch_pages(address: usize, size: usize) {
    let cells = cells(address, size);
    let some = cells
        .iter()
        .step_by(PAGE_SIZE / GRANULE)
        .chain(cells.last());
    some.for_each(|it| touch(it, 1));
}

pub fn is_unseen(block: usize) -> bool {
    cells(block, 1)[0].load(Relaxed) & UNSEEN != 0
}

pub fn mark_unseen(block: usize) {
    cells(block, 1)[0].fetch_or(UNSEEN, Relaxed);
}

/// Reads a block's cells, and if asked leaves them clear for the next block.
#[inline(always)]
pub fn usage(address: usize, size: usize, clear: bool) -> Usage {
    let (mut usage, mut left) = (Usage::default(), size);
    for piece in cells(address, size).chunks(PAGE_SIZE / GRANULE) {
        let mut all = 0;
        for cell in piece {
            let value = cell.load(Relaxed);
            usage.accesses += value % UNSEEN;
            all |= value;
            // Writing to cells that were never used would make them take memory.
            if clear && value != 0 {
                cell.store(0, Relaxed);
            }
        }
        let bytes = left.min(PAGE_SIZE);
        usage.byte_windows += bytes as u64 * u64::from((all >> WINDOWS).count_ones());
        usage.is_unseen |= all & UNSEEN != 0;
        left -= bytes;
    }
    usage
}

/// Halves the number of windows in use.
pub fn merge_windows() {
    for cell in arena::used_chunks().flat_map(|chunk| cells(chunk.start, chunk.len())) {
        let value = cell.load(Relaxed);
        if value != 0 {
            let windows = merge_pairs((value >> WINDOWS) as u32);
            cell.store(
                u64::from(windows) << WINDOWS | u64::from(value as u32),
                Relaxed,
            );
        }
    }
}

/// Bit `n` of the result is set if bit `2n` or `2n + 1` is.
fn merge_pairs(mut bits: u32) -> u32 {
    bits = (bits | bits >> 1) & 0x5555_5555;
    bits = (bits | bits >> 1) & 0x3333_3333;
    bits = (bits | bits >> 2) & 0x0f0f_0f0f;
    bits = (bits | bits >> 4) & 0x00ff_00ff;
    (bits | bits >> 8) & 0xffff
}

pub fn clear() {
    // SAFETY: a cell may be zero.
    unsafe { space::clear(SHADOW.load(Relaxed), CELLS) };
}
