//! Blocks that a library can use at any time, with no probe to see it. They must never look cold.
//!
//! Such a block is one whose address the program gives to a library, or one that could be reached
//! from it at that moment. The system's own libraries do not count, since the probes know which of
//! their functions keep a pointer.

use core::ffi::{CStr, c_int, c_void};
use core::ops::Range;
use core::ptr::{null_mut, with_exposed_provenance};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicUsize};

use crate::{live, lock, shadow, space};

/// How their files' names start.
const SYSTEM_LIBRARIES: [&str; 10] = [
    "libc.so",
    "libm.so",
    "libmvec.so",
    "libpthread.so",
    "libdl.so",
    "librt.so",
    "libgcc_s.so",
    "libstdc++.so",
    "libc++.so",
    "libc++abi.so",
];
/// Any further recorded library counts as one with no probes.
const MOST_PROBED: usize = 256;
const MOST_PENDING: usize = 1 << 30;

type Bounds = [AtomicUsize; 2];

/// The bounds of the executable's own code, which the probes read.
#[unsafe(export_name = "heapsplit_record_code")]
static OWN_CODE: Bounds = [const { AtomicUsize::new(0) }; 2];
static SYSTEM_CODE: [Bounds; SYSTEM_LIBRARIES.len()] =
    [const { [const { AtomicUsize::new(0) }; 2] }; _];
/// The code of the libraries that have probes. A free entry is empty.
static PROBED_CODE: [Bounds; MOST_PROBED] = [const { [const { AtomicUsize::new(0) }; 2] }; _];
/// How many of those entries have ever been used.
static PROBED_COUNT: AtomicUsize = AtomicUsize::new(0);
/// The blocks that are marked but not yet searched. Only the holder of the lock uses it.
static PENDING: AtomicPtr<Range<usize>> = AtomicPtr::new(null_mut());

unsafe extern "C" {
    static __ehdr_start: u8;
    static _etext: u8;
}

pub fn start() {
    PENDING.store(space::take(MOST_PENDING), Relaxed);
    OWN_CODE[0].store((&raw const __ehdr_start).addr(), Relaxed);
    OWN_CODE[1].store((&raw const _etext).addr(), Relaxed);
    // SAFETY: the visitor has the type that is asked for, and needs no state.
    unsafe { libc::dl_iterate_phdr(Some(note_library), null_mut()) };
}

unsafe extern "C" fn note_library(
    library: *mut libc::dl_phdr_info,
    _: usize,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes a library that it has loaded.
    let (base, path, segments) = unsafe {
        let library = &*library;
        let segments = core::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into());
        (
            library.dlpi_addr,
            CStr::from_ptr(library.dlpi_name),
            segments,
        )
    };
    let name = path
        .to_bytes()
        .rsplit(|&it| it == b'/')
        .next()
        .unwrap_or_default();
    if let Some(index) = SYSTEM_LIBRARIES
        .iter()
        .position(|it| name.starts_with(it.as_bytes()))
    {
        let size = segments
            .iter()
            .map(|it| it.p_vaddr + it.p_memsz)
            .max()
            .unwrap_or(0);
        SYSTEM_CODE[index][0].store(base as usize, Relaxed);
        SYSTEM_CODE[index][1].store((base + size) as usize, Relaxed);
    }
    0
}

/// Notes that a library with probes has been loaded. The loader does that for one at a time.
pub fn add_probed([start, end]: [usize; 2]) {
    if let Some(free) = PROBED_CODE.iter().position(|it| it[1].load(Relaxed) == 0) {
        PROBED_CODE[free][0].store(start, Relaxed);
        PROBED_CODE[free][1].store(end, Relaxed);
        PROBED_COUNT.fetch_max(free + 1, Relaxed);
    }
}

pub fn remove_probed([start, _]: [usize; 2]) {
    let entries = PROBED_CODE.iter().filter(|it| it[0].load(Relaxed) == start);
    entries.for_each(|it| it[1].store(0, Relaxed));
}

/// Notes that `code`, which is not the caller's own, is given a pointer.
pub fn hand(code: usize, pointer: usize) {
    let holds_code =
        |[start, end]: &Bounds| (start.load(Relaxed)..end.load(Relaxed)).contains(&code);
    let probed = &PROBED_CODE[..PROBED_COUNT.load(Relaxed)];
    if !SYSTEM_CODE
        .iter()
        .chain([&OWN_CODE])
        .chain(probed)
        .any(holds_code)
        && let Some(block) = unmarked_block_around(pointer)
    {
        lock::with(|| mark_all_from(block));
    }
}

fn unmarked_block_around(pointer: usize) -> Option<Range<usize>> {
    live::around(pointer).filter(|it| !shadow::is_unseen(it.start))
}

/// Any word that points into a live block is taken for a pointer.
fn mark_all_from(first: Range<usize>) {
    let (pending, mut count) = (PENDING.load(Relaxed), 0);
    shadow::mark_unseen(first.start);
    let mut next = Some(first);
    while let Some(block) = next {
        for address in block.step_by(size_of::<usize>()) {
            // SAFETY: the whole arena stays readable.
            let word = unsafe { with_exposed_provenance::<usize>(address).read_volatile() };
            if let Some(block) = unmarked_block_around(word).filter(|_| count < MOST_PENDING) {
                shadow::mark_unseen(block.start);
                // SAFETY: the index is in range, and this thread holds the lock.
                unsafe { pending.add(count).write(block) };
                count += 1;
            }
        }
        next = count.checked_sub(1).map(|last| {
            count = last;
            // SAFETY: this entry was written above.
            unsafe { pending.add(last).read() }
        });
    }
}
