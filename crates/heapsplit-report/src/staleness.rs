//! How much of a profile still fits the program, and where the rest stops.

use std::collections::BTreeMap;
use std::fmt;

use heapsplit_decide::{Decision, Matching, Origin, Unmatched};
use heapsplit_profile::demangle;

use crate::names::printable;
use crate::units::{Bytes, Share};

/// Below this share a build ends with a warning.
const FRESH_ENOUGH: f64 = 0.9;
const FUNCTIONS_SHOWN: usize = 5;

/// The share of the bytes that still match: of all, or of those meant for other heaps if that is less.
/// What other binaries allocate never could match, and is not counted.
pub fn matched_share(matching: &Matching) -> Share {
    let origins = matching.origins().iter();
    let origins = origins
        .filter(|it| it.unmatched() != Some(Unmatched::Outside) || it.stopped_at().is_some())
        .filter(|it| it.unmatched().is_none() || !it.is_shared());
    let is_matched = |it: &&Origin| it.unmatched().is_none() && it.stopped_at().is_none();
    let share = |counts: fn(&&Origin) -> bool| {
        let counted = origins.clone().filter(counts);
        // Annotations may give no sizes.
        let weight = |it: &Origin| it.bytes().max(1);
        let sum = |all: &mut dyn Iterator<Item = u64>| all.fold(0, u64::saturating_add);
        let whole = sum(&mut counted.clone().map(weight));
        (whole > 0).then(|| Share::of(sum(&mut counted.filter(is_matched).map(weight)), whole))
    };
    let shares = [share(|_| true), share(|it| it.alloc_type().is_hint())];
    let least = (shares.into_iter().flatten()).min_by(|&a, &b| f64::from(a).total_cmp(&b.into()));
    least.unwrap_or(Share::of(0, 0))
}

/// If no context of a profile matches, the likely cause. `has_locations` says whether any call of
/// the program has a place in the source.
pub fn why_nothing_matches(matching: &Matching, has_locations: bool) -> Option<&'static str> {
    let unmatched = || matching.origins().iter().map(Origin::unmatched);
    if !matching.is_of_profile() || unmatched().any(|it| it.is_none()) {
        return None;
    }
    Some(if matching.origins().is_empty() {
        "the profile is empty; was the program built with -gmlt -fdebug-info-for-profiling, and did it exit normally?"
    } else if !has_locations {
        "the module has no debug locations; compile it with -gmlt -fdebug-info-for-profiling"
    } else if unmatched().any(|it| it == Some(Unmatched::Allocation)) {
        "its functions are there but its allocation calls are not; record again after large edits, \
         and build both with -fdebug-info-for-profiling"
    } else {
        "none of its allocation calls is in this module; it may be another program's, one side may \
         lack -fdebug-info-for-profiling, or the allocator may need naming (heapsplit clone --allocator)"
    })
}

/// The warning for a profile of which much no longer matches.
pub struct Stale {
    matched: Share,
    /// The functions where matching stopped, with the most bytes first.
    stops: Vec<(String, u64)>,
    how_to_record: String,
}

impl Stale {
    /// `None` if the profile is fresh enough. `how_to_record` says how to get a new one.
    pub fn of(decision: &Decision, how_to_record: &str) -> Option<Self> {
        let (profile, matched) = (decision.profile()?, matched_share(decision.matching()));
        if f64::from(matched) >= FRESH_ENOUGH {
            return None;
        }
        // What loses a hint comes first, however little it allocates.
        let mut stops: BTreeMap<u64, (bool, u64, u32)> = BTreeMap::new();
        for origin in decision.matching().origins() {
            let Some(frame) = origin.stopped_at() else {
                continue;
            };
            let function = profile.frames()[frame as usize].function;
            let (is_hint, bytes, _) = stops.entry(function).or_insert((false, 0, frame));
            *is_hint |= origin.alloc_type().is_hint();
            *bytes = bytes.saturating_add(origin.bytes());
        }
        let mut stops: Vec<_> = stops.into_iter().collect();
        stops.sort_by_key(|it| std::cmp::Reverse(it.1));
        let described = stops
            .iter()
            .take(FUNCTIONS_SHOWN)
            .map(|&(function, (_, bytes, frame))| {
                let name = profile
                    .function_name(function)
                    .map_or(format!("{function:#x}"), demangle);
                let place = profile
                    .frame_location(frame)
                    .map(|(file, line)| format!(" ({file}:{line})"));
                (name + &place.unwrap_or_default(), bytes)
            });
        (!stops.is_empty()).then(|| Self {
            matched,
            stops: described.collect(),
            how_to_record: how_to_record.to_owned(),
        })
    }
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "warning: the profile is stale, or another program's: only {} of it still matches, so hints are lost",
            self.matched
        )?;
        writeln!(f, "  Matching stopped in:")?;
        for (function, bytes) in &self.stops {
            writeln!(f, "    {}, for {}", printable(function), Bytes(*bytes))?;
        }
        write!(f, "  Record again: {}", self.how_to_record)
    }
}
