//! What the two `compare` commands share: their options, and the way from runs to a report.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use heapsplit_build::compare::{Contender, Load, Measured, Rounds, Run};
use heapsplit_report::comparison::{
    Build, Comparison, FEWEST_SAMPLES, Output, Windows, median, render,
};

use crate::files;
use crate::messages::{progress, tell};

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Measuring")]
pub(crate) struct CompareArgs {
    /// Treat each build as a server: run this shell command against it, then end it with SIGTERM
    ///
    /// The command starts once the server listens, and is given HEAPSPLIT_PORT, HEAPSPLIT_PID and
    /// HEAPSPLIT_BUILD. It must exit with 0, and leave the server running.
    #[arg(long, value_name = "COMMAND")]
    load: Option<OsString>,
    /// How long the server is left idle after the load, before its memory is read
    #[arg(long, value_name = "TIME", default_value = "2s", requires = "load", value_parser = humantime::parse_duration)]
    settle: Duration,
    /// Time this many runs of each build
    #[arg(long, visible_alias = "runs", value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pairs: u16,
    /// Give every run this file as its standard input [default: none]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Also count instructions executed, which needs Valgrind and is slow
    #[arg(long, conflicts_with = "load")]
    instructions: bool,
}

impl CompareArgs {
    /// Fails at once, rather than after many runs, if a file is out of reach.
    pub fn check(&self, json: Option<&Path>) -> Result<()> {
        if let Some(path) = &self.stdin {
            (path.metadata()).with_context(|| format!("cannot read {}", path.display()))?;
        }
        if let Some(path) = json {
            let is_in_folder = Path::new(".").join(path).parent().is_some_and(Path::is_dir);
            ensure!(
                is_in_folder && !path.is_dir(),
                "cannot write {}: name a file in a folder that exists",
                path.display()
            );
        }
        Ok(())
    }

    /// The first build is the one that the others are judged against.
    pub fn compare(&self, builds: &[Contender<'_>]) -> Result<Comparison> {
        let settle = self.settle;
        let rounds = Rounds {
            count: self.pairs.into(),
            stdin: self.stdin.clone(),
            load: self.load.clone().map(|command| Load { command, settle }),
            counts_instructions: self.instructions,
            progress: &|verb, what| progress(verb, what),
        };
        let measured = rounds.measure(builds)?;
        let first = &measured[0];
        let output = match measured.iter().all(|it| it.always_behaves_as(first)) {
            true => Output::Same,
            false if first.repeats() => Output::Different,
            false => Output::NotCompared,
        };
        let counted = measured.iter().find(|it| it.touched_pages.is_some());
        let windows = counted.map(|it| match it.is_cut_by_allocations {
            true => Windows::Allocations,
            false => Windows::CpuTime,
        });
        let builds = measured.iter().map(|it| sum_up(it, first)).collect();
        let warnings = measured.iter().flat_map(|it| it.warnings(FEWEST_SAMPLES));
        let load = self.load.as_ref().map(|it| it.display().to_string());
        Ok(Comparison::new(
            builds,
            output,
            warnings.collect(),
            load,
            windows,
        ))
    }
}

fn sum_up(measured: &Measured<'_>, first: &Measured<'_>) -> Build {
    let size =
        |figure: fn(&Run) -> u64| median(measured.runs.iter().map(|it| figure(it) as f64)) as u64;
    let mut runs: Vec<_> = measured.runs.iter().collect();
    runs.sort_by_key(|it| it.after_peak);
    Build {
        name: measured.build.name.clone(),
        path: measured.build.path.clone(),
        peak_bytes: size(|it| it.timeline.peak),
        after_peak_bytes: size(|it| it.after_peak),
        resident_bytes: size(|it| it.timeline.steady()),
        touched_pages: measured.touched_pages,
        instructions: measured.instructions,
        cpu_seconds: measured
            .runs
            .iter()
            .map(|it| it.cpu_time.as_secs_f64())
            .collect(),
        timeline: runs[runs.len() / 2].timeline.samples.clone(),
        heaps: measured.heaps.lines().map(str::to_owned).collect(),
        failure: measured.failure(first),
    }
}

/// Fails if a build did, or behaved differently from the first.
pub(crate) fn require_no_failure(comparison: &Comparison) -> Result<()> {
    match comparison.failure() {
        Some(failure) => bail!("{failure}"),
        None => Ok(()),
    }
}

/// Prints the table, the plot and the verdict, out of the way of any JSON on standard output.
pub(crate) fn show(comparison: &Comparison, json: Option<&Path>) -> Result<()> {
    let text = render(comparison);
    if json.is_some_and(|it| it == Path::new("-") || it == Path::new("/dev/stdout")) {
        tell(text.trim_end());
        return Ok(());
    }
    files::print(|out| out.write_all(text.as_bytes()))
}

pub(crate) fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    files::write(path, |out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}
