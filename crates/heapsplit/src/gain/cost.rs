//! A model of the pages that a program uses, given a heap for each context.
//!
//! An allocator puts blocks side by side if they are of like size and are allocated at the same
//! time. The model takes such blocks of one heap to be evenly mixed, so a page is touched if any
//! block on it is, and stays resident if any block on it survives.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use heapsplit_graph::AllocType;
use heapsplit_profile::{Context, Profile};

const PAGE: f64 = 4096.0;
/// mimalloc returns memory to the system in units of this size.
const SLAB: f64 = 65536.0;
/// What a heap wastes in partly filled slabs, for each power of two of block size that it holds.
const OVERHEAD: f64 = SLAB / 2.0;
/// The share of the run that a window can be: the recorder ends with 16 to 32 of them.
const WINDOW: RangeInclusive<f64> = 0.031..=0.0625;
/// The touched memory that is not heap: code, stacks and statics.
const BACKGROUND: f64 = 1024.0 * 1024.0;
/// Blocks mix only if they are allocated in the same one of so many parts of the run.
const PHASES: usize = 32;

/// Bytes of memory.
#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub live: f64,
    /// In a window.
    pub touched: f64,
    /// Once all but the survivors are freed.
    pub resident: f64,
}

impl Cost {
    pub fn of(profile: &Profile, types: &[AllocType]) -> Self {
        let window = window(profile);
        let mut pools: BTreeMap<(AllocType, u32), [Pool; PHASES]> = BTreeMap::new();
        for (context, &heap) in profile.contexts().zip(types) {
            let size = (context.bytes() / context.count().max(1)).max(8);
            let (whole, born) = (Pool::of(context, window), phases(context));
            let share = 1.0 / born.len() as f64;
            for pool in &mut pools.entry((heap, size.ilog2())).or_default()[born] {
                pool.add(&whole, share);
            }
        }
        let mut cost = Self {
            live: 0.0,
            touched: BACKGROUND + PAGE * pools.len() as f64,
            resident: BACKGROUND + OVERHEAD * pools.len() as f64,
        };
        for (&(_, size_log), phases) in &pools {
            let size = 1.5 * f64::from(size_log).exp2();
            for pool in phases {
                cost.live += pool.live;
                cost.touched += spread(pool.busy, pool.live, PAGE / size) + pool.filled;
                let kept = pool.surviving + pool.freed;
                cost.resident += spread(pool.surviving, kept, SLAB / size);
            }
        }
        cost
    }
}

/// One window's share of the run, as shown by the survivors that were touched only once.
fn window(profile: &Profile) -> f64 {
    (profile.contexts())
        .filter(|it| it.surviving_share() == Some(1.0))
        .filter_map(|it| it.touched_share().filter(|it| WINDOW.contains(it)))
        .fold(*WINDOW.end(), f64::min)
}

/// The phases in which a context allocates: at least one.
fn phases(context: Context<'_>) -> Range<usize> {
    let births = context.births().unwrap_or(0.0..1.0);
    let phase = |share: f64| (share * PHASES as f64).round() as usize;
    let first = phase(births.start).min(PHASES - 1);
    first..phase(births.end).max(first + 1)
}

/// The bytes of one heap's blocks of like size, each a mean over the run unless it says otherwise.
#[derive(Default)]
struct Pool {
    live: f64,
    /// Touched again in a window.
    busy: f64,
    /// Touched for the first time in a window.
    filled: f64,
    /// In all.
    surviving: f64,
    /// Live, but freed before the end.
    freed: f64,
}

impl Pool {
    fn of(context: Context<'_>, window: f64) -> Self {
        let bytes = context.bytes() as f64;
        let live = bytes * context.run_share().unwrap_or(0.0);
        let surviving = context.surviving_share().unwrap_or(0.0);
        let touched = context.touched_share().unwrap_or(1.0);
        // Neighbours are filled together, so that first touch says nothing about mixing.
        let filled = (bytes * touched.min(window)).min(live);
        Self {
            live,
            busy: (bytes * touched).min(live) - filled,
            filled,
            surviving: bytes * surviving,
            freed: live * (1.0 - surviving),
        }
    }

    fn add(&mut self, other: &Self, share: f64) {
        self.live += share * other.live;
        self.busy += share * other.busy;
        self.filled += share * other.filled;
        self.surviving += share * other.surviving;
        self.freed += share * other.freed;
    }
}

/// The bytes of the pages that hold `some` of `all` bytes, with `neighbours` blocks to a page.
fn spread(some: f64, all: f64, neighbours: f64) -> f64 {
    if all <= 0.0 {
        return 0.0;
    }
    all * (1.0 - (1.0 - (some / all).clamp(0.0, 1.0)).powf(neighbours.max(1.0)))
}
