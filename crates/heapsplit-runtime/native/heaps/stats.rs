//! Counting what arrives in each heap, for `HEAPSPLIT_STATS`.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use heapsplit_heaps::Heap;
use rustix::fd::AsFd;
use rustix::fs::{Mode, OFlags};

use crate::common::mimalloc::mi_heap_of;
use crate::common::output::{STDERR, write_line};
use crate::common::{HEAP_COUNT, Lossy, describe, sys, warn};
use crate::{pauses, registry};

const VARIABLE: &str = "HEAPSPLIT_STATS";

/// On until the runtime is configured, since libraries' constructors allocate before that.
/// While it is on, threads do not arm their fast paths, which so need no test.
static COUNTING: AtomicBool = AtomicBool::new(true);
static BYTES: [AtomicU64; HEAP_COUNT] = [const { AtomicU64::new(0) }; HEAP_COUNT];
static BLOCKS: [AtomicU64; HEAP_COUNT] = [const { AtomicU64::new(0) }; HEAP_COUNT];

pub fn configure() {
    pauses::configure();
    COUNTING.store(
        sys::variable(VARIABLE).is_some_and(|it| it != c"0"),
        Relaxed,
    );
}

pub fn is_counting() -> bool {
    COUNTING.load(Relaxed)
}

/// Counts a block for the heap that it is really in.
///
/// # Safety
/// The block is live or null.
#[inline]
pub unsafe fn count(block: *mut u8, size: usize) {
    if is_counting() && !block.is_null() {
        // SAFETY: the block is live.
        count_in(
            registry::number_of(unsafe { mi_heap_of(block.cast()) }),
            size,
        );
    }
}

pub fn count_in(heap: usize, size: usize) {
    if is_counting() {
        BYTES[heap].fetch_add(size as u64, Relaxed);
        BLOCKS[heap].fetch_add(1, Relaxed);
        pauses::count_block();
    }
}

pub fn report() {
    if !is_counting() {
        return;
    }
    let file = sys::variable(VARIABLE)
        .filter(|&it| it != c"1")
        .and_then(|path| {
            let flags = OFlags::WRONLY
                | OFlags::CREATE
                | OFlags::APPEND
                | OFlags::NONBLOCK
                | OFlags::CLOEXEC;
            rustix::fs::open(path, flags, Mode::from_raw_mode(0o666))
                .inspect_err(|&it| {
                    warn(format_args!(
                        "cannot write {}: {}",
                        Lossy(path),
                        describe(it)
                    ))
                })
                .ok()
        });
    for &heap in Heap::ALL {
        let [bytes, blocks] = [&BYTES, &BLOCKS].map(|it| it[heap as usize].load(Relaxed));
        write_line(
            file.as_ref().map_or(STDERR, AsFd::as_fd),
            format_args!("{}: {bytes} bytes in {blocks} blocks", heap.name()),
        );
    }
}
