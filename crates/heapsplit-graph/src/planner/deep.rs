//! Keeping the memory that deep recursion needs in proportion to the profile.
//!
//! A profiler cuts a very deep stack short, so a recursion gives thousands of open contexts that
//! each start at another level. They share no outer frames, and the tree would need a node for
//! every frame of every one. A few inner frames nearly always tell such a context from those of
//! other types, and are all that is kept.

use super::demand::{Demand, Start};
use crate::Program;

/// A demand with more frames than this is deep.
const DEEP: usize = 256;
/// Whole demands make for fewer copies, so up to this many frames of deep ones are left alone.
const MAX_DEEP_FRAMES: usize = 1 << 18;

pub(super) fn trim(program: &Program, demands: &mut [Demand<'_>]) {
    let is_deep = |it: &Demand<'_>| it.start == Start::AnyCopy && it.frames.len() > DEEP;
    let deep = demands.iter().filter(|it| is_deep(it));
    if deep.map(|it| it.frames.len()).sum::<usize>() <= MAX_DEEP_FRAMES {
        return;
    }
    // In this order, the demand of another type that shares most inner frames with a given one is
    // the nearest such demand before it, or the nearest after it.
    demands.sort_by(|a, b| a.frames.iter().rev().cmp(b.frames.iter().rev()));
    let before = shared_with_another_type(demands.iter());
    let after = shared_with_another_type(demands.iter().rev());
    let shared = before.into_iter().zip(after.into_iter().rev());
    for (demand, (before, after)) in demands.iter_mut().zip(shared) {
        if is_deep(demand) {
            // An open demand has to hold in the original too, so that must be open to edits.
            let outer = &demand.frames[..demand.frames.len() - before.max(after)];
            let can_start = |&call| program.get(program.caller(call)).is_editable();
            demand.frames = &demand.frames[outer.iter().rposition(can_start).unwrap_or(0)..];
        }
    }
}

/// For each demand, how many inner frames it shares with the last one of another type before it.
fn shared_with_another_type<'a>(sorted: impl Iterator<Item = &'a Demand<'a>>) -> Vec<usize> {
    let (mut previous, mut shared) = (None::<&Demand<'_>>, 0);
    let each = sorted.map(|demand| {
        if let Some(previous) = previous.replace(demand) {
            let with_previous = demand.shared_inner_frames(previous);
            shared = match previous.alloc_type == demand.alloc_type {
                true => shared.min(with_previous),
                false => with_previous,
            };
        }
        shared
    });
    each.collect()
}
