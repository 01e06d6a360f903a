//! The sampler's own memory, apart from the program's heap.
//!
//! The kernel wipes all of it in the child of a `fork`. So a child starts afresh, with its locks
//! open, however it was made and whatever other threads were doing.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::UnsafeCell;
use core::ops::Range;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use rustix::io::Result;
use rustix::mm::{self, Advice, MapFlags};

use crate::base::{PAGE_SIZE, sys};

/// No more samples are taken while the tables are larger than this.
const MOST_IN_USE: usize = 64 << 20;
/// So much is kept spare, and so many times the tables' size, for them to double and be written out.
const LEAST_SPARE: usize = 512 << 10;
const SPARE_FACTOR: usize = 8;
/// Larger blocks give their pages back when they are freed.
const LARGEST_KEPT: usize = 4 * PAGE_SIZE;
/// How many of the program's threads can be in the sampler at once.
const STACKS: usize = 8;

static PROCESS: AtomicPtr<Process> = AtomicPtr::new(null_mut());

/// What belongs to one process. All zeros is how it starts.
#[repr(C)]
pub struct Process {
    /// The program's threads may have very small stacks, so they borrow these.
    pub stacks: [Stack; STACKS],
    pub is_stack_taken: [AtomicBool; STACKS],
    pub background_stack: Stack,
    /// Compiled code reads a few words at the thread pointer, which the background thread points here.
    pub background_words: [AtomicU64; 16],
    /// Not 0 while that thread runs. The kernel clears it.
    pub has_thread: AtomicU32,
    /// Its CPU time, which is not the program's work.
    pub own_micros: AtomicU64,
    heap: Lock<Heap>,
    /// The `State`, once there is one.
    pub state: Lock<*mut ()>,
    /// Held while a snapshot is written. It says whether that was the last.
    pub writer: Lock<bool>,
    /// A child that shares this memory, as after `vfork`, has another id.
    pub id: AtomicU32,
}

/// The deepest path takes under half of this.
#[repr(align(16))]
pub struct Stack(UnsafeCell<[u8; 96 << 10]>);

impl Stack {
    pub fn top(&self) -> *mut u8 {
        self.0.get().wrapping_add(1).cast()
    }
}

struct Heap {
    /// The part of the latest mapping that was never used.
    fresh: Range<usize>,
    in_use: usize,
    /// For each power of two, a list of free blocks.
    free: [*mut u8; usize::BITS as usize],
}

impl Heap {
    fn has_spare(&mut self, bytes: usize) -> bool {
        let size = (2 * bytes).next_multiple_of(PAGE_SIZE);
        self.fresh.len() >= bytes || map(size).map(|it| self.fresh = it..it + size).is_ok()
    }
}

/// Only what is needed is mapped, since `mlockall` and `ulimit -v` count even unused pages.
fn map(size: usize) -> Result<usize> {
    let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
    // SAFETY: the mapping is new.
    unsafe {
        let start = mm::mmap_anonymous(null_mut(), size, sys::READ_WRITE, flags)?;
        _ = mm::madvise(start, size, Advice::LinuxNoHugepage);
        mm::madvise(start, size, Advice::LinuxWipeOnFork).map(|()| start as usize)
    }
}

pub fn start() -> Result<()> {
    map(size_of::<Process>()).map(|it| PROCESS.store(it as *mut Process, Release))
}

/// `None` unless [`start`] has succeeded.
pub fn process() -> Option<&'static Process> {
    // SAFETY: the mapping stays, and all zeros is a valid value.
    unsafe { PROCESS.load(Acquire).as_ref() }
}

/// Ask this before any work that allocates, since a failure within it would end the program.
pub fn has_room() -> bool {
    let has_room = |heap: &mut Heap| heap.has_spare(LEAST_SPARE + SPARE_FACTOR * heap.in_use);
    process().is_some_and(|it| it.heap.hold(has_room))
}

pub fn is_full() -> bool {
    !has_room() || process().is_none_or(|it| it.heap.hold(|heap| heap.in_use > MOST_IN_USE))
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

// SAFETY: each block is a fresh part of a mapping or one that was freed. It is aligned to its
// size, up to a page, and nothing here needs more.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = rounded(layout);
        let take = |heap: &mut Heap| {
            heap.in_use += size;
            let list = &mut heap.free[size.ilog2() as usize];
            if !list.is_null() {
                // SAFETY: a free block starts with the address of the next.
                return core::mem::replace(list, unsafe { list.cast::<*mut u8>().read() });
            }
            if !heap.has_spare(size + PAGE_SIZE) {
                return null_mut();
            }
            let start = heap.fresh.start.next_multiple_of(size.min(PAGE_SIZE));
            heap.fresh.start = start + size;
            start as *mut u8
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
