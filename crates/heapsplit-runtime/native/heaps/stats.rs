//! Counting what arrives in each heap, for `HEAPSPLIT_STATS`.

use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use crate::blocks::HEAP_COUNT;
use crate::common::mimalloc::mi_heap_of;
use crate::common::{Lossy, sys, warn, write_line};
use crate::{pauses, registry};

const VARIABLE: &CStr = c"HEAPSPLIT_STATS";
const NAMES: [&str; HEAP_COUNT] = ["not-cold", "cold", "hot", "mid-lived", "long-lived"];

/// On until the environment can be read, since libraries' constructors allocate before that.
/// While it is on, threads cache no heaps, so the fast path needs no test.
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
        let heap = registry::number_of(unsafe { mi_heap_of(block) });
        BYTES[heap].fetch_add(size as u64, Relaxed);
        BLOCKS[heap].fetch_add(1, Relaxed);
        pauses::count_block();
    }
}

pub fn report() {
    if !is_counting() {
        return;
    }
    let path = sys::variable(VARIABLE).filter(|&it| it != c"1");
    let file = path.map_or(sys::STDERR, |path| {
        sys::open_file(path, sys::O_WRONLY | sys::O_CREAT | sys::O_APPEND).unwrap_or_else(|error| {
            warn(format_args!(
                "cannot write {}: {}",
                Lossy(path),
                sys::describe(error)
            ));
            sys::STDERR
        })
    });
    for (heap, name) in NAMES.iter().enumerate() {
        let (bytes, blocks) = (BYTES[heap].load(Relaxed), BLOCKS[heap].load(Relaxed));
        write_line(
            file,
            format_args!("{name}: {bytes} bytes in {blocks} blocks"),
        );
    }
}
