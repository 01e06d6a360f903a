//! How large the process gets, and how much of that is in recorded blocks. A wide gap shows that
//! the program has another allocator.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI64, AtomicU64};

use heapsplit_codec::Field;
use rustix::fs::{Mode, OFlags};

use crate::header::Header;
use crate::{arena, falls, pins, space};

/// A smaller run is left out, or the helpers that a server starts would hide the server.
const LEAST_BYTES: u64 = 8 << 20;
/// A look walks the page tables, so the process must first have grown by this fraction.
const GROWTH_DIVISOR: u64 = 16;

/// The live bytes in blocks that share no page, and are outside the arena.
static OUTSIDE_ARENA: AtomicI64 = AtomicI64::new(0);
/// The anonymous memory of the whole process at the last look, with the recorder's own.
static LOOKED_AT: AtomicU64 = AtomicU64::new(0);
static LARGEST: AtomicU64 = AtomicU64::new(0);
static SEEN_AT_LARGEST: AtomicU64 = AtomicU64::new(0);

/// `sign` is 1 for a new block, and -1 for one that ends.
#[inline(always)]
pub fn note(block: *mut u8, header: &Header, sign: i64) {
    if !pins::shares_a_page(header) && !arena::contains(block.addr(), 1) {
        OUTSIDE_ARENA.fetch_add(sign * header.size() as i64, Relaxed);
    }
}

pub fn restart() {
    LOOKED_AT.store(0, Relaxed);
    LARGEST.store(0, Relaxed);
}

/// `unreported` is the change in live bytes that [`falls`] has not heard of.
pub fn measure(unreported: impl FnOnce() -> i64) {
    let mut now = 0;
    for_each_line(c"/proc/thread-self/status", |line| {
        now += bytes_after(line, "RssAnon:")
    });
    let before = LOOKED_AT.load(Relaxed);
    if now < LEAST_BYTES.max(before + before / GROWTH_DIVISOR) {
        return;
    }
    LOOKED_AT.store(now, Relaxed);
    let (mut start, mut in_arena, mut elsewhere) = (0, 0, 0);
    for_each_line(c"/proc/thread-self/smaps", |line| {
        let first = line
            .split_once('-')
            .and_then(|it| usize::from_str_radix(it.0, 16).ok());
        start = first.unwrap_or(start);
        if arena::whole().contains(&start) {
            in_arena += bytes_after(line, "Anonymous:");
        } else if !space::whole().contains(&start) {
            elsewhere += bytes_after(line, "Anonymous:");
        }
    });
    let outside_arena = (OUTSIDE_ARENA.load(Relaxed).max(0) as u64).min(elsewhere);
    let live = falls::reported_live() + unreported();
    let seen = (live.max(0) as u64).min(in_arena + outside_arena);
    let process = seen + elsewhere - outside_arena;
    if LARGEST.fetch_max(process, Relaxed) < process {
        SEEN_AT_LARGEST.store(seen, Relaxed);
    }
}

pub fn fields() -> impl Iterator<Item = (Field, u64)> {
    let (largest, seen) = (LARGEST.load(Relaxed), SEEN_AT_LARGEST.load(Relaxed));
    let fields = [
        (Field::MeasuredRuns, 1),
        (Field::Resident, largest),
        (Field::ResidentSeen, seen),
    ];
    fields.into_iter().filter(move |_| largest >= LEAST_BYTES)
}

/// The size on a line that starts with the label, or 0.
fn bytes_after(line: &str, label: &str) -> u64 {
    let kibibytes = || {
        line.strip_prefix(label)?
            .split_ascii_whitespace()
            .next()?
            .parse()
            .ok()
    };
    kibibytes().unwrap_or(0_u64) * 1024
}

/// Visits the start of each line. The buffers are small, since the program's stack may be.
fn for_each_line(path: &core::ffi::CStr, mut visit: impl FnMut(&str)) {
    let Ok(file) = rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()) else {
        return;
    };
    let (mut buffer, mut line, mut length) = ([0; 1024], [0; 40], 0);
    while let Ok(read @ 1..) = rustix::io::read(&file, &mut buffer) {
        for &byte in &buffer[..read] {
            if byte == b'\n' {
                visit(str::from_utf8(&line[..length]).unwrap_or_default());
                length = 0;
            } else if length < line.len() {
                line[length] = byte;
                length += 1;
            }
        }
    }
}
