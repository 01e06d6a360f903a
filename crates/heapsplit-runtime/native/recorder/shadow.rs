//! One cell for every 16 bytes of memory: its accesses in the low half, and in the high half a bit
//! for each window that had one. No two blocks share a cell.
//!
//! The program updates cells without synchronising, so threads can lose a few counts.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use crate::common::{PAGE_SIZE, sys};
use crate::{blocks, reserve, thread};

pub const GRANULE: usize = 16;
pub const WINDOWS: u64 = 32;
/// Addresses wrap at 16 TiB, so that an access needs no test of whether it is to the heap.
const CELLS: usize = 1 << 40;
const BYTES_PER_ACCESS: usize = 8;

#[unsafe(export_name = "heapsplit_record_shadow")]
static SHADOW: AtomicPtr<AtomicU64> = AtomicPtr::new(core::ptr::null_mut());
#[unsafe(export_name = "heapsplit_record_window")]
static WINDOW_BIT: AtomicU64 = AtomicU64::new(1 << WINDOWS);

/// What happened to one block.
#[derive(Default)]
pub struct Usage {
    pub accesses: u64,
    /// Over each page-sized piece of the block: its bytes, times the windows that touched it.
    pub byte_windows: u64,
}

pub fn start() {
    // The spare cells are for a range that starts just before the wrap.
    SHADOW.store(reserve(CELLS + blocks::ARENA_SIZE / GRANULE), Relaxed);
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

/// Stands for `memcpy` and its like.
#[unsafe(no_mangle)]
pub extern "C" fn heapsplit_record_range(address: usize, size: usize) {
    if size == 0 || !blocks::in_arena(address, size) {
        return;
    }
    let bit = WINDOW_BIT.load(Relaxed);
    let accesses = size.min(GRANULE).div_ceil(BYTES_PER_ACCESS) as u64;
    for cell in cells(address, size) {
        cell.store(cell.load(Relaxed).wrapping_add(accesses) | bit, Relaxed);
    }
    thread::spend(size / 64);
}

/// Reads a block's cells, and if asked leaves them clear for the next block.
#[inline(always)]
pub fn usage(address: usize, size: usize, clear: bool) -> Usage {
    let (mut usage, mut left) = (Usage::default(), size);
    for piece in cells(address, size).chunks(PAGE_SIZE / GRANULE) {
        let mut all = 0;
        for cell in piece {
            let value = cell.load(Relaxed);
            usage.accesses += u64::from(value as u32);
            all |= value;
            // Writing to cells that were never used would make them take memory.
            if clear && value != 0 {
                cell.store(0, Relaxed);
            }
        }
        let bytes = left.min(PAGE_SIZE);
        usage.byte_windows += bytes as u64 * u64::from((all >> WINDOWS).count_ones());
        left -= bytes;
    }
    usage
}

/// Halves the number of windows in use.
pub fn merge_windows() {
    for cell in blocks::used_chunks().flat_map(|chunk| cells(chunk.start, chunk.len())) {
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
    let size = CELLS * size_of::<AtomicU64>();
    // SAFETY: the cells read as zero afterwards.
    unsafe { sys::madvise(SHADOW.load(Relaxed).cast(), size, sys::MADV_DONTNEED) };
}
