//! The heap's resident bytes after a peak.
//!
//! The recorder measured the free bytes that each context's survivors pin when all share one heap.
//! With several heaps, survivors pin no more than they did then, and no more than fell in their own
//! heap in blocks of like size.
//!
//! For example, a catalogue that pinned 90 MB of sessions pins nothing once the sessions have
//! a heap of their own, but a few sessions that are left there pin as much as ever.

use std::collections::BTreeMap;

use heapsplit_profile::{AllocType, Profile};

use super::{placed, size_class};

/// What a heap wastes in partly filled pages, for each power of two of block size that it holds.
const OVERHEAD: f64 = 32.0 * 1024.0;
/// A context's blocks vary around their mean size, so they meet those of this many classes on
/// either side.
const CLASS_SPREAD: u32 = 2;

/// The contexts of one heap and size class. The figures are sums over the falls.
#[derive(Default)]
struct Pool {
    live: f64,
    fallen: f64,
    pinned: f64,
    /// What its survivors would pin if there were always enough to pin.
    reach: f64,
}

type Pools = BTreeMap<(AllocType, u32), Pool>;

/// The mean over the recorded falls, or 0 if there were none.
pub(crate) fn heap_at_trough(profile: &Profile, types: &[AllocType]) -> f64 {
    let (unsplit, split) = (pools(profile, &[]), pools(profile, types));
    let total = |figure: fn(&Pool) -> f64| unsplit.values().map(figure).sum::<f64>();
    // Any more than fell was free at the peak already, and no split gives it back.
    let at_stake = total(|it| it.pinned).min(total(|it| it.fallen));
    // The model says only what share of the measured bytes a split would free.
    let freed_share = match pinnable(&unsplit) {
        0.0 => 0.0,
        before => (1.0 - pinnable(&split) / before).max(0.0),
    };
    let resident = total(|it| it.live + it.pinned) - freed_share * at_stake;
    let added_pools = (split.iter()).filter(|((heap, _), it)| heap.is_hint() && it.live > 0.0);
    resident / profile.fall_count().max(1) as f64 + OVERHEAD * added_pools.count() as f64
}

fn pools(profile: &Profile, types: &[AllocType]) -> Pools {
    let mut pools = Pools::new();
    for (context, heap) in placed(profile, types) {
        let sums = context.falls().unwrap_or_default();
        let pool = pools.entry((heap, size_class(context))).or_default();
        pool.live += sums.at_troughs as f64;
        pool.fallen += sums.fallen().max(sums.gone) as f64;
        pool.pinned += sums.pinned as f64;
        pool.reach += sums.pinned.max(sums.pinned_by_stragglers) as f64;
    }
    pools
}

/// The fallen bytes that survivors can keep resident.
fn pinnable(pools: &Pools) -> f64 {
    // For each heap, what fell within reach of some survivors, and the reach of them all.
    let mut heaps: BTreeMap<AllocType, (f64, f64)> = BTreeMap::new();
    for (&(heap, class), pool) in pools {
        let near = (heap, class.saturating_sub(CLASS_SPREAD))..=(heap, class + CLASS_SPREAD);
        let reach_nearby: f64 = pools.range(near).map(|it| it.1.reach).sum();
        let (exposed, reach) = heaps.entry(heap).or_default();
        *exposed += pool.fallen.min(reach_nearby);
        *reach += pool.reach;
    }
    heaps
        .values()
        .map(|(exposed, reach)| exposed.min(*reach))
        .sum()
}
