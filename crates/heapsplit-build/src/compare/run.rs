//! What is known of one run of a program.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Seek};
use std::process::ExitStatus;
use std::time::Duration;

use super::timeline::Timeline;

/// What a run printed to stdout, and how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    status: ExitStatus,
    output_hash: u64,
}

impl Outcome {
    pub(super) fn new(status: ExitStatus, mut output: File) -> io::Result<Self> {
        output.rewind()?;
        let output_hash = hash(output)?;
        Ok(Self {
            status,
            output_hash,
        })
    }

    /// How the run ended.
    pub fn status(&self) -> ExitStatus {
        self.status
    }
}

/// The figures of a run that was only watched, and never paused.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    /// User and system time.
    pub cpu_time: Duration,
    /// Its resident memory.
    pub timeline: Timeline,
    /// The resident bytes that it was left with after its peak.
    pub after_peak: u64,
    /// A server that ended as it was asked to counts as a success.
    pub outcome: Outcome,
    /// Whether it was a server that SIGTERM did not end.
    pub had_to_be_killed: bool,
}

fn hash(file: File) -> io::Result<u64> {
    let (mut reader, mut hasher) = (BufReader::new(file), DefaultHasher::new());
    while let chunk @ [_, ..] = reader.fill_buf()? {
        hasher.write(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    Ok(hasher.finish())
}
