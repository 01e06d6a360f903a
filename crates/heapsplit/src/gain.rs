//! What splitting the heap would gain, estimated from a recorded profile.
//!
//! An allocator puts blocks of like size side by side. The model takes those in one heap to be
//! evenly mixed, so a page is touched if any block on it is, and stays resident if any block on it
//! survives. Blocks allocated in separate phases mix less than that, so gains tend to be smaller.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use heapsplit_graph::AllocType;
use heapsplit_profile::{Classification, Context, Policy, Profile};
use heapsplit_report::Bytes;

const PAGE: f64 = 4096.0;
/// mimalloc returns memory to the system in units of this size.
const SLAB: f64 = 65536.0;
/// What a heap wastes in partly filled slabs, for each power of two of block size that it holds.
const OVERHEAD: f64 = SLAB / 2.0;
/// The share of the run that a window can be: the recorder ends with 16 to 32 of them.
const WINDOW: RangeInclusive<f64> = 0.031..=0.0625;
/// The shares of the run's windows at which to try dividing cold survivors from busy ones. All
/// are below the usual line, since cold memory may be paged out.
const COLD_LINES: [f64; 4] = [0.14, 0.1, 0.07, 0.05];
/// The touched memory that is not heap: code, stacks and statics.
const BACKGROUND: f64 = 1024.0 * 1024.0;
/// A heap must save this share of the touched or the resident memory.
const WORTHWHILE: f64 = 0.03;

/// A choice of heaps, and what it gains. `Display` gives the verdict.
pub(crate) struct Gain {
    types: Vec<AllocType>,
    /// The heaps that do not pay for themselves.
    idle: Vec<AllocType>,
    keeps_idle: bool,
    unsplit: Cost,
    split: Cost,
}

/// Whether the profile comes from our recorder, which alone measures what the model needs.
pub(crate) fn is_recorded(profile: &Profile) -> bool {
    profile.contexts().any(|it| it.touched_share().is_some())
}

/// Classifies by `policy`, but moves the line between cold and busy survivors to where it gains
/// most. Under skewed load even the keys of a table are seldom touched, only less so than its values.
pub(crate) fn classify(policy: &Policy, profile: &Profile) -> Classification {
    let mut best = policy.classify(profile);
    if is_recorded(profile) {
        let mut least = Cost::of(profile, best.types()).touched;
        for line in COLD_LINES {
            let classes = policy.clone().cold_windows(line).classify(profile);
            let touched = Cost::of(profile, classes.types()).touched;
            if touched < (1.0 - WORTHWHILE) * least {
                (best, least) = (classes, touched);
            }
        }
    }
    best
}

/// One window's share of the run, as shown by the survivors that were touched only once.
fn window(profile: &Profile) -> f64 {
    (profile.contexts())
        .filter(|it| it.surviving_share() == Some(1.0))
        .filter_map(|it| it.touched_share().filter(|it| WINDOW.contains(it)))
        .fold(*WINDOW.end(), f64::min)
}

impl Gain {
    /// Makes the contexts of the other heaps not-cold.
    pub fn of_paying_heaps(profile: &Profile, types: &[AllocType]) -> Self {
        let mut types = types.to_vec();
        let mut split = Cost::of(profile, &types);
        let mut idle = Vec::new();
        for heap in [AllocType::MidLived, AllocType::LongLived, AllocType::Cold] {
            let merged = |&it: &AllocType| if it == heap { AllocType::NotCold } else { it };
            let without: Vec<_> = types.iter().map(merged).collect();
            let cost = Cost::of(profile, &without);
            if without != types && !split.is_clearly_below(cost) {
                (types, split) = (without, cost);
                idle.push(heap);
            }
        }
        Self {
            unsplit: Cost::of(profile, &vec![AllocType::NotCold; types.len()]),
            types,
            idle,
            keeps_idle: false,
            split,
        }
    }

    pub fn of_all_heaps(profile: &Profile, types: &[AllocType]) -> Self {
        Self {
            types: types.to_vec(),
            keeps_idle: true,
            split: Cost::of(profile, types),
            ..Self::of_paying_heaps(profile, types)
        }
    }

    /// A type for each context.
    pub fn types(&self) -> &[AllocType] {
        &self.types
    }
}

impl fmt::Display for Gain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heap = Bytes(self.unsplit.live as u64);
        let saved = |figure: fn(Cost) -> f64| {
            (100.0 * (1.0 - figure(self.split) / figure(self.unsplit))).max(0.0)
        };
        let pays = |it: &AllocType| it.is_hint() && !self.idle.contains(it);
        if self.types.iter().any(pays) {
            write!(
                f,
                "estimate    about {:.0}% fewer pages touched, {:.0}% less resident after freeing \
                 (mean heap {heap})",
                saved(|it| it.touched),
                saved(|it| it.resident)
            )?;
        } else {
            write!(
                f,
                "estimate    no gain: no extra heap would pay for itself (mean heap {heap})\n\
                 {:12}splitting helps programs that keep data while they churn through other data",
                ""
            )?;
        }
        let fate = match self.keeps_idle {
            true => "but is kept",
            false => "and is left out",
        };
        (self.idle.iter())
            .try_for_each(|it| write!(f, "\n{:12}a {it} heap would not pay, {fate}", ""))
    }
}

/// Bytes of memory.
#[derive(Clone, Copy)]
struct Cost {
    live: f64,
    /// In a window.
    touched: f64,
    /// Once all but the survivors are freed.
    resident: f64,
}

impl Cost {
    fn of(profile: &Profile, types: &[AllocType]) -> Self {
        let window = window(profile);
        let mut pools: BTreeMap<(AllocType, u32), Pool> = BTreeMap::new();
        for (context, &heap) in profile.contexts().zip(types) {
            let size = (context.bytes() / context.count().max(1)).max(8);
            pools
                .entry((heap, size.ilog2()))
                .or_default()
                .add(context, window);
        }
        let mut cost = Self {
            live: 0.0,
            touched: BACKGROUND,
            resident: BACKGROUND,
        };
        for (&(_, size_log), pool) in &pools {
            let size = 1.5 * f64::from(size_log).exp2();
            cost.live += pool.live;
            cost.touched += spread(pool.busy, pool.live, PAGE / size) + pool.filled + PAGE;
            let kept = pool.surviving + pool.freed;
            cost.resident += spread(pool.surviving, kept, SLAB / size) + OVERHEAD;
        }
        cost
    }

    fn is_clearly_below(self, other: Self) -> bool {
        let share = 1.0 - WORTHWHILE;
        self.touched < share * other.touched || self.resident < share * other.resident
    }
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
    fn add(&mut self, context: Context<'_>, window: f64) {
        let bytes = context.bytes() as f64;
        let live = bytes * context.run_share().unwrap_or(0.0);
        let surviving = context.surviving_share().unwrap_or(0.0);
        let touched = context.touched_share().unwrap_or(1.0);
        // Neighbours are filled together, so that first touch says nothing about mixing.
        let filled = (bytes * touched.min(window)).min(live);
        self.live += live;
        self.filled += filled;
        self.busy += (bytes * touched).min(live) - filled;
        self.surviving += bytes * surviving;
        self.freed += live * (1.0 - surviving);
    }
}

/// The bytes of the pages that hold `some` of `all` bytes, with `neighbours` blocks to a page.
fn spread(some: f64, all: f64, neighbours: f64) -> f64 {
    if all <= 0.0 {
        return 0.0;
    }
    all * (1.0 - (1.0 - (some / all).clamp(0.0, 1.0)).powf(neighbours.max(1.0)))
}
