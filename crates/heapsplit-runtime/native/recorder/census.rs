//! What each context holds at a fall's peak and at its trough, and its sums over the falls.
//!
//! Both moments have passed when a reading is taken. The bytes alive at one are those of the older
//! blocks that are still alive, and those of the older blocks that have been freed since. So a
//! `free` need only add to a counter, and moving a mark need not visit any context.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use heapsplit_codec::Field;

use crate::common::masks;
use crate::contexts::{self, MAX_CONTEXTS};
use crate::header::Header;
use crate::{live, pins, space};

/// Above its bytes, a counter holds the number of the mark that they were freed after.
const BYTE_BITS: u32 = 40;

static ENTRIES: AtomicPtr<Entry> = AtomicPtr::new(null_mut());
static PEAK: Mark = Mark::new();
static TROUGH: Mark = Mark::new();
static FALLS: AtomicU64 = AtomicU64::new(0);

/// A moment of the run.
struct Mark {
    /// Blocks that were born below this on the clock of bytes are older than the mark.
    births_below: AtomicU64,
    number: AtomicU64,
}

/// One context's figures. All zeros is a valid value.
struct Entry {
    freed_since_peak: AtomicU64,
    freed_since_trough: AtomicU64,
    reading: Figures,
    sums: Figures,
}

/// Only the holder of the lock writes these.
struct Figures {
    at_peak: AtomicU64,
    at_trough: AtomicU64,
    /// The bytes that went, if they were most.
    gone: AtomicU64,
    pinned: AtomicU64,
    pinned_by_stragglers: AtomicU64,
}

pub fn start() {
    ENTRIES.store(space::take(MAX_CONTEXTS), Relaxed);
}

fn table() -> &'static [Entry] {
    // SAFETY: `start` has run, and all zeros is a valid entry.
    unsafe { core::slice::from_raw_parts(ENTRIES.load(Relaxed), MAX_CONTEXTS) }
}

fn entries() -> &'static [Entry] {
    &table()[..contexts::count()]
}

pub fn mark_peak(now: u64) {
    PEAK.move_to(now);
    TROUGH.births_below.store(0, Relaxed);
}

pub fn mark_trough(now: u64) {
    TROUGH.move_to(now);
}

#[inline(always)]
pub fn note_freed(header: &Header) {
    if PEAK.is_after(header) {
        PEAK.count(&table()[header.context()].freed_since_peak, header);
    }
    if TROUGH.is_after(header) {
        TROUGH.count(&table()[header.context()].freed_since_trough, header);
    }
}

/// Replaces the reading. With `ignores_newer`, blocks from after the trough pin nothing.
pub fn read(ignores_newer: bool) {
    // A signal that ends the program would find the reading half made.
    masks::with_all_blocked(|| {
        entries().iter().for_each(|it| it.reading.clear());
        count_bytes();
        let survives = |header: &Header| !ignores_newer || TROUGH.is_after(header);
        let reading = |context: usize| &table()[context].reading;
        let mostly_went = |context| reading(context).gone.load(Relaxed) > 0;
        pins::charge(survives, mostly_went, |context, charge| {
            add(&reading(context).pinned, charge.among_all);
            add(
                &reading(context).pinned_by_stragglers,
                charge.among_stragglers,
            );
        });
    });
}

fn count_bytes() {
    live::for_each_again(|_, header| {
        let (reading, size) = (&table()[header.context()].reading, header.size() as u64);
        add(&reading.at_peak, size * u64::from(PEAK.is_after(header)));
        add(
            &reading.at_trough,
            size * u64::from(TROUGH.is_after(header)),
        );
    });
    for entry in entries() {
        let reading = &entry.reading;
        add(&reading.at_peak, PEAK.counted(&entry.freed_since_peak));
        add(
            &reading.at_trough,
            TROUGH.counted(&entry.freed_since_trough),
        );
        let [at_peak, at_trough, ..] = reading.values();
        if 2 * at_trough < at_peak {
            add(&reading.gone, at_peak - at_trough);
        }
    }
}

/// Counts the reading as a fall.
pub fn add_reading() {
    masks::with_all_blocked(|| {
        for entry in entries() {
            let pairs = entry.sums.cells().into_iter().zip(entry.reading.values());
            pairs.for_each(|(sum, value)| add(sum, value));
        }
        FALLS.fetch_add(1, Relaxed);
    });
}

pub fn forget_falls() {
    if FALLS.swap(0, Relaxed) > 0 {
        entries().iter().for_each(|it| it.sums.clear());
    }
}

pub fn restart() {
    forget_falls();
    mark_peak(0);
}

pub fn fall_count() -> u64 {
    FALLS.load(Relaxed)
}

/// A context's sums over the falls.
pub fn sums(context: usize) -> impl Iterator<Item = (Field, u64)> {
    use Field::*;
    let fields = [AtPeaks, AtTroughs, Gone, Pinned, PinnedByStragglers];
    fields.into_iter().zip(table()[context].sums.values())
}

/// Writing to entries that were never used would make them take memory.
fn add(sum: &AtomicU64, value: u64) {
    if value > 0 {
        sum.store(sum.load(Relaxed).saturating_add(value), Relaxed);
    }
}

impl Mark {
    const fn new() -> Self {
        Self {
            births_below: AtomicU64::new(0),
            number: AtomicU64::new(0),
        }
    }

    fn move_to(&self, now: u64) {
        self.births_below.store(now + 1, Relaxed);
        self.number.fetch_add(1, Relaxed);
    }

    #[inline(always)]
    fn is_after(&self, header: &Header) -> bool {
        header.is_born_below(self.births_below.load(Relaxed))
    }

    fn tag(&self) -> u64 {
        self.number.load(Relaxed) << BYTE_BITS
    }

    /// The bytes in a counter's `value`, which are none if they were counted for an earlier mark.
    fn bytes_in(tag: u64, value: u64) -> u64 {
        Some(value ^ tag)
            .filter(|bytes| bytes >> BYTE_BITS == 0)
            .unwrap_or(0)
    }

    #[inline]
    fn count(&self, counter: &AtomicU64, header: &Header) {
        let tag = self.tag();
        counter.update(Relaxed, Relaxed, |value| {
            tag | (Self::bytes_in(tag, value) + header.size() as u64)
        });
    }

    fn counted(&self, counter: &AtomicU64) -> u64 {
        Self::bytes_in(self.tag(), counter.load(Relaxed))
    }
}

impl Figures {
    fn cells(&self) -> [&AtomicU64; 5] {
        [
            &self.at_peak,
            &self.at_trough,
            &self.gone,
            &self.pinned,
            &self.pinned_by_stragglers,
        ]
    }

    fn values(&self) -> [u64; 5] {
        self.cells().map(|it| it.load(Relaxed))
    }

    fn clear(&self) {
        let used = self.cells().into_iter().filter(|it| it.load(Relaxed) > 0);
        used.for_each(|it| it.store(0, Relaxed));
    }
}
