//! The heap's resident bytes after a peak.
//!
//! The recorder measured the free bytes that each context's survivors pin when all share one heap.
//! With several heaps, survivors pin no more than they did then, and no more than fell in their own
//! heap. For example, a catalogue that pinned 90 MB of sessions pins nothing once the sessions have
//! a heap of their own, but a few sessions that are left there pin as much as ever.

use std::collections::{BTreeMap, BTreeSet};

use heapsplit_profile::{AllocType, Profile};

use super::{placed, size_class};

/// What a heap wastes in partly filled pages, for each power of two of block size that it holds.
const OVERHEAD: f64 = 32.0 * 1024.0;

#[derive(Default)]
struct Heap {
    fallen: f64,
    /// What its survivors would pin if there were always enough to pin.
    reach: f64,
}

/// The mean over the recorded falls, or 0 if there were none.
pub(crate) fn heap_at_trough(profile: &Profile, types: &[AllocType]) -> f64 {
    let mut heaps: BTreeMap<AllocType, Heap> = BTreeMap::new();
    let mut pools = BTreeSet::new();
    let (mut live, mut pinned) = (0.0, 0.0);
    for (context, alloc_type) in placed(profile, types) {
        let sums = context.falls().unwrap_or_default();
        let heap = heaps.entry(alloc_type).or_default();
        heap.fallen += sums.at_peaks.saturating_sub(sums.at_troughs).max(sums.gone) as f64;
        heap.reach += sums.pinned.max(sums.pinned_by_stragglers) as f64;
        live += sums.at_troughs as f64;
        pinned += sums.pinned as f64;
        if sums.at_troughs > 0 && alloc_type.is_hint() {
            pools.insert((alloc_type, size_class(context)));
        }
    }
    let sum = |figure: fn(&Heap) -> f64| heaps.values().map(figure).sum::<f64>();
    // The rest was free at the peak already, and no split gives it back.
    let freed_earlier = (pinned - sum(|it| it.fallen)).max(0.0);
    let still_pinned = (sum(|it| it.fallen.min(it.reach)) + freed_earlier).min(pinned);
    (live + still_pinned) / profile.fall_count().max(1) as f64 + OVERHEAD * pools.len() as f64
}
