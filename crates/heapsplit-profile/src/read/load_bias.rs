//! Finding where a binary was loaded, which DHAT does not record.
//!
//! DHAT prints a file and line beside each address. Every row of the binary's line table with
//! that file and line votes for the page-aligned bias that would put the address in it.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::symbolizer::Symbolizer;
use crate::{Binary, Error};

const PAGE_MASK: u64 = 0xfff;

/// An address of the profiled process, with a place that the profiler printed for it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sample<'a> {
    pub address: u64,
    pub file: &'a str,
    pub line: u32,
}

pub(super) fn find(
    binary: &Binary,
    symbolizer: &Symbolizer<'_>,
    mut samples: Vec<Sample<'_>>,
) -> Result<u64, Error> {
    samples.sort_unstable();
    samples.dedup();
    let Some(bias) = vote(symbolizer, &samples)? else {
        return Err(Error::wrong_binary(
            "none of the profile's source lines is at a matching address in it",
        ));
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
            "only {agreeing} of {inside} addresses are on the source lines that the profile gives"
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
