//! Blocks, each after a header, in one arena that can be searched for those still live.

use core::ops::Range;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize};

use crate::common::mimalloc::*;
use crate::common::{NATURAL_ALIGNMENT, PAGE_SIZE, sys};
use crate::shadow::{self, GRANULE};
use crate::{clock, contexts, falls, out_of_address_space, thread};

/// The recorder accepts every hint, and ignores it.
pub const HEAP_COUNT: usize = 1;
pub const ARENA_SIZE: usize = 256 << 30;
const CHUNK_SIZE: usize = 1 << 20;
const CHUNKS: usize = ARENA_SIZE / CHUNK_SIZE;
const SEAL: usize = 0x6865_6170_73a7_1c39;
const SIZE_BITS: u32 = 40;

static ARENA: AtomicUsize = AtomicUsize::new(0);
static HEAP: AtomicPtr<Heap> = AtomicPtr::new(null_mut());
/// For each chunk, whether it has ever held a part of a block, and whether a live one may start in it.
static USED: [AtomicBool; CHUNKS] = [const { AtomicBool::new(false) }; CHUNKS];
static STARTED_IN: [AtomicBool; CHUNKS] = [const { AtomicBool::new(false) }; CHUNKS];
/// How many forks lie between the first process and this one.
static GENERATION: AtomicU8 = AtomicU8::new(0);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Header {
    /// `SEAL` combined with the block's address while it is live, so that a copy does not pass.
    seal: usize,
    /// The context above the size.
    context_and_size: u64,
    pub birth_bytes: u64,
    /// Milliseconds, which wrap.
    birth_time: u32,
    /// The block starts two to this power of bytes into what mimalloc gave.
    offset_log: u8,
    generation: u8,
}

const HEADER_SIZE: usize = size_of::<Header>();

impl Header {
    pub fn size(&self) -> usize {
        (self.context_and_size % (1 << SIZE_BITS)) as usize
    }

    pub fn context(&self) -> usize {
        (self.context_and_size >> SIZE_BITS) as usize
    }

    pub fn age_in_millis(&self, now: u32) -> u64 {
        now.wrapping_sub(self.birth_time).into()
    }

    /// What was asked of mimalloc for it.
    pub fn footprint(&self) -> usize {
        (self.size().max(1) + (1 << self.offset_log)).next_multiple_of(GRANULE)
    }

    /// Whether it was born before the clock of bytes reached `limit`. A `fork` restarts that clock.
    #[inline(always)]
    pub fn is_born_below(&self, limit: u64) -> bool {
        (if self.is_inherited() {
            0
        } else {
            self.birth_bytes
        }) < limit
    }

    pub fn is_inherited(&self) -> bool {
        self.generation != GENERATION.load(Relaxed)
    }
}

pub fn start() {
    let arena = sys::reserve(ARENA_SIZE, ARENA_ALIGNMENT).unwrap_or_else(|| out_of_address_space());
    ARENA.store(arena.expose_provenance(), Relaxed);
    // SAFETY: the region is new, and is never unmapped.
    let heap = unsafe { heap_in(arena, ARENA_SIZE, true) };
    HEAP.store(heap.unwrap_or_else(|| out_of_address_space()), Relaxed);
}

/// A place whose accesses are kept like a block's, but that belongs to no context.
pub fn unrecorded_byte() -> *mut u8 {
    let byte = obtain(1, GRANULE, true);
    mark_used(byte.addr(), 1);
    byte
}

pub fn has_inherited() -> bool {
    GENERATION.load(Relaxed) > 0
}

pub fn disown() {
    GENERATION.fetch_add(1, Relaxed);
}

#[inline(always)]
pub fn in_arena(address: usize, size: usize) -> bool {
    let offset = address.wrapping_sub(ARENA.load(Relaxed));
    offset < ARENA_SIZE && size <= ARENA_SIZE - offset
}

/// # Safety
/// `alignment` is 0 or a power of two.
#[inline]
pub unsafe fn allocate(size: usize, alignment: usize, zeroed: bool, _heap: usize) -> *mut u8 {
    // The loader can allocate before `start` has run.
    thread::current();
    let offset = alignment.max(HEADER_SIZE);
    let start = obtain(
        size.max(1).saturating_add(offset),
        alignment.max(NATURAL_ALIGNMENT),
        zeroed,
    );
    if start.is_null() {
        sys::set_errno(sys::ENOMEM);
        return start;
    }
    // SAFETY: there is room for the header and the block.
    unsafe { begin(start.add(offset), size, offset.trailing_zeros() as u8) }
}

/// # Safety
/// There is room for `size` bytes at `block`, and for a header before it.
#[inline(always)]
unsafe fn begin(block: *mut u8, size: usize, offset_log: u8) -> *mut u8 {
    let recording = thread::current();
    let context = recording.context();
    clock::add_bytes(recording, size as u64);
    let header = Header {
        seal: SEAL ^ block.addr(),
        context_and_size: u64::from(context) << SIZE_BITS | size as u64,
        birth_bytes: clock::bytes(recording),
        birth_time: clock::millis(),
        offset_log,
        generation: GENERATION.load(Relaxed),
    };
    // SAFETY: there is room for the header before the block.
    unsafe { header_of(block).write(header) };
    mark_used(block.addr(), size);
    falls::allocated(recording, &header);
    thread::spend(1);
    block
}

/// A block outside the arena, as for a thread that mimalloc has closed, counts only when freed.
#[inline(always)]
fn obtain(size: usize, alignment: usize, zeroed: bool) -> *mut u8 {
    if size > ARENA_SIZE {
        return null_mut();
    }
    let (heap, size) = (HEAP.load(Relaxed), size.next_multiple_of(GRANULE));
    // SAFETY: the heap is never deleted.
    let start = unsafe {
        match (heap.is_null(), zeroed) {
            (true, _) => null_mut(),
            (_, true) => mi_heap_zalloc_aligned(heap, size, alignment),
            // Whole granules are aligned by themselves.
            (_, false) if alignment <= GRANULE => mi_heap_malloc(heap, size),
            (_, false) => mi_heap_malloc_aligned(heap, size, alignment),
        }
    };
    if start.is_null() {
        mi_zalloc_aligned(size, alignment)
    } else {
        start
    }
}

#[inline(always)]
fn mark_used(address: usize, size: usize) {
    let offset = address.wrapping_sub(ARENA.load(Relaxed));
    let chunks = offset / CHUNK_SIZE..offset.wrapping_add(size) / CHUNK_SIZE + 1;
    let first = STARTED_IN.get(chunks.start);
    for used in USED.get(chunks).unwrap_or_default().iter().chain(first) {
        if !used.load(Relaxed) {
            used.store(true, Relaxed);
        }
    }
}

fn header_of(block: *mut u8) -> *mut Header {
    block.wrapping_sub(HEADER_SIZE).cast()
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
        let header = header_of(block).read();
        let room = mi_usable_size(block.sub(1 << header.offset_log)) - (1 << header.offset_log);
        if size <= room && size >= room / 2 {
            // Reading a large block's cells at each small step would take quadratic time, so its
            // accesses are left to count for its next life.
            let kept = if header.size() > PAGE_SIZE {
                size.min(header.size())
            } else {
                0
            };
            return begin(block, size, retire(block, kept).offset_log);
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
        // SAFETY: the block is live, and its header says where mimalloc's block starts.
        unsafe { mi_free(block.sub(1 << retire(block, 0).offset_log)) }
    }
}

/// Adds the block's life to its context's totals, but for the accesses to its first `kept` bytes.
///
/// # Safety
/// The block is live.
#[inline(always)]
unsafe fn retire(block: *mut u8, kept: usize) -> Header {
    // SAFETY: a live block has a header.
    let header = unsafe {
        (&raw mut (*header_of(block)).seal).write_volatile(0);
        header_of(block).read()
    };
    let kept = kept - kept % GRANULE;
    let usage = shadow::usage(block.addr() + kept, header.size() - kept, true);
    thread::borrow(|recording| {
        let totals = &recording.totals[header.context()];
        totals.add_block(&header, &usage, clock::bytes(recording), clock::millis());
        falls::freed(recording, &header);
    });
    header
}

/// # Safety
/// The block is live or null.
pub unsafe fn usable_size(block: *mut u8) -> usize {
    if block.is_null() {
        return 0;
    }
    // SAFETY: a live block has a header.
    unsafe { (*header_of(block)).size() }
}

pub use free as free_for_rust;

pub fn trim() {
    mi_collect(true);
}

/// The parts of the arena that have ever held a block.
pub fn used_chunks() -> impl Iterator<Item = Range<usize>> {
    chunks_in(&USED).map(|it| it.1)
}

fn chunks_in(marks: &[AtomicBool]) -> impl Iterator<Item = (&AtomicBool, Range<usize>)> {
    let starts = (ARENA.load(Relaxed)..).step_by(CHUNK_SIZE);
    (marks.iter().zip(starts))
        .filter(|it| it.0.load(Relaxed))
        .map(|(mark, start)| (mark, start..start + CHUNK_SIZE))
}

/// Visits the live blocks in order of address.
pub fn for_each_live(mut visit: impl FnMut(usize, &Header)) {
    let mut next = 0;
    for chunk in used_chunks() {
        next = for_each_live_in(next.max(chunk.start)..chunk.end, &mut visit);
    }
}

/// The same for a walk that is repeated, and so must not cost as much as the heap's largest size.
/// It passes over the chunks that it last found empty. Only the holder of the lock may call this.
pub fn for_each_live_again(mut visit: impl FnMut(usize, &Header)) {
    let mut next = 0;
    for (mark, chunk) in chunks_in(&STARTED_IN) {
        // This comes first, so that a block which is allocated during the walk marks it again.
        mark.store(false, SeqCst);
        let mut is_empty = true;
        next = for_each_live_in(next.max(chunk.start)..chunk.end, |address, header| {
            is_empty = false;
            visit(address, header);
        });
        mark.fetch_or(!is_empty, Relaxed);
    }
}

/// Finds the live blocks that start in a part of the arena by their seals, and returns where the
/// next one could start. Other threads may still run, so each is checked.
pub fn for_each_live_in(part: Range<usize>, mut visit: impl FnMut(usize, &Header)) -> usize {
    let mut address = part.start.max(ARENA.load(Relaxed) + HEADER_SIZE);
    while address < part.end {
        let place = header_of(core::ptr::with_exposed_provenance_mut(address));
        // SAFETY: the whole arena stays readable, and any bits make a header.
        let sealed = unsafe { (&raw const (*place).seal).read_volatile() } == SEAL ^ address;
        // SAFETY: as above.
        let header = sealed.then(|| unsafe { place.read_volatile() });
        match header.filter(|it| it.context() < contexts::count() && in_arena(address, it.size())) {
            Some(header) => {
                visit(address, &header);
                address += header.size().next_multiple_of(GRANULE) + HEADER_SIZE;
            }
            None => address += GRANULE,
        }
    }
    address
}
