//! The memory that a program touches in one window of its run.
//!
//! An allocator puts blocks side by side if they are of like size and are allocated at the same
//! time. The model takes such blocks of one heap to be evenly mixed, so a page is touched if any
//! block on it is.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use heapsplit_profile::{AllocType, Context, Profile};

use super::{bytes_per_run, placed, size_class};

const PAGE: f64 = 4096.0;
/// The share of the run that a window can be: the recorder ends with 16 to 32 of them.
const WINDOW: RangeInclusive<f64> = 0.031..=0.0625;
/// The touched memory that is not heap: code, stacks and statics.
const BACKGROUND: f64 = 1024.0 * 1024.0;
/// Blocks mix only if they are allocated in the same one of so many parts of the run.
const PHASES: usize = 32;

/// In bytes.
pub(crate) fn touched(profile: &Profile, types: &[AllocType]) -> f64 {
    let (window, runs) = (window(profile), profile.watched_runs());
    let mut pools: BTreeMap<(AllocType, u32), [Pool; PHASES]> = BTreeMap::new();
    for (context, heap) in placed(profile, types) {
        let (whole, born) = (Pool::of(context, window, runs), phases(context));
        let share = 1.0 / born.len() as f64;
        for pool in &mut pools.entry((heap, size_class(context))).or_default()[born] {
            pool.add(&whole, share);
        }
    }
    let in_phases = |(&(_, class), phases): (&(_, u32), &[Pool; PHASES])| {
        let neighbours = PAGE / (1.5 * f64::from(class).exp2());
        PAGE + phases.iter().map(|it| it.touched(neighbours)).sum::<f64>()
    };
    BACKGROUND + pools.iter().map(in_phases).sum::<f64>()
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

/// The bytes of one heap's blocks of like size, each a mean over the run.
#[derive(Default)]
struct Pool {
    live: f64,
    /// Touched again in a window.
    busy: f64,
    /// Touched for the first time in a window.
    filled: f64,
}

impl Pool {
    fn of(context: Context<'_>, window: f64, runs: u64) -> Self {
        let bytes = bytes_per_run(context, runs);
        let live = bytes * context.run_share().unwrap_or(0.0);
        let touched = context.touched_share().unwrap_or(1.0);
        // Neighbours are filled together, so that first touch says nothing about mixing.
        let filled = (bytes * touched.min(window)).min(live);
        Self {
            live,
            busy: (bytes * touched).min(live) - filled,
            filled,
        }
    }

    fn add(&mut self, other: &Self, share: f64) {
        self.live += share * other.live;
        self.busy += share * other.busy;
        self.filled += share * other.filled;
    }

    /// The bytes of the pages that are touched, with `neighbours` blocks to a page.
    fn touched(&self, neighbours: f64) -> f64 {
        if self.live <= 0.0 {
            return 0.0;
        }
        let idle = 1.0 - (self.busy / self.live).clamp(0.0, 1.0);
        self.live * (1.0 - idle.powf(neighbours.max(1.0))) + self.filled
    }
}
