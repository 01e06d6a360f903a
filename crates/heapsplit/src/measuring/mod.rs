//! Comparing builds of one program: run them, sum the runs up, judge, and show the result.

mod comparison;
mod figures;
mod plot;
mod table;
#[cfg(test)]
mod tests;
mod verdict;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use heapsplit_build::compare::{Load, Meter, Run};

use crate::files;
use crate::progress::progress;
pub(crate) use comparison::Comparison;
use comparison::{Measured, Windows};
use figures::median;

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

/// One of the builds to compare.
pub(crate) struct Contender<'a> {
    pub name: String,
    /// Its executable, as the user would type it.
    pub path: String,
    pub command: Box<dyn Fn() -> Command + 'a>,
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
        let meter = Meter::new(self.stdin.clone());
        let runs = self.run_in_turns(&meter, builds)?;
        let mut measured: Vec<_> = (builds.iter().zip(runs))
            .map(|(build, runs)| Measured::new(&build.name, &build.path, runs))
            .collect();
        // Counting pages pauses a program, which a server's clients would notice.
        let windows = match self.load {
            None => count_pages(&meter, builds, &mut measured)?,
            Some(_) => None,
        };
        if self.instructions {
            for (build, measured) in builds.iter().zip(&mut measured) {
                progress(
                    "Counting",
                    format_args!("the instructions of {}", build.name),
                );
                measured.instructions = Some(meter.instructions(&(build.command)())?);
            }
        }
        let load = self
            .load
            .as_ref()
            .map(|it| it.to_string_lossy().into_owned());
        Ok(Comparison::new(measured, load, windows))
    }

    fn run_in_turns(&self, meter: &Meter, builds: &[Contender<'_>]) -> Result<Vec<Vec<Run>>> {
        let settle = self.settle;
        let load = self.load.clone().map(|command| Load { command, settle });
        let mut runs = vec![Vec::new(); builds.len()];
        for round in 0..usize::from(self.pairs) {
            progress(
                "Timing",
                format_args!("round {} of {}", round + 1, self.pairs),
            );
            // Taking turns to go first evens out warm caches.
            for index in (0..builds.len()).map(|it| (it + round) % builds.len()) {
                let Contender { path, command, .. } = &builds[index];
                runs[index].push(match &load {
                    Some(load) => meter.serve(command(), load).context(path.clone())?,
                    None => meter.run(command())?,
                });
            }
        }
        Ok(runs)
    }
}

/// Windows of allocations repeat far better than windows of time, but only a build on our runtime
/// can be cut into them. So if two are on it, the others go without a figure.
fn count_pages(
    meter: &Meter,
    builds: &[Contender<'_>],
    measured: &mut [Measured],
) -> Result<Option<Windows>> {
    progress("Counting", "the pages that each build touches");
    let mut on_runtime = Vec::new();
    for (build, measured) in builds.iter().zip(&mut *measured) {
        measured.heaps = meter.arrivals((build.command)())?;
        if !measured.heaps.is_empty() {
            on_runtime.push((build, measured));
        }
    }
    if on_runtime.len() >= 2 {
        for (build, measured) in &mut on_runtime {
            measured.touched_pages =
                meter.pages_by_allocations((build.command)(), &measured.heaps)?;
        }
        if on_runtime.iter().all(|it| it.1.touched_pages.is_some()) {
            return Ok(Some(Windows::Allocations));
        }
    }
    for (build, measured) in builds.iter().zip(&mut *measured) {
        let seconds = median(measured.runs.iter().map(|it| it.cpu_time.as_secs_f64()));
        measured.touched_pages =
            meter.pages_by_time(&build.command, Duration::from_secs_f64(seconds))?;
    }
    let any = measured.iter().any(|it| it.touched_pages.is_some());
    Ok(any.then_some(Windows::CpuTime))
}

/// Prints the table, the plot and the verdict, out of the way of any JSON on standard output.
pub(crate) fn show(comparison: &Comparison, json: Option<&Path>) -> Result<()> {
    let text = table::render(comparison);
    if json.is_some_and(|it| it == Path::new("-") || it == Path::new("/dev/stdout")) {
        crate::tell(text.trim_end());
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
