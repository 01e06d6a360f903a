//! Which heaps pay for themselves. Each costs code, and partly filled pages.

use heapsplit_profile::{AllocType, Profile};

use crate::choice::types;
use crate::model::{self, WORTHWHILE};
use crate::{Choice, Reason};

/// Either lifetime heap alone keeps what falls from what stays. The long-lived one is tried first,
/// and so goes, since then a context that was never seen lands among the survivors.
const ORDER: [AllocType; 3] = [AllocType::LongLived, AllocType::MidLived, AllocType::Cold];
/// A smaller saving after a peak than this is not worth a heap, however small the program.
const LEAST_BYTES: f64 = 256.0 * 1024.0;

/// The heaps that `choices` ask for and that would not pay.
pub(crate) fn not_paying(profile: &Profile, choices: &[Choice]) -> Vec<AllocType> {
    // Without falls to go by, there is no telling what a heap would give back.
    if profile
        .contexts()
        .any(|it| it.falls().is_none() && it.bytes() > 0)
    {
        return Vec::new();
    }
    let (mut kept, mut idle) = (types(choices), Vec::new());
    for heap in ORDER {
        let merged = |&it: &AllocType| if it == heap { AllocType::NotCold } else { it };
        let without: Vec<_> = kept.iter().map(merged).collect();
        let pays = || {
            is_needed(heap, choices, profile.samples() > 0)
                || saves(profile, &kept, &without)
                || heap == AllocType::MidLived && saves(profile, &only(heap, &kept), &[])
        };
        if without != kept && !pays() {
            kept = without;
            idle.push(heap);
        }
    }
    idle
}

/// What falls is judged by itself too. If it stayed in the not-cold heap because all known
/// survivors are cold, any survivor that the recording missed would pin it.
fn only(heap: AllocType, types: &[AllocType]) -> Vec<AllocType> {
    let kept = |&it: &AllocType| if it == heap { it } else { AllocType::NotCold };
    types.iter().map(kept).collect()
}

/// The gains that the model does not show.
fn is_needed(heap: AllocType, choices: &[Choice], is_sampled: bool) -> bool {
    let worth = |counts: &dyn Fn(&&Choice) -> bool| -> f64 {
        let counted = choices.iter().filter(counts);
        counted.map(|it| it.worth as f64).sum()
    };
    let at_stake = match heap {
        // Cold memory can be paged out, whether or not it shared pages before.
        AllocType::Cold => worth(&|it| it.alloc_type == heap),
        // The mean over all falls hides the few in which these go.
        AllocType::LongLived => worth(&|it| it.reason == Reason::FallsSometimes),
        // A few small survivors can pin all that falls, and samples miss those.
        AllocType::MidLived if is_sampled => worth(&|it| it.alloc_type == heap),
        _ => 0.0,
    };
    at_stake > WORTHWHILE * worth(&|_| true)
}

fn saves(profile: &Profile, with: &[AllocType], without: &[AllocType]) -> bool {
    let touched = |types| model::touched(profile, types);
    let [with_heap, without_heap] = [with, without].map(|it| model::heap_at_trough(profile, it));
    touched(with) < (1.0 - WORTHWHILE) * touched(without)
        || without_heap - with_heap > LEAST_BYTES.max(WORTHWHILE * without_heap)
}
