//! What lies behind each slice of a cold heap that is kept in files.
//!
//! Pages can leave memory without swap only if their mapping is shared with a file, but a shared
//! mapping stays shared over `fork`. So each `fork` first *freezes* the file: both processes go on
//! with private mappings of it, and take a new file for the slices that they need from then on.
//! Nothing is copied. A frozen page can still leave memory, until it is written to.

use core::ffi::c_void;
use core::ops::Range;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags};

use super::file::{self, Failure, File};
use super::region::{self, SLICES};
use crate::common::mimalloc::ARENA_ALIGNMENT;
use crate::common::threading::Mutex;
use crate::common::{describe, sys, warn};
use crate::purging;

const ANONYMOUS: u8 = 0;
/// With the current file. Each higher number stands for frozen files.
const SHARED: u8 = 1;
/// Each run of slices of one kind is a mapping, and a process may have only 65,530.
const MOST_RUNS: usize = 16_000;
/// A larger page holds one block, whose purge is cheap for its size.
const LARGEST_SHARED_PAGE: usize = 512 << 10;

/// Only the holder of the lock uses these.
static KINDS: [AtomicU8; SLICES + 1] = [const { AtomicU8::new(ANONYMOUS) }; _];
static BACKING: Mutex<Backing> = Mutex::new(Backing {
    file: None,
    frozen_files: 0,
    end: 0,
    runs: 0,
    has_complained: false,
});

struct Backing {
    file: Option<File>,
    frozen_files: usize,
    /// No slice from here on has ever been in a file.
    end: usize,
    runs: usize,
    has_complained: bool,
}

/// mimalloc calls this before it uses free slices, and to purge them. For a purge, the result says
/// that it must ask again before the next use.
pub unsafe extern "C" fn provide(
    is_needed: bool,
    start: *mut c_void,
    size: usize,
    _is_zero: *mut bool,
    _: *mut c_void,
) -> bool {
    let slices = region::slices_of(start.addr(), size);
    // SAFETY: the slices hold no blocks.
    unsafe {
        if start.addr().is_multiple_of(ARENA_ALIGNMENT) {
            // mimalloc's own tables are busy, and stay in memory.
            sys::make_writable(start, size).is_ok()
        } else if is_needed {
            BACKING.hold(|it| it.provide(&slices))
        } else {
            BACKING.hold(|it| it.purge(&slices));
            if size <= LARGEST_SHARED_PAGE {
                purging::count_costly_purge();
            }
            true
        }
    }
}

/// Takes a slice out of the process's page tables if its contents stay in a file's cache, and says
/// whether it did.
pub fn unmap_if_shared(slice: usize) -> bool {
    // SAFETY: this advice keeps the contents of a shared mapping, and the lock keeps it shared.
    let unmap = || unsafe { region::advise(&(slice..slice + 1), Advice::LinuxDontNeed) };
    BACKING.hold(|_| kind_of(slice) == SHARED && unmap().is_ok())
}

pub fn watch_forks() {
    extern "C" fn before() {
        BACKING.lock_and(Backing::freeze);
    }
    extern "C" fn after() {
        // SAFETY: this follows `before`.
        unsafe { BACKING.unlock() };
    }
    sys::watch_forks(before, after, after);
}

fn kind_of(slice: usize) -> u8 {
    KINDS[slice].load(Relaxed)
}

/// The runs of one kind that some slices consist of.
fn runs_in(mut slices: Range<usize>) -> impl Iterator<Item = (u8, Range<usize>)> {
    core::iter::from_fn(move || {
        let (start, kind) = slices.clone().next().map(|it| (it, kind_of(it)))?;
        slices.start = slices
            .clone()
            .find(|&it| kind_of(it) != kind)
            .unwrap_or(slices.end);
        Some((kind, start..slices.start))
    })
}

impl Backing {
    /// # Safety
    /// The slices hold no blocks. That goes for the next three functions too.
    unsafe fn provide(&mut self, slices: &Range<usize>) -> bool {
        // SAFETY: the contracts are the same.
        unsafe {
            let Err(failure) = self.share(slices) else {
                return true;
            };
            if !core::mem::replace(&mut self.has_complained, true) {
                file::complain(failure);
            }
            self.purge(slices);
            self.map_anonymous(slices)
        }
    }

    unsafe fn share(&mut self, slices: &Range<usize>) -> Result<(), Failure> {
        if self.file.as_ref().is_some_and(|it| !it.is_open()) {
            self.freeze();
        }
        let is_mapped = slices.clone().all(|it| kind_of(it) == SHARED);
        if !is_mapped && self.runs >= MOST_RUNS {
            return Err(Errno::NOMEM.into());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::create()?),
        };
        file.set_room_aside(slices)?;
        if !is_mapped {
            // SAFETY: the contracts are the same.
            unsafe { file.map_shared(slices)? };
            self.set_kind(slices, SHARED);
        }
        Ok(())
    }

    unsafe fn purge(&mut self, slices: &Range<usize>) {
        for (kind, run) in runs_in(slices.clone()) {
            // SAFETY: the contracts are the same.
            unsafe {
                match kind {
                    // This frees the disk space too.
                    SHARED => _ = region::advise(&run, Advice::LinuxRemove),
                    // A frozen file goes when its last mapping does.
                    _ if kind != ANONYMOUS && self.runs < MOST_RUNS && self.map_anonymous(&run) => {
                    }
                    _ => _ = region::advise(&run, Advice::LinuxDontNeed),
                }
            }
        }
    }

    unsafe fn map_anonymous(&mut self, slices: &Range<usize>) -> bool {
        let (start, size) = region::place_of(slices);
        let flags = MapFlags::PRIVATE | MapFlags::FIXED | MapFlags::NORESERVE;
        // SAFETY: nothing in the slices is needed.
        let is_mapped = unsafe { mm::mmap_anonymous(start, size, sys::READ_WRITE, flags) }.is_ok();
        if is_mapped {
            region::set_policies(slices);
            self.set_kind(slices, ANONYMOUS);
        }
        is_mapped
    }

    fn freeze(&mut self) {
        let Some(file) = self.file.take() else {
            return;
        };
        let shared = |end| runs_in(0..end).filter(|it| it.0 == SHARED).map(|it| it.1);
        // SAFETY: these are the file's slices, in order.
        if let Err(error) = unsafe { file.freeze(shared(self.end)) } {
            warn(format_args!(
                "HEAPSPLIT_COLD_DIR: cannot give the child of `fork` all of the cold heap: {}",
                describe(error)
            ));
        }
        self.frozen_files += 1;
        let kind = SHARED + 1 + (self.frozen_files % usize::from(u8::MAX - SHARED)) as u8;
        shared(self.end).for_each(|run| self.set_kind(&run, kind));
    }

    fn set_kind(&mut self, slices: &Range<usize>, kind: u8) {
        let runs_around = || runs_in(slices.start.saturating_sub(1)..slices.end + 1).count();
        let before = runs_around();
        KINDS[slices.clone()]
            .iter()
            .for_each(|it| it.store(kind, Relaxed));
        self.runs = (self.runs + runs_around()).saturating_sub(before);
        self.end = self.end.max(slices.end);
    }
}
