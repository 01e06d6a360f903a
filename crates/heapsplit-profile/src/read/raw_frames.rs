//! Turning a raw MemProf profile's addresses into frames, in whichever binary holds each.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::stacks;
use crate::symbolizer::{Symbolizer, no_debug_info};
use crate::{Binary, Error, ProfileBuilder, Symbols};

/// An executable mapping of the profiled process.
pub(super) struct Segment {
    pub addresses: Range<u64>,
    pub load_bias: u64,
    /// In hexadecimal, or empty.
    pub build_id: String,
}

/// Finds the binaries of one process, whose first segment is its program's. There must be one.
pub(super) fn find_binaries(segments: &[Segment], symbols: &mut Symbols<'_>) -> Result<(), Error> {
    let build_ids: BTreeSet<_> = segments.iter().map(|it| it.build_id.as_str()).collect();
    let found = build_ids.into_iter().filter(|it| symbols.find_build(it));
    if found.count() > 0 {
        return Ok(());
    }
    let program = segments.first().map(|it| it.build_id.as_str());
    let program = program.filter(|it| !it.is_empty()).unwrap_or("missing");
    let profiled = format!("the profiled program's build id is {program}");
    let given = symbols.given.all();
    if let Some(binary) = given.iter().find(|it| it.build_id().is_none()) {
        return Err(Error::unusable_binary(format!(
            "{} has no build id to find it by in the profile; link with -Wl,--build-id and record again",
            binary.name()
        )));
    }
    Err(match (given, symbols.folders.paths()) {
        ([], []) => Error::NeedsBinary,
        ([], folders) => {
            let folders: Vec<_> = folders.iter().map(|it| it.display().to_string()).collect();
            let folders = folders.join(" or ");
            Error::wrong_binary(format!("no file in {folders} matches, and {profiled}"))
        }
        _ => symbols.given.mismatch(&profiled),
    })
}

/// The frames of the addresses seen so far, in every process of a profile.
pub(super) struct Frames<'a> {
    by_build_id: BTreeMap<&'a str, Code<'a>>,
}

struct Code<'a> {
    binary: &'a Binary,
    /// There is none without debug info.
    symbolizer: Option<Symbolizer<'a>>,
    /// Keyed by the binary's own addresses.
    frames: FxHashMap<u64, Vec<u32>>,
}

impl<'a> Frames<'a> {
    pub fn new(
        segments: impl Iterator<Item = &'a Segment>,
        symbols: &'a Symbols<'_>,
    ) -> Result<Self, Error> {
        let build_ids: BTreeSet<_> = segments.map(|it| it.build_id.as_str()).collect();
        let mut by_build_id = BTreeMap::new();
        for build_id in build_ids {
            if let Some(binary) = symbols.build(build_id) {
                let symbolizer = binary.has_line_tables().then(|| Symbolizer::new(binary));
                let code = Code {
                    binary,
                    symbolizer: symbolizer.transpose()?,
                    frames: FxHashMap::default(),
                };
                by_build_id.insert(build_id, code);
            }
        }
        Ok(Self { by_build_id })
    }

    /// The frames at an address of the process that has these segments, innermost first.
    pub fn at(
        &mut self,
        builder: &mut ProfileBuilder,
        segments: &[Segment],
        address: u64,
    ) -> Result<&[u32], Error> {
        if let Some(segment) = segments.iter().find(|it| it.addresses.contains(&address))
            && let Some(code) = self.by_build_id.get_mut(segment.build_id.as_str())
        {
            return code.frames_at(builder, address.wrapping_sub(segment.load_bias));
        }
        Ok(&[])
    }

    /// A note for each binary that the stacks pass through and that gave no frame. If no other gave
    /// one either, the profile is of no use, and that is an error.
    pub fn notes(&self) -> Result<Vec<String>, Error> {
        let reached = self.by_build_id.values().filter(|it| !it.frames.is_empty());
        let (bare, named): (Vec<_>, Vec<_>) =
            reached.partition(|it| it.frames.values().all(Vec::is_empty));
        let mut problems = bare.iter().map(|it| no_debug_info(it.binary));
        if named.is_empty()
            && let Some(problem) = problems.next()
        {
            return Err(problem);
        }
        Ok(problems.map(|it| it.to_string()).collect())
    }
}

impl Code<'_> {
    fn frames_at(&mut self, builder: &mut ProfileBuilder, address: u64) -> Result<&[u32], Error> {
        let entry = match self.frames.entry(address) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(entry) => entry,
        };
        let frames = self.symbolizer.as_ref().map(|it| it.frames(address));
        let mut frames = frames.transpose()?.unwrap_or_default();
        // The runtime, which starts threads and intercepts libc, may have debug info too.
        if (frames.last()).is_some_and(|it| it.file.contains("compiler-rt/lib/")) {
            frames.clear();
        }
        let frames = frames.iter().map(|it| stacks::intern(builder, it));
        Ok(entry.insert(frames.collect()))
    }
}
