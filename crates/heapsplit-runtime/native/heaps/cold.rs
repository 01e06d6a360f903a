//! The cold heap's own region: off huge pages, and if asked in a file or on a NUMA node.

use core::ffi::{CStr, c_int};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicPtr};

use crate::common::mimalloc::{ARENA_ALIGNMENT, Heap, heap_in};
use crate::common::{Lossy, PAGE_SIZE, die, sys, warn};

/// Address space only. Cold blocks beyond it go to the default heap.
const SIZE: usize = 64 << 30;
const MAX_NODES: usize = 1024;
const NO_FILE: c_int = -1;
const NO_ADVICE: c_int = -1;

static REGION: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static FILE: AtomicI32 = AtomicI32::new(NO_FILE);
static ADVICE: AtomicI32 = AtomicI32::new(NO_ADVICE);
/// The child's copy of a file-backed region, during a `fork`.
static SNAPSHOT: AtomicPtr<u8> = AtomicPtr::new(null_mut());

/// `None` if address space is limited.
pub fn make_heap() -> Option<*mut Heap> {
    let region = sys::reserve(SIZE, ARENA_ALIGNMENT)?;
    if let Some(directory) = sys::variable(c"HEAPSPLIT_COLD_DIR") {
        match map_file(region, directory) {
            Ok(file) => FILE.store(file, Relaxed),
            Err(error) => warn(format_args!(
                "HEAPSPLIT_COLD_DIR: cannot make a file in {}: {}; the cold heap stays in memory",
                Lossy(directory),
                sys::describe(error)
            )),
        }
    }
    if let Some(node) = sys::variable(c"HEAPSPLIT_COLD_NODE")
        && prefer_node(region, node).is_none()
    {
        warn(format_args!(
            "HEAPSPLIT_COLD_NODE: cannot use NUMA node {}; `numactl --hardware` lists the nodes",
            Lossy(node)
        ));
    }
    REGION.store(region, Relaxed);
    // A purged page of a file would keep its contents, where mimalloc expects zeros.
    let pinned = FILE.load(Relaxed) != NO_FILE;
    // SAFETY: the region is new, and is never unmapped.
    unsafe { heap_in(region, SIZE, pinned) }
}

/// The file has no name, so it goes away however the process ends.
fn map_file(region: *mut u8, directory: &CStr) -> Result<c_int, c_int> {
    let file = sys::open_file(directory, sys::O_RDWR | sys::O_TMPFILE)?;
    let flags = sys::MAP_SHARED | sys::MAP_FIXED;
    // SAFETY: nothing is in the region yet.
    let map = || unsafe { sys::mmap(region, SIZE, sys::PROT_READ_WRITE, flags, file, 0) };
    if sys::ftruncate(file, SIZE as i64) == 0 && map() == region {
        return Ok(file);
    }
    let error = sys::errno();
    sys::close(file);
    Err(error)
}

fn prefer_node(region: *mut u8, node: &CStr) -> Option<()> {
    let node: usize = node.to_str().ok()?.parse().ok()?;
    let mut nodes = [0_u64; MAX_NODES / 64];
    *nodes.get_mut(node / 64)? = 1 << (node % 64);
    let (mode, nodes) = (sys::MPOL_PREFERRED, nodes.as_ptr());
    // SAFETY: the region is ours, and the mask has that many bits.
    let result = unsafe {
        sys::syscall(
            sys::SYS_MBIND,
            region,
            SIZE,
            mode,
            nodes,
            MAX_NODES,
            0_usize,
        )
    };
    (result == 0).then_some(())
}

pub fn configure() {
    match sys::variable(c"HEAPSPLIT_COLD_ADVICE").map(CStr::to_bytes) {
        None => {}
        Some(b"cold") => ADVICE.store(sys::MADV_COLD, Relaxed),
        Some(b"pageout") => ADVICE.store(sys::MADV_PAGEOUT, Relaxed),
        Some(_) => warn(format_args!(
            "HEAPSPLIT_COLD_ADVICE must be `cold` or `pageout`"
        )),
    }
}

pub fn wants_advice() -> bool {
    ADVICE.load(Relaxed) != NO_ADVICE
}

/// Advice applies only to the pages that are present, so it has to be repeated.
pub fn advise() {
    let (region, advice) = (REGION.load(Relaxed), ADVICE.load(Relaxed));
    if advice == NO_ADVICE || region.is_null() {
        return;
    }
    // SAFETY: neither kind of advice changes the contents.
    if unsafe { sys::madvise(region, SIZE, advice) } != 0 {
        ADVICE.store(NO_ADVICE, Relaxed);
        warn(format_args!(
            "HEAPSPLIT_COLD_ADVICE: the kernel refused; it needs Linux 5.4"
        ));
    }
}

/// A shared mapping stays shared over `fork`, so the child is given a private copy instead.
pub fn watch_forks() {
    sys::pthread_atfork(
        Some(take_snapshot),
        Some(drop_snapshot),
        Some(adopt_snapshot),
    );
}

/// Runs after mimalloc's handler, whose lock keeps other forks out.
extern "C" fn take_snapshot() {
    let (region, file) = (REGION.load(Relaxed), FILE.load(Relaxed));
    if region.is_null() || file == NO_FILE {
        return;
    }
    let Some(snapshot) = sys::reserve(SIZE, PAGE_SIZE) else {
        die(format_args!(
            "HEAPSPLIT_COLD_DIR: no room to copy the cold heap for `fork`"
        ));
    };
    if sys::lseek(file, SIZE as i64 - 1, sys::SEEK_HOLE) < 0 {
        die(format_args!(
            "HEAPSPLIT_COLD_DIR: the program closed the cold heap's file, so it cannot `fork`"
        ));
    }
    let mut end = 0;
    while let start @ 0.. = sys::lseek(file, end, sys::SEEK_DATA) {
        end = sys::lseek(file, start, sys::SEEK_HOLE).clamp(start + 1, SIZE as i64);
        let (start, length) = (start as usize, (end - start) as usize);
        // SAFETY: the extent lies within the file, which is as long as both mappings.
        unsafe {
            snapshot
                .add(start)
                .copy_from_nonoverlapping(region.add(start), length)
        };
    }
    SNAPSHOT.store(snapshot, Relaxed);
}

extern "C" fn drop_snapshot() {
    let snapshot = SNAPSHOT.swap(null_mut(), Relaxed);
    if !snapshot.is_null() {
        // SAFETY: only the child uses it, and has its own by now.
        unsafe { sys::munmap(snapshot, SIZE) };
    }
}

extern "C" fn adopt_snapshot() {
    let (snapshot, region) = (SNAPSHOT.swap(null_mut(), Relaxed), REGION.load(Relaxed));
    if snapshot.is_null() {
        return;
    }
    // SAFETY: the copy has the region's contents, and no other thread runs.
    if unsafe { sys::mremap(snapshot, SIZE, SIZE, sys::MREMAP_TO_FIXED, region) } != region {
        die(format_args!(
            "HEAPSPLIT_COLD_DIR: cannot give the child of `fork` its own cold heap"
        ));
    }
    sys::close(FILE.swap(NO_FILE, Relaxed));
}
