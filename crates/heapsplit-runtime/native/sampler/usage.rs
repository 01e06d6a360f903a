//! Seeing which sampled blocks are touched, by the program, a library or the kernel.
//!
//! A watched block has whole pages to itself. Advice that changes nothing makes them a mapping of
//! their own, `MADV_COLD` clears their referenced bits, and `smaps` later counts those that are set.
//! Where any of that fails, the bits stay set, and so the block is busy.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32};

use memchr::memmem::Finder;
use rustix::fs::{Mode, OFlags};
use rustix::mm::{self, Advice};

use crate::base::PAGE_SIZE;

/// One block is watched for every so many bytes, since each costs up to a page.
pub const INTERVAL: u64 = 512 << 10;
/// Each takes up to two of the process's 65,530 mappings.
pub const MOST_WATCHED: usize = 8192;

/// A child may use the blocks that it inherits, where we cannot see that.
pub static FORKS: AtomicU32 = AtomicU32::new(0);
/// Whether a block has been seen since the last `fork`, so that a snapshot may call it idle.
pub static HAS_SEEN_ANY: AtomicBool = AtomicBool::new(false);

/// What can be seen of a sample's use.
pub enum Sight {
    /// It is not one of those that are watched.
    NotChosen,
    /// These bytes hold nothing else.
    Own(Range<usize>),
    /// It was chosen, but shares its pages. It counts as busy, or others would speak for it.
    Hidden,
}

/// Times are on the clock of work.
pub struct Watched {
    pages: Range<usize>,
    weight: f64,
    forks: u32,
    is_marked: bool,
    since: u64,
    last_look: u64,
    touched: f64,
}

impl Watched {
    /// `None` if the bytes hold no whole page.
    pub fn new(bytes: Range<usize>, weight: u64, now: u64) -> Option<Self> {
        let pages = bytes.start.next_multiple_of(PAGE_SIZE)..bytes.end / PAGE_SIZE * PAGE_SIZE;
        (!pages.is_empty()).then(|| Self {
            pages,
            weight: weight.max(INTERVAL) as f64,
            forks: FORKS.load(Relaxed),
            is_marked: false,
            since: now,
            last_look: now,
            touched: 0.0,
        })
    }

    /// Counts the time since the last look, and clears the bits for the next.
    pub fn look(&mut self, mappings: &Mappings, now: u64) {
        let referenced = mappings
            .referenced_in(&self.pages)
            .filter(|_| self.is_marked);
        let share = referenced.map_or(1.0, |it| (it as f64 / self.pages.len() as f64).min(1.0));
        self.touched += share * now.saturating_sub(self.last_look) as f64;
        self.last_look = self.last_look.max(now);
        self.is_marked = self.is_marked || self.advise(Advice::Random);
        self.advise(Advice::LinuxCold);
        HAS_SEEN_ANY.fetch_or(self.forks == FORKS.load(Relaxed), Relaxed);
    }

    /// For how long it has been watched, and touched. What has not been seen yet counts as touched.
    pub fn times(&self, now: u64) -> (f64, f64) {
        let watched = (now - self.since) as f64;
        let touched = match self.forks == FORKS.load(Relaxed) {
            true => self.touched + (now - self.last_look) as f64,
            false => watched,
        };
        (self.weight * watched, self.weight * touched)
    }

    fn advise(&self, advice: Advice) -> bool {
        // SAFETY: none of the advice that we give changes what the pages hold.
        unsafe { mm::madvise(self.pages.start as *mut _, self.pages.len(), advice).is_ok() }
    }
}

impl Drop for Watched {
    /// Lets the kernel join the mapping to its neighbours again.
    fn drop(&mut self) {
        if self.is_marked {
            self.advise(Advice::Normal);
        }
    }
}

/// The process's mappings in order, each with its referenced bytes.
pub struct Mappings(Vec<(Range<usize>, usize)>);

impl Mappings {
    pub fn read() -> Self {
        let mut mappings = Self(Vec::new());
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let Ok(file) = rustix::fs::open(c"/proc/thread-self/smaps", flags, Mode::empty()) else {
            return mappings;
        };
        let (mut buffer, mut kept) = (vec![0; 16 << 10], 0);
        // A mapping has two dozen lines: its addresses first, its flags last, and its count between.
        let [count, flags] = ["Referenced:", "VmFlags:"].map(Finder::new);
        let next = |text: &[u8]| {
            let count_at = count.find(text)? + count.needle().len();
            let flags_at = count_at + flags.find(&text[count_at..])?;
            let length = flags_at + memchr::memchr(b'\n', &text[flags_at..])? + 1;
            Some((addresses(text).zip(bytes(&text[count_at..])), length))
        };
        while let Ok(read @ 1..) = rustix::io::read(&file, &mut buffer[kept..]) {
            let (filled, mut start) = (kept + read, 0);
            while let Some((mapping, length)) = next(&buffer[start..filled]) {
                mappings.0.extend(mapping);
                start += length;
            }
            buffer.copy_within(start..filled, 0);
            kept = filled - start;
        }
        mappings
    }

    /// If the pages are only a part of their mapping, they get all of its count.
    fn referenced_in(&self, pages: &Range<usize>) -> Option<usize> {
        let (mapping, referenced) = self
            .0
            .get(self.0.partition_point(|it| it.0.end < pages.end))?;
        (mapping.start <= pages.start).then_some(*referenced)
    }
}

fn addresses(text: &[u8]) -> Option<Range<usize>> {
    let (start, rest) = number(text, 16)?;
    Some(start..number(rest.strip_prefix(b"-")?, 16)?.0)
}

fn bytes(kibibytes: &[u8]) -> Option<usize> {
    Some(number(kibibytes.trim_ascii_start(), 10)?.0 << 10)
}

/// The number that the text starts with, and the rest.
fn number(text: &[u8], radix: u32) -> Option<(usize, &[u8])> {
    let (digits, rest) = text.split_at(text.iter().position(|it| !it.is_ascii_hexdigit())?);
    Some((
        usize::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?,
        rest,
    ))
}
