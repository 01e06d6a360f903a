//! The result of a comparison. These types are the stored format that `--json` writes, so a
//! released field never changes.

use serde::{Deserialize, Serialize};

use super::figures::Build;
use super::verdict::{self, Verdict};
use crate::Error;

const FORMAT: &str = "heapsplit.comparison";
const VERSION: u32 = 1;

/// The figures of every build, and the verdict on them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    format: String,
    version: u32,
    pub(super) load: Option<String>,
    pub(super) windows: Option<Windows>,
    pub(crate) builds: Vec<Build>,
    pub(super) output: Output,
    pub(crate) warnings: Vec<String>,
    pub(crate) verdict: Verdict,
}

/// What a run was cut by, to count the pages that it touches.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Windows {
    /// Equal numbers of allocations.
    Allocations,
    /// Equal shares of its CPU time.
    CpuTime,
}

/// How the builds' standard outputs and exit statuses compare.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq)]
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

    /// Reads what either `compare` command wrote with `--json`.
    ///
    /// # Errors
    /// If it is something else, or comes from a later release.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let refused = |error: serde_json::Error| Error::NoComparison(error.to_string());
        let whole: serde_json::Value = serde_json::from_slice(json).map_err(refused)?;
        let stored = whole.get("comparison").unwrap_or(&whole);
        if stored["format"] != FORMAT || stored["version"] != VERSION {
            let (format, version) = (&stored["format"], &stored["version"]);
            return Err(Error::NoComparison(format!(
                "its format is {format}, version {version}"
            )));
        }
        Self::deserialize(stored).map_err(refused)
    }

    /// How a build failed, or behaved differently from the first, if any did.
    pub fn failure(&self) -> Option<&str> {
        self.builds.iter().find_map(|it| it.failure.as_deref())
    }
}
