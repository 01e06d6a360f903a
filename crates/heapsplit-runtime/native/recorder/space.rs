//! The recorder's address space. It is all reserved at the start, so that a program which later
//! lowers its own limits can still be recorded and written out.

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use rustix::mm::{Advice, MapFlags, madvise};
use rustix::process::Resource;

use crate::common::mimalloc::ARENA_ALIGNMENT;
use crate::common::{PAGE_SIZE, die, sys};

/// The shadow takes four fifths of it. The rest is mostly for the stacks of some 40,000 threads.
const SIZE: usize = 10 << 40;

static START: AtomicUsize = AtomicUsize::new(0);
static NEXT: AtomicUsize = AtomicUsize::new(0);

pub fn start() {
    // SAFETY: the mapping is new.
    let opened = |start: *mut u8| unsafe { sys::make_writable(start.cast(), SIZE) }.map(|()| start);
    let Ok(start) = sys::reserve(SIZE, ARENA_ALIGNMENT, MapFlags::NORESERVE).and_then(opened)
    else {
        let need = match [Resource::As, Resource::Data].map(sys::limit) {
            [Some(_), Some(_)] => "`ulimit -v unlimited` and `ulimit -d unlimited`",
            [Some(_), None] => "`ulimit -v unlimited`",
            [None, Some(_)] => "`ulimit -d unlimited`",
            [None, None] => "vm.overcommit_memory other than 2",
        };
        die(format_args!(
            "the recorder cannot reserve address space; it needs {need}"
        ));
    };
    for advice in [Advice::LinuxDontDump, Advice::LinuxNoHugepage] {
        // SAFETY: the advice changes no contents.
        _ = unsafe { madvise(start.cast(), SIZE, advice) };
    }
    START.store(start.expose_provenance(), Relaxed);
    NEXT.store(start.addr(), Relaxed);
}

pub fn whole() -> Range<usize> {
    START.load(Relaxed)..START.load(Relaxed) + SIZE
}

/// Zeroed pages for a table, which core dumps leave out. The first table is aligned for an arena.
pub fn take<T>(count: usize) -> *mut T {
    let size = (count * size_of::<T>()).next_multiple_of(PAGE_SIZE);
    let start = NEXT.fetch_add(size, Relaxed);
    if start + size > whole().end {
        die(format_args!(
            "the recorder has no room for so many threads at once"
        ));
    }
    core::ptr::with_exposed_provenance_mut(start)
}

/// Makes a table read as zero again.
///
/// # Safety
/// It came from [`take`], and all zeros is a valid value.
pub unsafe fn clear<T>(table: *mut T, count: usize) {
    // SAFETY: the pages are the table's own.
    _ = unsafe { madvise(table.cast(), count * size_of::<T>(), Advice::LinuxDontNeed) };
}
