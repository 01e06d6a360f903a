//! The result of a comparison. These types are the stored format that `--json` writes, so a
//! released field never changes.

use anyhow::{Result, bail};
use heapsplit_build::compare::{Run, TIME_TO_END};
use serde::{Deserialize, Serialize};

use super::figures::{Build, FEWEST_SAMPLES, median};
use super::verdict::{self, Verdict};

const FORMAT: &str = "heapsplit.comparison";
const VERSION: u32 = 1;

/// All that was measured of one build.
pub(super) struct Measured {
    name: String,
    path: String,
    /// There is at least one.
    pub runs: Vec<Run>,
    pub touched_pages: Option<u64>,
    pub instructions: Option<u64>,
    /// The runtime's own account of its heaps, or nothing for a build without it.
    pub heaps: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Comparison {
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
pub(super) enum Windows {
    Allocations,
    CpuTime,
}

/// How the builds' standard outputs and exit statuses compare.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Output {
    Same,
    Different,
    /// The first build's own was not seen to repeat.
    NotCompared,
}

impl Measured {
    pub fn new(name: &str, path: &str, runs: Vec<Run>) -> Self {
        Self {
            name: name.to_owned(),
            path: path.to_owned(),
            runs,
            touched_pages: None,
            instructions: None,
            heaps: String::new(),
        }
    }

    fn always_behaves_as(&self, first: &Self) -> bool {
        self.runs
            .iter()
            .all(|it| it.outcome == first.runs[0].outcome)
    }

    fn repeats(&self) -> bool {
        self.runs.len() > 1 && self.always_behaves_as(self)
    }

    fn failure(&self, first: &Self) -> Option<String> {
        let mut endings = self.runs.iter().map(|it| it.outcome.status());
        let name = &self.name;
        match endings.find(|it| !it.success()) {
            Some(status) if first.runs.iter().all(|it| it.outcome.status().success()) => Some(
                format!("{name} failed ({status}), and {} did not", first.name),
            ),
            Some(status) => Some(format!(
                "the program failed ({status}); run {} by hand to see why",
                self.path
            )),
            None => (first.repeats() && !self.always_behaves_as(first))
                .then(|| format!("the output of {name} differs from that of {}", first.name)),
        }
    }

    fn warnings(&self) -> impl Iterator<Item = String> {
        let any = |test: fn(&Run) -> bool| self.runs.iter().any(test);
        // Each process on the runtime gives its own account.
        let has_children =
            any(|it| it.timeline.has_children) || self.heaps.matches(" not-cold: ").count() > 1;
        let seconds = TIME_TO_END.as_secs();
        let warnings = [
            has_children.then(|| "starts other processes, but only the first is measured".into()),
            any(|it| it.had_to_be_killed)
                .then(|| format!("still ran {seconds} s after SIGTERM, and was killed")),
            any(|it| it.timeline.samples.len() < FEWEST_SAMPLES)
                .then(|| "ends too soon for its memory to be measured; give it more work".into()),
        ];
        (warnings.into_iter().flatten()).map(|it: String| format!("{} {it}", self.name))
    }

    fn sum_up(&self, first: &Self) -> Build {
        let size =
            |figure: fn(&Run) -> u64| median(self.runs.iter().map(|it| figure(it) as f64)) as u64;
        let mut runs: Vec<_> = self.runs.iter().collect();
        runs.sort_by_key(|it| it.after_peak);
        Build {
            name: self.name.clone(),
            path: self.path.clone(),
            peak_bytes: size(|it| it.timeline.peak),
            after_peak_bytes: size(|it| it.after_peak),
            resident_bytes: size(|it| it.timeline.steady()),
            touched_pages: self.touched_pages,
            instructions: self.instructions,
            cpu_seconds: self
                .runs
                .iter()
                .map(|it| it.cpu_time.as_secs_f64())
                .collect(),
            timeline: runs[runs.len() / 2].timeline.samples.clone(),
            heaps: self.heaps.lines().map(str::to_owned).collect(),
            failure: self.failure(first),
        }
    }
}

impl Comparison {
    /// There are at least two builds.
    pub(super) fn new(
        measured: Vec<Measured>,
        load: Option<String>,
        windows: Option<Windows>,
    ) -> Self {
        let first = &measured[0];
        let builds: Vec<_> = measured.iter().map(|it| it.sum_up(first)).collect();
        let output = match measured.iter().all(|it| it.always_behaves_as(first)) {
            true => Output::Same,
            false if first.repeats() => Output::Different,
            false => Output::NotCompared,
        };
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            load,
            windows,
            output,
            warnings: measured.iter().flat_map(Measured::warnings).collect(),
            verdict: verdict::judge(&builds),
            builds,
        }
    }

    /// Fails if a build did, or behaved differently from the first.
    pub fn require_no_failure(&self) -> Result<()> {
        match self.builds.iter().find_map(|it| it.failure.as_ref()) {
            Some(failure) => bail!("{failure}"),
            None => Ok(()),
        }
    }
}
