//! Which pages of the address space are in memory.

use core::ops::Range;

use rustix::fd::OwnedFd;
use rustix::fs::{Mode, OFlags};

use super::{PAGE_SIZE, sys};

const PAGES_AT_ONCE: usize = 512;
const ENTRY_SIZE: usize = size_of::<u64>();

/// Counts what `ps` would. Where the page map cannot be opened, as after a change of user, it also
/// counts pages of a file that are only in the kernel's cache.
pub struct Residency(Option<OwnedFd>);

impl Residency {
    pub fn open() -> Self {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        Self(rustix::fs::open(c"/proc/thread-self/pagemap", flags, Mode::empty()).ok())
    }

    /// Whether a page that is only in the cache counts as absent.
    pub fn is_exact(&self) -> bool {
        self.0.is_some()
    }

    /// The range starts at a page.
    pub fn bytes_in(&self, range: Range<usize>) -> usize {
        let pages_at = |start: usize| (range.end - start).div_ceil(PAGE_SIZE).min(PAGES_AT_ONCE);
        let starts = range.clone().step_by(PAGES_AT_ONCE * PAGE_SIZE);
        PAGE_SIZE
            * starts
                .map(|start| self.count(start, pages_at(start)))
                .sum::<usize>()
    }

    fn count(&self, start: usize, pages: usize) -> usize {
        let mut buffer = [0_u8; PAGES_AT_ONCE * ENTRY_SIZE];
        let Some(map) = &self.0 else {
            let arguments = [start, pages * PAGE_SIZE, buffer.as_mut_ptr() as usize];
            // SAFETY: the kernel writes a byte for each page.
            _ = unsafe { sys::call(libc::SYS_mincore, arguments) };
            return buffer[..pages].iter().filter(|&it| it & 1 != 0).count();
        };
        let entries = &mut buffer[..pages * ENTRY_SIZE];
        _ = rustix::io::pread(map, &mut *entries, (start / PAGE_SIZE * ENTRY_SIZE) as u64);
        // The top bit of an entry says that the page is present.
        entries
            .chunks(ENTRY_SIZE)
            .filter(|it| it[ENTRY_SIZE - 1] >= 0x80)
            .count()
    }
}
