//! Finding a function's body in a new function that it calls, as when `main`'s becomes `run`.
//!
//! Only calls that kept their layout count. One call that has gone, and a like one in new code,
//! could as well be two edits, and the new one's memory might be busy.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::align::{Leads, Placed};
use super::spots::Spots;
use crate::Summary;

/// The search for the new function stops after this many. It may lie behind a thread or a runtime.
const MAX_FUNCTIONS: usize = 256;

/// For each frame whose call has moved so, the function that holds it now. `orphans` has, for
/// each function, the profiled calls that are gone from it.
pub(super) fn moved_frames(
    summary: &Summary,
    spots: &Spots,
    profiled: &FxHashSet<u64>,
    orphans: &FxHashMap<u64, Vec<Placed>>,
) -> Vec<(u32, u64)> {
    let file_of = |function: &u64| {
        let call = spots.calls_in.get(function)?.first()?;
        Some(&summary.file(spots.sources[call.id as usize]?.file).name)
    };
    let mut moved = Vec::new();
    for (function, orphans) in orphans {
        let file = file_of(function);
        let mut homes = new_callees(spots, profiled, *function)
            .into_iter()
            .filter_map(|callee| {
                let frames = in_same_layout(orphans, spots.calls_in.get(&callee)?)?;
                (file_of(&callee) == file).then_some((callee, frames))
            });
        if let (Some((home, frames)), None) = (homes.next(), homes.next()) {
            moved.extend(frames.into_iter().map(|it| (it, home)));
        }
    }
    moved
}

/// The functions that `start` reaches without passing one that the profile knows, nearest first.
fn new_callees(spots: &Spots, profiled: &FxHashSet<u64>, start: u64) -> Vec<u64> {
    let (mut found, mut next) = (vec![start], 0);
    while let Some(function) = found.get(next).filter(|_| found.len() < MAX_FUNCTIONS) {
        for call in spots.calls_in.get(function).into_iter().flatten() {
            match call.leads {
                Leads::Function(it) if !profiled.contains(&it) && !found.contains(&it) => {
                    found.push(it)
                }
                _ => {}
            }
        }
        next += 1;
    }
    found.split_off(1)
}

/// The frames of the orphans that are in `present`, all shifted alike, if that is most of them.
fn in_same_layout(orphans: &[Placed], present: &[Placed]) -> Option<Vec<u32>> {
    let mut by_shift: BTreeMap<_, Vec<&Placed>> = BTreeMap::new();
    for orphan in orphans {
        for call in present.iter().filter(|it| it.leads == orphan.leads) {
            if let (Some(old), Some(new)) = (orphan.place, call.place) {
                let shift = (new.0.wrapping_sub(old.0), new.1.wrapping_sub(old.1));
                by_shift.entry(shift).or_default().push(orphan);
            }
        }
    }
    let places = |calls: &mut dyn Iterator<Item = &Placed>| {
        calls.map(|it| it.place).collect::<FxHashSet<_>>().len()
    };
    let (shift, found) = by_shift.into_iter().max_by_key(|it| it.1.len())?;
    let (count, all) = (
        places(&mut found.iter().copied()),
        places(&mut orphans.iter()),
    );
    let is_convincing = 2 * count > all && (count > 1 || shift == (0, 0));
    is_convincing.then(|| found.iter().map(|it| it.id).collect())
}
