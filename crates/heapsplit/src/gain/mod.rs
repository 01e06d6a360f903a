//! What splitting the heap would gain, estimated from a recorded profile.
//!
//! This file chooses the heaps and words the verdict; `cost` is the model.

mod cost;

use std::fmt;

use heapsplit_graph::AllocType;
use heapsplit_profile::{Classification, Policy, Profile};
use heapsplit_report::Bytes;

use cost::Cost;

/// The shares of the run's windows at which to try dividing cold survivors from busy ones. All
/// are below the usual line, since cold memory may be paged out.
const COLD_LINES: [f64; 4] = [0.14, 0.1, 0.07, 0.05];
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

fn is_clearly_below(this: Cost, other: Cost) -> bool {
    let share = 1.0 - WORTHWHILE;
    this.touched < share * other.touched || this.resident < share * other.resident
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
            if without != types && !is_clearly_below(split, cost) {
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
            true => "but is kept (see --heaps)",
            false => "and is left out (see --heaps)",
        };
        (self.idle.iter())
            .try_for_each(|it| write!(f, "\n{:12}a {it} heap would not pay, {fate}", ""))
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use heapsplit_profile::{Frame, Measures, ProfileBuilder};

    use super::*;

    /// The verdict on 10 MB of busy blocks of 64 bytes, born early, and 70 MB of idle ones.
    fn verdict(idle_size: u64, idle_births: Range<f64>) -> String {
        let mut builder = ProfileBuilder::new();
        let contexts = [(10, 64, 32, 0.0..0.2), (70, idle_size, 1, idle_births)];
        for (line, (megabytes, size, windows, births)) in (0..).zip(contexts) {
            let bytes = megabytes * 1_000_000;
            let measures = Measures::new(bytes / size, bytes)
                .run_share(0.8)
                .surviving_bytes(bytes)
                .windows_touched(windows, 32)
                .births(births);
            let frame = builder.frame(Frame::new(1, line, 0));
            builder.add(&[frame], &measures);
        }
        let profile = builder.finish();
        let classes = classify(&Policy::new().lifetime_types(true), &profile);
        Gain::of_paying_heaps(&profile, classes.types()).to_string()
    }

    #[test]
    fn only_blocks_of_like_size_and_age_share_pages() {
        assert!(verdict(64, 0.0..0.2).contains("about 8"));
        assert!(verdict(64, 0.2..0.4).contains("no gain"));
        assert!(verdict(640, 0.0..0.2).contains("no gain"));
    }
}
