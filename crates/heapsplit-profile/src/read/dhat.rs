//! DHAT's JSON, version 2, from Valgrind or from the `dhat` crate.

use std::time::Duration;

use serde::Deserialize;

use super::dhat_frames::{Printed, Resolver};
use crate::given::Given;
use crate::{Error, Measures, Profile};

/// Valgrind counts instructions and bytes, where the thresholds speak of seconds and accesses.
const SECONDS_PER_INSTRUCTION: f64 = 1e-9;
const BYTES_PER_ACCESS: u64 = 8;
/// MemProf's clock tick: it takes no block to live for less.
const SHORTEST_LIFETIME: f64 = 1e-3;

/// The fields that say whether the rest can be read.
#[derive(Deserialize)]
struct Header {
    #[serde(rename = "dhatFileVersion")]
    version: Option<u64>,
    mode: Option<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(rename = "tu")]
    time_unit: String,
    #[serde(rename = "te")]
    end_time: u64,
    #[serde(rename = "pps")]
    points: Vec<Point>,
    #[serde(rename = "ftbl")]
    frames: Vec<String>,
}

/// One calling context.
#[derive(Deserialize)]
struct Point {
    #[serde(rename = "tb")]
    bytes: u64,
    #[serde(rename = "tbk")]
    blocks: u64,
    #[serde(rename = "tl")]
    total_lifetime: u128,
    #[serde(rename = "eb")]
    bytes_at_exit: u64,
    #[serde(rename = "rb")]
    bytes_read: Option<u64>,
    #[serde(rename = "wb")]
    bytes_written: Option<u64>,
    #[serde(rename = "fs")]
    frames: Vec<usize>,
}

pub(super) fn read(text: &[u8], given: &mut Given<'_>) -> Result<Profile, Error> {
    let from_valgrind = is_from_valgrind(&parse(text)?)?;
    let file: File = parse(text)?;
    let seconds_per_unit = match file.time_unit.as_str() {
        "instrs" => SECONDS_PER_INSTRUCTION,
        "µs" => 1e-6,
        _ => {
            return Err(Error::not_a_profile(
                "this DHAT file's time unit is neither instrs nor µs",
            ));
        }
    };
    let printed: Vec<_> = file
        .frames
        .iter()
        .map(|text| Printed::parse(text, from_valgrind))
        .collect();
    let mut resolver = Resolver::new(&printed, from_valgrind, given)?;
    for (number, point) in file.points.iter().enumerate() {
        if point.frames.iter().any(|&index| index >= printed.len()) {
            let place = memchr::memmem::find(text, b"\"ftbl\"").unwrap_or(0);
            return Err(Error::damaged(
                place,
                format_args!("entry {number} of `pps` names a frame that `ftbl` lacks"),
            ));
        }
        resolver.add(
            &point.frames,
            point.measures(seconds_per_unit, file.end_time),
        )?;
    }
    let mut profile = resolver.finish();
    profile.nominal_time = file.time_unit == "instrs";
    Ok(profile)
}

fn parse<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T, Error> {
    serde_json::from_slice(text).map_err(|error| {
        let problem = if error.is_eof() {
            "the JSON stops early; the file is cut short, so copy or record it again".to_owned()
        } else {
            format!("not DHAT's JSON ({error}); pass the file as the profiler wrote it")
        };
        Error::on_line(error.line(), problem)
    })
}

fn is_from_valgrind(header: &Header) -> Result<bool, Error> {
    match (header.version, header.mode.as_deref()) {
        (None, _) => Err(Error::not_a_profile(
            "this JSON has no dhatFileVersion, so DHAT did not write it",
        )),
        (Some(2), Some("heap")) => Ok(true),
        (Some(2), Some("rust-heap")) => Ok(false),
        (Some(2), _) => Err(Error::not_a_profile(
            "this DHAT file's mode is neither heap nor rust-heap; record in heap mode",
        )),
        (Some(found), _) => Err(Error::Version {
            format: "DHAT",
            found,
            supported: "2",
        }),
    }
}

impl Point {
    fn measures(&self, seconds_per_unit: f64, end_time: u64) -> Measures {
        let total = self.total_lifetime as f64;
        let mean = total / self.blocks.max(1) as f64;
        let measures = Measures::new(self.blocks, self.bytes)
            .total_lifetime(
                Duration::try_from_secs_f64(total * seconds_per_unit).unwrap_or(Duration::MAX),
            )
            .run_share((mean / end_time.max(1) as f64).min(1.0))
            .surviving_bytes(self.bytes_at_exit.min(self.bytes));
        let (Some(read), Some(written)) = (self.bytes_read, self.bytes_written) else {
            return measures;
        };
        let accesses = read.saturating_add(written).div_ceil(BYTES_PER_ACCESS);
        let seconds = (mean * seconds_per_unit).max(SHORTEST_LIFETIME);
        measures
            .accesses(accesses)
            .density(accesses as f64 / self.bytes.max(1) as f64 / seconds)
    }
}
