//! The table of call sites that an instrumented program carries. The recorder keeps a stack of site
//! numbers, and uses the table to turn those into the frames that `matching` later finds again.

use heapsplit_profile::{Frame, ProfileBuilder};
use rustc_hash::FxHashMap;

use crate::matching::RecordedNames;
use crate::summary::LINE_OFFSET_MASK;
use crate::{Location, LocationIndex, Summary};

/// Numbers the calls of a module that is being instrumented.
#[derive(Default)]
pub struct CallSites {
    /// Holds only frames, with their names and files.
    frames: ProfileBuilder,
    names: RecordedNames,
    numbers: FxHashMap<Vec<u32>, u64>,
    /// Each site's frames, innermost first, and whether it enters a library.
    sites: Vec<(Vec<u32>, bool)>,
}

impl CallSites {
    /// Functions of several modules can share a symbol. `firsts` says which of those
    /// [definitions](Self::definitions) have it to themselves in a profile.
    pub fn new(firsts: &[(u64, u64)]) -> Self {
        Self {
            names: RecordedNames::new(firsts),
            ..Self::default()
        }
    }

    /// A hash of the symbol and one of the place, for each function of the source that may share its symbol.
    pub fn definitions(summary: &Summary) -> Vec<(u64, u64)> {
        RecordedNames::definitions(summary).collect()
    }

    /// How many calls have numbers.
    pub fn count(&self) -> usize {
        self.sites.len()
    }

    /// The number of the call at a location of `summary`, counted from 1. Calls with equal frames
    /// share a number.
    pub fn number(
        &mut self,
        summary: &Summary,
        at: Option<LocationIndex>,
        enters_library: bool,
    ) -> u64 {
        let locations = summary.inlining(at);
        let mut stack: Vec<_> = locations.map(|it| self.frame(summary, it)).collect();
        if stack.is_empty() {
            stack.push(self.frames.frame(Frame::OUTSIDE));
        }
        *self.numbers.entry(stack).or_insert_with_key(|stack| {
            self.sites.push((stack.clone(), enters_library));
            self.sites.len() as u64
        })
    }

    fn frame(&mut self, summary: &Summary, location: &Location) -> u32 {
        let function = self.names.add(summary, location.source, &mut self.frames);
        let line_offset = summary.line_offset(location);
        let frame = match location.line {
            // Profiles mark a merged call by a negative offset.
            0 => Frame::new(function, line_offset | !LINE_OFFSET_MASK, 0),
            _ => Frame::new(function, line_offset, location.column),
        };
        let index = (self.frames).frame(frame.inlined(location.inlined_at.is_some()));
        let file = summary.position(location).file;
        self.frames.locate(index, file, location.line);
        index
    }

    /// The table as the recorder reads it.
    pub fn encode(self) -> Vec<u8> {
        let sites = self
            .sites
            .iter()
            .map(|(stack, enters)| (&stack[..], *enters));
        self.frames.encode_sites(sites)
    }
}
