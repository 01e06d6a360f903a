//! The figures of one build, as `--json` stores them.

use serde::{Deserialize, Serialize};

/// With fewer samples than this, a run was too short for its memory to mean anything.
pub const FEWEST_SAMPLES: usize = 10;

/// Its sizes are medians over its runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "docs/compare.md describes the fields")]
pub struct Build {
    pub name: String,
    pub path: String,
    pub peak_bytes: u64,
    pub after_peak_bytes: u64,
    pub resident_bytes: u64,
    pub touched_pages: Option<u64>,
    pub instructions: Option<u64>,
    /// One for each round.
    pub cpu_seconds: Vec<f64>,
    /// The seconds and the resident bytes of the run that had the median size after its peak.
    pub timeline: Vec<(f64, u64)>,
    pub heaps: Vec<String>,
    /// Why it cannot be shipped, whatever its figures.
    pub failure: Option<String>,
}

impl Build {
    /// The ratios of its CPU times to another's, round by round, since the machine's speed drifts.
    pub(super) fn cpu_ratios_to(&self, other: &Self) -> Spread {
        Spread::of(
            (self.cpu_seconds.iter().zip(&other.cpu_seconds)).map(|(own, other)| own / other),
        )
    }
}

/// The median, the least and the most of some values.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub median: f64,
    pub least: f64,
    pub most: f64,
}

impl Spread {
    /// There must be at least one value.
    pub fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Self {
            median: values[last / 2].midpoint(values[values.len() / 2]),
            least: values[0],
            most: values[last],
        }
    }
}

/// There must be at least one value.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    Spread::of(values).median
}
