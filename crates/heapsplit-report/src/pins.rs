//! What keeps free memory resident after a peak, by its place in the source.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use heapsplit_profile::{Profile, RustShim};
use serde::{Deserialize, Serialize};

use crate::names::{printable, shortened, without_arguments};
use crate::place::Place;
use crate::units::Bytes;

const NAME_LENGTH: usize = 60;
const STANDARD_NAMES: &[&str] = &["(", "0x", "std::", "core::", "alloc::", "__gnu_cxx::"];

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
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = shortened(&without_arguments(&self.place.function), NAME_LENGTH);
        let place = printable(&(name + &self.place.position()));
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
    let authors = authors(profile);
    let mut pins: BTreeMap<(Place, bool), Pin> = BTreeMap::new();
    for (index, context, sums) in watched().filter(|it| it.2.pinned >= falls) {
        let stragglers = sums.mostly_goes();
        // A frame that serves both kinds of memory, like a wrapper around `malloc`, says little.
        let is_telling = |frame: u32| {
            let bytes = held[frame as usize];
            bytes[usize::from(!stragglers)] <= bytes[usize::from(stragglers)] / 100
        };
        // Of equal frames, this finds the innermost.
        let in_allocator = |&frame: &u32| authors[frame as usize] == Author::RustAllocator;
        let callers = context.stack().rsplit(in_allocator).next();
        let best = callers.unwrap_or_default().iter().min_by_key(|&&frame| {
            let author = authors[frame as usize];
            (author == Author::Standard, !is_telling(frame), author)
        });
        let place = Place::of_frame(profile, best.copied().unwrap_or_default());
        let pin = pins.entry((place.clone(), stragglers)).or_insert(Pin {
            place,
            contexts: Vec::new(),
            live: 0,
            pinned: 0,
            stragglers,
        });
        pin.contexts.push(index);
        pin.live = pin.live.saturating_add(sums.at_troughs / falls);
        pin.pinned = pin.pinned.saturating_add(sums.pinned / falls);
    }
    let mut pins: Vec<_> = pins.into_values().collect();
    pins.sort_by_key(|it| Reverse(it.pinned));
    pins
}

/// Whose code a frame is in, from the most to the least use to the reader.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Author {
    /// The crate that has `main`.
    Program,
    Other,
    Standard,
    /// What is inside this frame is the program's `#[global_allocator]`.
    RustAllocator,
}

fn authors(profile: &Profile) -> Vec<Author> {
    let places = (0..profile.frames().len() as u32).map(|frame| Place::of_frame(profile, frame));
    let places: Vec<_> = places.collect();
    let program = places
        .iter()
        .find_map(|it| it.function.strip_suffix("main"));
    let program = program.filter(|it| it.ends_with("::"));
    let author = |place: &Place| {
        let (name, file) = (place.function.trim_start_matches('<'), &place.file);
        // Without line tables, only the name says whose a function is.
        let is_standard = file.is_empty() && STANDARD_NAMES.iter().any(|it| name.starts_with(it))
            || file.starts_with("/rustc/")
            || file.starts_with("library/")
            || file.contains("/rustlib/")
            || file.contains("include/c++/")
            || name.starts_with("hashbrown::");
        match program {
            _ if RustShim::named(name.as_bytes()).is_some() => Author::RustAllocator,
            _ if is_standard => Author::Standard,
            Some(program) if name.starts_with(program) => Author::Program,
            _ => Author::Other,
        }
    };
    places.iter().map(author).collect()
}
