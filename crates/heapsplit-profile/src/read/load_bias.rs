//! Finding where each binary was loaded, which DHAT does not record.
//!
//! DHAT prints a file and line beside each address. Every row of the binary's line table with
//! that file and line votes for the page-aligned bias that would put the address in it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::given::Given;
use crate::symbolizer::{SourceFrame, Symbolizer, no_debug_info};
use crate::{Binary, Error};

const PAGE_MASK: u64 = 0xfff;

/// An address of the profiled process, with a place that the profiler printed for it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sample<'a> {
    pub address: u64,
    pub file: &'a str,
    pub line: u32,
}

/// A profiled binary, and where it was loaded.
pub(super) struct Loaded<'a> {
    binary: &'a Binary,
    symbolizer: Symbolizer<'a>,
    bias: u64,
}

impl Loaded<'_> {
    pub fn holds(&self, address: u64) -> bool {
        self.binary.has_code_at(address.wrapping_sub(self.bias))
    }

    pub fn frames(&self, address: u64) -> Result<Vec<SourceFrame>, Error> {
        self.symbolizer.frames(address.wrapping_sub(self.bias))
    }
}

/// Places the given binaries that were in the process. If any were given, one must have been.
pub(super) fn place<'a, 'b: 'a>(
    given: &mut Given<'b>,
    mut samples: Vec<Sample<'_>>,
) -> Result<Vec<Loaded<'a>>, Error> {
    samples.sort_unstable();
    samples.dedup();
    let mut waiting: Vec<_> = (given
        .all()
        .iter()
        .copied()
        .filter(|it| it.has_line_tables()))
    .collect();
    let (mut placed, mut refusal, mut next) = (Vec::new(), None, 0);
    while let Some(&binary) = waiting.get(next) {
        let symbolizer = Symbolizer::new(binary)?;
        match find(binary, &symbolizer, &samples) {
            Ok(bias) => {
                let loaded = Loaded {
                    binary,
                    symbolizer,
                    bias,
                };
                given.found_in(&given.with_build_id(&binary.build_id_text()));
                given.found_in(&[binary]);
                // Binaries share the lines of headers, so this one's addresses may have outvoted a
                // smaller one's. Those that were refused get another try without them.
                samples.retain(|it| !loaded.holds(it.address));
                placed.push(loaded);
                waiting.remove(next);
                next = 0;
            }
            Err(error @ Error::WrongBinary { .. }) => {
                refusal.get_or_insert(error);
                next += 1;
            }
            Err(error) => return Err(error),
        }
    }
    match (&placed[..], given.all()) {
        ([], [first, ..]) => Err(refusal.unwrap_or_else(|| no_debug_info(first))),
        _ => Ok(placed),
    }
}

fn find(
    binary: &Binary,
    symbolizer: &Symbolizer<'_>,
    samples: &[Sample<'_>],
) -> Result<u64, Error> {
    let Some(bias) = vote(symbolizer, samples)? else {
        return Err(Error::wrong_binary(format!(
            "none of the profile's source lines is at a matching address in {}",
            binary.name()
        )));
    };
    let (mut inside, mut agreeing) = (0, 0);
    for printed in samples.chunk_by(|a, b| a.address == b.address) {
        let address = printed[0].address.wrapping_sub(bias);
        if binary.has_code_at(address) {
            let frames = symbolizer.frames(address)?;
            let is_printed = |file: &str, line: u32| {
                printed
                    .iter()
                    .any(|sample| sample.line == line && file_name(sample.file) == file_name(file))
            };
            inside += 1;
            // Profilers print a call on line 0 with the line before it.
            agreeing += usize::from(
                frames
                    .iter()
                    .any(|frame| frame.line == 0 || is_printed(&frame.file, frame.line)),
            );
        }
    }
    // Another build can agree in places. Allow only for symbolisers' small differences.
    if inside == 0 || agreeing * 100 < inside * 95 {
        return Err(Error::wrong_binary(format!(
            "only {agreeing} of {inside} addresses in {} are on the source lines that the profile gives",
            binary.name()
        )));
    }
    Ok(bias)
}

fn vote(symbolizer: &Symbolizer<'_>, samples: &[Sample<'_>]) -> Result<Option<u64>, Error> {
    let mut by_line: FxHashMap<u32, Vec<&Sample<'_>>> = FxHashMap::default();
    for sample in samples {
        by_line.entry(sample.line).or_default().push(sample);
    }
    let mut votes: FxHashMap<u64, usize> = FxHashMap::default();
    symbolizer.for_each_line(|row, file, line| {
        for sample in by_line.get(&line).into_iter().flatten() {
            let bias = sample.address.wrapping_sub(row.start) & !PAGE_MASK;
            if row.contains(&sample.address.wrapping_sub(bias))
                && file_name(sample.file) == file_name(file)
            {
                *votes.entry(bias).or_default() += 1;
            }
        }
    })?;
    let best = votes
        .into_iter()
        .max_by_key(|&(bias, votes)| (votes, Reverse(bias)));
    Ok(best.map(|(bias, _)| bias))
}

/// Profilers shorten paths, each in its own way.
fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
