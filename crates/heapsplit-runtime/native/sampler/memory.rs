//! The sampler's own memory, apart from the program's heap.
//!
//! The kernel wipes all of it in the child of a `fork`. So a child starts afresh, with its locks
//! open, however it was made and whatever other threads were doing.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use rustix::io::{Errno, Result};
use rustix::mm::{self, Advice, MapFlags};
use rustix::process::Resource;

use crate::base::{PAGE_SIZE, sys};

/// Address space, of which only the part in use is memory.
const MOST_BYTES: u64 = 1 << 30;
const LEAST_BYTES: u64 = 32 << 20;
/// The share that it takes of a limit on address space.
const LIMIT_DIVISOR: u64 = 16;
/// Tables stop growing at this share, so that they can still double, and be written out.
const FULL_DIVISOR: usize = 16;
/// Larger blocks give their pages back when they are freed.
const LARGEST_KEPT: usize = 4 * PAGE_SIZE;

static PROCESS: AtomicPtr<Process> = AtomicPtr::new(null_mut());
static SIZE: AtomicU64 = AtomicU64::new(0);

/// What belongs to one process. It lies in the first page, and all zeros is how it starts.
pub struct Process {
    heap: Lock<Heap>,
    /// The `State`, once there is one.
    pub state: Lock<*mut ()>,
    pub has_thread: AtomicBool,
    /// Held while a snapshot is written. It says whether that was the last.
    pub writer: Lock<bool>,
    /// The CPU time of the sampler's threads, which is not the program's work.
    pub own_micros: AtomicU64,
    /// A child that shares this memory, as after `vfork`, has another id.
    pub id: AtomicU32,
}

struct Heap {
    taken: usize,
    in_use: usize,
    /// For each power of two, a list of free blocks.
    free: [*mut u8; usize::BITS as usize],
}

pub fn start() -> Result<()> {
    let limits = [Resource::As, Resource::Data].map(sys::limit);
    let size =
        (limits.into_iter().flatten()).fold(MOST_BYTES, |size, it| size.min(it / LIMIT_DIVISOR));
    if size < LEAST_BYTES {
        return Err(Errno::NOMEM);
    }
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
    // SAFETY: the mapping is new.
    unsafe {
        let start = mm::mmap_anonymous(null_mut(), size as usize, sys::READ_WRITE, flags)?;
        mm::madvise(start, size as usize, Advice::LinuxWipeOnFork)?;
        for advice in [Advice::LinuxNoHugepage, Advice::LinuxDontDump] {
            _ = mm::madvise(start, size as usize, advice);
        }
        SIZE.store(size, Relaxed);
        PROCESS.store(start.cast(), Release);
    }
    Ok(())
}

/// `None` unless [`start`] has succeeded.
pub fn process() -> Option<&'static Process> {
    // SAFETY: the mapping stays, and all zeros is a valid value.
    unsafe { PROCESS.load(Acquire).as_ref() }
}

pub fn is_full() -> bool {
    let limit = SIZE.load(Relaxed) as usize / FULL_DIVISOR;
    process().is_none_or(|it| it.heap.hold(|heap| heap.in_use > limit))
}

#[cfg_attr(panic = "abort", global_allocator)]
#[allow(dead_code, reason = "the build for Clippy has `std`")]
static ALLOCATOR: Allocator = Allocator;

struct Allocator;

fn rounded(layout: Layout) -> usize {
    layout
        .size()
        .max(layout.align())
        .max(16)
        .next_power_of_two()
}

// SAFETY: each block is a fresh part of the mapping or one that was freed. It is aligned to its
// size, up to a page, and nothing here needs more.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (size, base) = (rounded(layout), PROCESS.load(Relaxed).cast::<u8>());
        let take = |heap: &mut Heap| {
            heap.in_use += size;
            let list = &mut heap.free[size.ilog2() as usize];
            if !list.is_null() {
                // SAFETY: a free block starts with the address of the next.
                return core::mem::replace(list, unsafe { list.cast::<*mut u8>().read() });
            }
            let start = heap
                .taken
                .max(PAGE_SIZE)
                .next_multiple_of(size.min(PAGE_SIZE));
            heap.taken = start + size;
            match heap.taken as u64 <= SIZE.load(Relaxed) {
                true => base.wrapping_add(start),
                false => null_mut(),
            }
        };
        process().map_or(null_mut(), |it| it.heap.hold(take))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let size = rounded(layout);
        // SAFETY: the block is ours again, and a large one is whole pages.
        unsafe {
            if size > LARGEST_KEPT {
                _ = mm::madvise(block.cast(), size, Advice::LinuxDontNeed);
            }
            process().unwrap_unchecked().heap.hold(|heap| {
                heap.in_use -= size;
                let next = core::mem::replace(&mut heap.free[size.ilog2() as usize], block);
                block.cast::<*mut u8>().write(next);
            });
        }
    }
}

/// A lock that is open when it is all zeros. Its holder has all signals blocked.
pub struct Lock<T> {
    word: AtomicU32,
    value: UnsafeCell<T>,
}

const OPEN: u32 = 0;
const HELD: u32 = 1;
const AWAITED: u32 = 2;

impl<T> Lock<T> {
    pub fn hold<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        if (self.word.compare_exchange(OPEN, HELD, Acquire, Relaxed)).is_err() {
            while self.word.swap(AWAITED, Acquire) != OPEN {
                sys::wait_while(&self.word, AWAITED, None);
            }
        }
        // SAFETY: this thread is the holder.
        let result = action(unsafe { &mut *self.value.get() });
        if self.word.swap(OPEN, Release) == AWAITED {
            sys::wake(&self.word);
        }
        result
    }

    pub fn is_held(&self) -> bool {
        self.word.load(Relaxed) != OPEN
    }
}
