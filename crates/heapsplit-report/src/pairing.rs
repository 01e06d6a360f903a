//! Pairing the contexts of two recordings, to find their [`Changes`].
//!
//! Only the user's own frames count, since those of libraries differ from one toolchain or recorder
//! to the next. Contexts with the same own frames make one *path*. Lines move between builds too, so
//! paths are paired by their functions. Where several have the same functions, and as many in both
//! recordings, they are paired in the order of their lines. Otherwise only those with the same lines are.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::changes::{Change, Changes, Measure, Side};
use crate::labels::bare_name;
use crate::model::{Context, Model};
use crate::place::Place;
use crate::stacks::Stacks;

/// Enough to tell apart the users of a helper that allocates.
const PLACES_KEPT: usize = 5;

/// The contexts of one recording that have the same own frames.
#[derive(Clone, Copy)]
struct Path {
    size: u64,
    /// The size and the number of the largest, which stands for them all.
    largest: (u64, usize),
}

/// The paths of one recording that have the same functions, by their lines.
type Group<T = Path> = BTreeMap<Vec<u32>, T>;

impl Measure {
    fn of(self, context: &Context) -> u64 {
        match self {
            Self::Held => context.at_peak().max(context.live_bytes().unwrap_or(0)),
            Self::Allocated => context.bytes,
        }
    }
}

impl Changes {
    pub fn between(earlier: &Model, later: &Model) -> Self {
        let reports = [earlier, later];
        let knows_live = |it: &&Model| it.contexts.iter().any(|it| it.live_bytes().is_some());
        let measure = match reports.iter().all(knows_live) {
            true => Measure::Held,
            false => Measure::Allocated,
        };
        let stacks = reports.map(Stacks::new);
        let change = |paths: [Option<Path>; 2]| {
            let largest = |side: usize| Some(&reports[side].contexts[paths[side]?.largest.1]);
            let [before, after] = [0, 1].map(|side| {
                Some(Side {
                    heap: largest(side)?.hint,
                    size: paths[side]?.size,
                })
            });
            let places = |side: usize| {
                let frames = stacks[side]
                    .own_frames(largest(side)?)
                    .into_iter()
                    .take(PLACES_KEPT);
                Some(
                    frames
                        .map(|it| stacks[side].places[it as usize].clone())
                        .collect(),
                )
            };
            Change {
                context: paths[1].map(|it| it.largest.1),
                places: places(1).or_else(|| places(0)).unwrap_or_default(),
                before,
                after,
            }
        };
        let pairs = groups(reports, &stacks, measure)
            .into_iter()
            .flat_map(paired);
        let all = pairs.map(change);
        let mut contexts: Vec<_> =
            (all.filter(|it| it.growth() != 0 || it.moved().is_some())).collect();
        contexts.sort_by_key(|it| Reverse(it.growth()));
        let total = |report: &Model| {
            let sizes = report.contexts.iter().map(|it| measure.of(it));
            sizes.fold(0, u64::saturating_add)
        };
        Self {
            against: earlier.summary.name.clone(),
            measure,
            totals: reports.map(total),
            trough_before: (earlier.summary.outlook.as_ref()).and_then(|it| it.estimate.trough),
            contexts,
        }
    }
}

fn groups(reports: [&Model; 2], stacks: &[Stacks<'_>; 2], measure: Measure) -> Vec<[Group; 2]> {
    let mut names = FxHashMap::default();
    let mut groups: BTreeMap<Vec<usize>, [Group; 2]> = BTreeMap::new();
    for (side, (report, stacks)) in reports.iter().zip(stacks).enumerate() {
        let mut functions = Vec::new();
        for place in &stacks.places {
            let next = names.len();
            functions.push(*names.entry(function_key(place)).or_insert(next));
        }
        for (number, context) in report.contexts.iter().enumerate() {
            let stack = stacks.own_frames(context).into_iter().map(|it| it as usize);
            let (key, lines) = (stack.map(|it| (functions[it], stacks.places[it].line))).unzip();
            let largest = (measure.of(context), number);
            let group = &mut groups.entry(key).or_default()[side];
            let path = group.entry(lines).or_insert(Path { size: 0, largest });
            path.size = path.size.saturating_add(largest.0);
            path.largest = path.largest.max(largest);
        }
    }
    groups.into_values().collect()
}

/// Line tables name an inlined function without its module or type, so its file stands for those.
fn function_key(place: &Place) -> (&str, String) {
    let file = place.file.rsplit('/').next().unwrap_or_default();
    match bare_name(&place.function) {
        _ if file.is_empty() => (file, place.function.clone()),
        name if name.starts_with('{') => (file, "closure".to_owned()),
        name => (file, name),
    }
}

fn paired<T>([earlier, mut later]: [Group<T>; 2]) -> Vec<[Option<T>; 2]> {
    let is_by_order = earlier.len() == later.len();
    let pair = |(lines, path)| match is_by_order {
        true => [Some(path), later.pop_first().map(|it| it.1)],
        false => [Some(path), later.remove::<Vec<u32>>(&lines)],
    };
    let mut pairs: Vec<_> = earlier.into_iter().map(pair).collect();
    pairs.extend(later.into_values().map(|new| [None, Some(new)]));
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_paired(earlier: &[u32], later: &[u32]) -> Vec<[u32; 2]> {
        let groups = [earlier, later].map(|lines| lines.iter().map(|&it| (vec![it], it)).collect());
        let pairs = paired(groups).into_iter();
        pairs.map(|pair| pair.map(|it| it.unwrap_or(0))).collect()
    }

    #[test]
    fn calls_of_one_function_pair_by_order_if_they_moved_and_by_line_if_one_is_new() {
        assert_eq!(lines_paired(&[11, 10], &[11, 12]), [[10, 11], [11, 12]]);
        let added = lines_paired(&[10, 30], &[5, 10, 20]);
        assert_eq!(added, [[10, 10], [30, 0], [0, 5], [0, 20]]);
    }
}
