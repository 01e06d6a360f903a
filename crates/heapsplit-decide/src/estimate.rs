//! What a split build is expected to gain.

use heapsplit_profile::{AllocType, FallSums, Profile};
use serde::{Deserialize, Serialize};

use crate::model::{self, WORTHWHILE};

/// The resident memory that is not heap: code, stacks, statics and the allocator's own tables.
const BACKGROUND: f64 = 3.0 * 1024.0 * 1024.0;

/// What a split build is expected to gain on the recorded load, against the same allocator with
/// one heap. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The memory that is touched in a thirtieth of the run.
    pub touched: Change,
    /// The mean of the recorded falls, if there were any.
    pub trough: Option<Trough>,
    /// Why no more memory would come back after a peak, if so.
    pub no_gain: Option<NoGain>,
}

/// A size with one heap, and with the split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    /// With one heap.
    pub before: u64,
    /// With the split.
    pub after: u64,
}

/// The heap after a peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trough {
    /// How many falls these figures are the mean of.
    pub falls: u64,
    /// Live at the peak before it.
    pub live_at_peak: u64,
    /// Live at the trough.
    pub live: u64,
    /// Resident but not live, as measured with one heap.
    pub pinned: u64,
    /// The whole process's resident memory.
    pub resident: Change,
}

/// Why splitting would give no memory back after a peak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NoGain {
    /// The profile does not record falls, so there may well be a gain.
    Unknown,
    /// No fall was recorded.
    NoFall,
    /// What falls comes back with one heap too.
    NothingPinned,
    /// What stays and what goes come from the same calls.
    SameCalls,
    /// There is a gain to be had, but not with these hints.
    HintsMissing,
}

impl Change {
    /// The share that is saved. It is negative for a loss.
    pub fn saving(self) -> f64 {
        (self.before as f64 - self.after as f64) / self.before.max(1) as f64
    }

    /// Whether the saving is large enough to count on.
    pub fn is_gain(self) -> bool {
        self.saving() >= WORTHWHILE
    }

    fn of(cost: impl Fn(&[AllocType]) -> f64, hints: &[AllocType]) -> Self {
        Self {
            before: cost(&[]) as u64,
            after: cost(hints) as u64,
        }
    }
}

impl Estimate {
    /// `wanted` are the hints that were asked for.
    pub(crate) fn new(profile: &Profile, hints: &[AllocType], wanted: &[AllocType]) -> Self {
        let trough = Trough::new(profile, hints);
        let no_gain = match trough {
            None if profile.watched_runs() == 0 => Some(NoGain::Unknown),
            None => Some(NoGain::NoFall),
            Some(it) if it.resident.is_gain() => None,
            Some(_) if resident(profile, wanted).is_gain() => Some(NoGain::HintsMissing),
            Some(it) => Some(it.why_none_is_wanted(profile)),
        };
        Self {
            touched: Change::of(|types| model::touched(profile, types), hints),
            trough,
            no_gain,
        }
    }
}

impl Trough {
    fn new(profile: &Profile, hints: &[AllocType]) -> Option<Self> {
        let falls = profile.fall_count();
        (falls > 0).then(|| Self {
            falls,
            live_at_peak: mean(profile, |it| it.at_peaks),
            live: mean(profile, |it| it.at_troughs),
            pinned: mean(profile, |it| it.pinned),
            resident: resident(profile, hints),
        })
    }

    fn why_none_is_wanted(self, profile: &Profile) -> NoGain {
        let matters = |bytes: u64| bytes as f64 >= WORTHWHILE * self.resident.before as f64;
        // Contexts that lose only a part of their bytes pin their own pages too.
        let by_own_kind = |it: &FallSums| it.pinned_by_stragglers.max(it.pinned.min(it.fallen()));
        match matters(mean(profile, by_own_kind)) {
            true => NoGain::SameCalls,
            false => NoGain::NothingPinned,
        }
    }
}

fn resident(profile: &Profile, hints: &[AllocType]) -> Change {
    let cost = |types: &[AllocType]| BACKGROUND + model::heap_at_trough(profile, types);
    Change::of(cost, hints)
}

/// The whole heap's figure in the mean fall.
fn mean(profile: &Profile, figure: impl Fn(&FallSums) -> u64) -> u64 {
    let sums = profile.contexts().filter_map(|it| it.falls());
    sums.fold(0, |total: u64, it| total.saturating_add(figure(&it))) / profile.fall_count().max(1)
}
