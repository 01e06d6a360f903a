//! What keeps free memory resident after a peak, by its place in the source.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use heapsplit_profile::Profile;
use serde::{Deserialize, Serialize};

use crate::authors::{Author, outside_allocator};
use crate::model::{Held, is_default};
use crate::place::Place;
use crate::units::Bytes;

/// The contexts that pin memory from one place in the source. Sizes are means over the falls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// The call that sets them apart from what goes.
    pub place: Place,
    /// Their indexes in the profile.
    pub contexts: Vec<usize>,
    /// Their own bytes at a trough.
    pub live: u64,
    /// The free bytes that they keep resident.
    pub pinned: u64,
    /// Whether they are what is left of contexts that mostly go, which no split can help.
    pub stragglers: bool,
    /// The part of `pinned` that they pin among their own freed blocks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_call: u64,
}

impl Pin {
    /// Whether what stays and what goes come from this one place, for the most part.
    pub fn is_beyond_splitting(&self) -> bool {
        self.stragglers || self.one_call > self.pinned / 2
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.place.brief();
        let (pinned, live) = (Bytes(self.pinned), Bytes(self.live));
        let kind = if self.stragglers { "left of" } else { "from" };
        write!(f, "{pinned} by {live} {kind} {place}")
    }
}

/// Groups the contexts that pin memory by the line that is most likely to tell the user why.
/// The largest come first.
pub(crate) fn pins(profile: &Profile) -> Vec<Pin> {
    let falls = profile.fall_count().max(1);
    let watched = || {
        let numbered = profile.contexts().enumerate();
        numbered.filter_map(|(index, it)| Some((index, it, it.falls()?)))
    };
    // For each frame, the bytes at peaks of the contexts through it that stay, and that go.
    let mut held = vec![[0_u64; 2]; profile.frames().len()];
    for (_, context, sums) in watched() {
        for &frame in context.stack() {
            let bytes = &mut held[frame as usize][usize::from(sums.mostly_goes())];
            *bytes = bytes.saturating_add(sums.at_peaks);
        }
    }
    let frames = 0..profile.frames().len() as u32;
    let places: Vec<_> = frames.map(|it| Place::of_frame(profile, it)).collect();
    let authors = Author::of_each(places.iter());
    let mut pins: BTreeMap<(Place, bool), Pin> = BTreeMap::new();
    for (index, context, sums) in watched().filter(|it| it.2.pinned >= falls) {
        let stragglers = sums.mostly_goes();
        // A frame that serves both kinds of memory, like a wrapper around `malloc`, says little.
        let is_telling = |frame: u32| {
            let bytes = held[frame as usize];
            bytes[usize::from(!stragglers)] <= bytes[usize::from(stragglers)] / 100
        };
        // Of equal frames, this finds the innermost.
        let callers = outside_allocator(context.stack(), &authors);
        let best = callers.iter().min_by_key(|&&frame| {
            let author = authors[frame as usize];
            (
                author == Author::Standard,
                author.is_library(),
                !is_telling(frame),
                author,
            )
        });
        let place = Place::of_frame(profile, best.copied().unwrap_or_default());
        let new = Pin {
            place: place.clone(),
            contexts: Vec::new(),
            live: 0,
            pinned: 0,
            stragglers,
            one_call: 0,
        };
        let pin = pins.entry((place, stragglers)).or_insert(new);
        let Some(held) = Held::mean(sums, falls) else {
            continue;
        };
        pin.contexts.push(index);
        pin.live = pin.live.saturating_add(held.at_trough);
        pin.pinned = pin.pinned.saturating_add(held.pinned);
        if held.is_beyond_splitting() {
            pin.one_call = pin.one_call.saturating_add(held.pinned);
        }
    }
    let mut pins: Vec<_> = pins.into_values().collect();
    pins.sort_by_key(|it| Reverse(it.pinned));
    pins
}
