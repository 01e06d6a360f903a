//! The result of a comparison. These types are the stored format that `--json` writes, so a
//! released field never changes.

use serde::{Deserialize, Serialize};

use super::figures::Build;
use super::verdict::{self, Verdict};

const FORMAT: &str = "heapsplit.comparison";
const VERSION: u32 = 1;

/// The figures of every build, and the verdict on them.
#[derive(Serialize, Deserialize)]
pub struct Comparison {
    format: String,
    version: u32,
    pub(super) load: Option<String>,
    pub(super) windows: Option<Windows>,
    pub(super) builds: Vec<Build>,
    pub(super) output: Output,
    pub(super) warnings: Vec<String>,
    pub(super) verdict: Verdict,
}

/// What a run was cut by, to count the pages that it touches.
#[derive(Serialize, Deserialize, Clone, Copy)]
#[serde(rename_all = "kebab-case")]
pub enum Windows {
    /// Equal numbers of allocations.
    Allocations,
    /// Equal shares of its CPU time.
    CpuTime,
}

/// How the builds' standard outputs and exit statuses compare.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Output {
    /// Every run's is the first's.
    Same,
    /// The first build's repeats, and another's differs from it.
    Different,
    /// The first build's own was not seen to repeat.
    NotCompared,
}

impl Comparison {
    /// There are at least two builds. `load` is the command that drove them, if they are servers.
    pub fn new(
        builds: Vec<Build>,
        output: Output,
        warnings: Vec<String>,
        load: Option<String>,
        windows: Option<Windows>,
    ) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            load,
            windows,
            output,
            warnings,
            verdict: verdict::judge(&builds),
            builds,
        }
    }

    /// How a build failed, or behaved differently from the first, if any did.
    pub fn failure(&self) -> Option<&str> {
        self.builds.iter().find_map(|it| it.failure.as_deref())
    }
}
