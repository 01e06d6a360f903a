//! Telling the kernel that the cold heap is cold, and backing off where it turns out not to be.
//!
//! A page that comes back from a disk costs as much as thousands of accesses, so nothing is paged
//! out on the profile's word alone. For each chunk, one slice is first taken out as a *probe*. Only
//! if the program has not touched that by the end of a wait does the chunk follow. Every probe makes
//! its chunk's next wait four times as long, so whatever keeps coming back is soon left alone.

use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

use rustix::mm::Advice;

use super::region::{self, SLICES};
use super::{backing, file};
use crate::common::residency::Residency;
use crate::common::{mimalloc, sys, warn};

const SLICES_PER_CHUNK: usize = 32;
/// In milliseconds, as are all times here. A chunk's first wait is one round.
const ROUND: u64 = 2000;
/// The longest wait is 34 minutes.
const MOST_PROBES: u8 = 5;

const NONE: u8 = 0;
const COLD: u8 = 1;
const PAGE_OUT: u8 = 2;

static ADVICE: AtomicU8 = AtomicU8::new(NONE);
static DUE: AtomicU64 = AtomicU64::new(0);
static ROUNDS: AtomicU32 = AtomicU32::new(0);
static CHUNKS: [Chunk; SLICES / SLICES_PER_CHUNK] = [const {
    Chunk {
        due: AtomicU32::new(0),
        probe: AtomicU32::new(0),
        probes: AtomicU8::new(0),
    }
}; _];

/// Only the background thread uses these.
struct Chunk {
    /// The round in which its wait ends.
    due: AtomicU32,
    /// The slice that is out, or 0, which never holds blocks.
    probe: AtomicU32,
    /// How many it has had.
    probes: AtomicU8,
}

pub fn configure() {
    let advice = match sys::variable("HEAPSPLIT_COLD_ADVICE").map(|it| it.to_bytes()) {
        None => return,
        Some(b"cold") => COLD,
        Some(b"pageout") => PAGE_OUT,
        Some(_) => {
            return warn(format_args!(
                "HEAPSPLIT_COLD_ADVICE must be `cold` or `pageout`"
            ));
        }
    };
    // It stays on, since swap may be added later.
    if !file::is_on_disk() && rustix::system::sysinfo().totalswap == 0 {
        warn(format_args!(
            "HEAPSPLIT_COLD_ADVICE has no effect, since this machine has no swap; \
             set HEAPSPLIT_COLD_DIR to a folder on a disk"
        ));
    }
    ADVICE.store(advice, Relaxed);
}

pub fn is_wanted() -> bool {
    ADVICE.load(Relaxed) != NONE
}

/// Advice applies only to the pages that are present, so it is repeated. Returns when to call again.
pub fn give_if_due() -> Option<u64> {
    if sys::milliseconds() >= DUE.load(Relaxed) && !region::heap().is_null() {
        match ADVICE.load(Relaxed) {
            // This evicts nothing by itself, and the kernel sees which pages are used again.
            COLD => give(&(0..SLICES), Advice::LinuxCold),
            PAGE_OUT => review_chunks(),
            _ => {}
        }
    }
    if sys::milliseconds() >= DUE.load(Relaxed) {
        DUE.store(sys::milliseconds() + ROUND, Relaxed);
    }
    is_wanted().then(|| DUE.load(Relaxed))
}

fn give(slices: &Range<usize>, advice: Advice) {
    // SAFETY: neither kind of advice changes contents. An empty range tests only the kind.
    if unsafe {
        region::advise(slices, advice).is_err() && region::advise(&(0..0), advice).is_err()
    } {
        ADVICE.store(NONE, Relaxed);
        warn(format_args!(
            "HEAPSPLIT_COLD_ADVICE: the kernel refused; it needs Linux 5.4"
        ));
    }
}

fn review_chunks() {
    let (round, residency) = (ROUNDS.fetch_add(1, Relaxed), Residency::open());
    // The slices from a chunk's first page to its last.
    let mut used = 0..0;
    mimalloc::for_each_page(region::heap(), &mut |page| {
        for slice in region::slices_of(page.start, page.size) {
            if used.is_empty() || slice / SLICES_PER_CHUNK != used.start / SLICES_PER_CHUNK {
                review(used.clone(), round, &residency);
                used.start = slice;
            }
            used.end = slice + 1;
        }
    });
    review(used, round, &residency);
}

fn review(slices: Range<usize>, round: u32, residency: &Residency) {
    let chunk = &CHUNKS[slices.start / SLICES_PER_CHUNK];
    if slices.is_empty() || round < chunk.due.load(Relaxed) || !is_wanted() {
        return;
    }
    let is_present = |slices: &Range<usize>| {
        let (start, size) = region::place_of(slices);
        residency.bytes_in(start.addr()..start.addr() + size) > 0
    };
    let alone = |slice: usize| slice..slice + 1;
    match chunk.probe.swap(0, Relaxed) as usize {
        0 if is_present(&slices) => {
            // Each round starts its search elsewhere, so that one busy slice does not keep the rest in.
            let first = round as usize * 7 % slices.len();
            let mut order = slices.clone().cycle().skip(first).take(slices.len());
            if let Some(probe) = order.find(|&it| is_present(&alone(it))) {
                if !(residency.is_exact() && backing::unmap_if_shared(probe)) {
                    give(&alone(probe), Advice::LinuxPageOut);
                }
                chunk.probe.store(probe as u32, Relaxed);
            }
        }
        0 => {}
        probe => {
            if !is_present(&alone(probe)) {
                give(&slices, Advice::LinuxPageOut);
            }
            chunk
                .probes
                .store((chunk.probes.load(Relaxed) + 1).min(MOST_PROBES), Relaxed);
        }
    }
    chunk.due.store(
        round + 4_u32.pow(chunk.probes.load(Relaxed).into()),
        Relaxed,
    );
}
