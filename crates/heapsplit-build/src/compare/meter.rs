//! Measuring a run of a program.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use heapsplit_runtime::{PAUSES_VARIABLE, STATS_VARIABLE};

use super::load::{Load, LoadError};
use super::pages::{WINDOWS_BY_ALLOCATIONS, Windows};
use super::run::{Outcome, Run};
use super::timeline::Sampler;
use crate::error::at;
use crate::{Error, process};

const ATTEMPTS_BY_TIME: usize = 5;
const TIME_TOLERANCE: f64 = 0.04;

/// Runs programs quietly, each on the same input.
#[derive(Clone, Debug, Default)]
pub struct Meter {
    stdin: Option<PathBuf>,
}

impl Meter {
    /// Programs read the file `stdin`, or nothing.
    pub fn new(stdin: Option<PathBuf>) -> Self {
        Self { stdin }
    }

    /// Runs a program that ends by itself.
    pub fn run(&self, command: Command) -> Result<Run, Error> {
        let ((cpu_time, timeline), outcome) = self.watch(command, |child| {
            let mut sampler = Sampler::new(child);
            while !process::has_ended(child) {
                sampler.step();
            }
            Ok((process::cpu_time(child), sampler.timeline))
        })?;
        Ok(Run {
            cpu_time,
            after_peak: timeline.level_after_peak(),
            timeline,
            outcome,
            had_to_be_killed: false,
        })
    }

    /// Runs a server under a load, and ends it.
    pub fn serve(&self, mut command: Command, load: &Load) -> Result<Run, LoadError> {
        command.stdin(self.input().map_err(io::Error::other)?);
        load.drive(command)
    }

    /// What the runtime says arrived in each heap. It is empty for a program without the runtime.
    pub fn arrivals(&self, mut command: Command) -> Result<String, Error> {
        let stats = tempfile::NamedTempFile::new().map_err(at(&std::env::temp_dir()))?;
        command.env(STATS_VARIABLE, stats.path());
        self.run(command)?;
        std::fs::read_to_string(stats.path()).map_err(at(stats.path()))
    }

    /// The pages that a run touches, in windows of equal numbers of allocations, which are the same
    /// in every run and build. `None` if they are far from equal in time, as when the program
    /// stops allocating halfway.
    pub fn pages_by_allocations(
        &self,
        mut command: Command,
        arrivals: &str,
    ) -> Result<Option<u64>, Error> {
        let blocks = |line: &str| {
            line.strip_suffix(" blocks")?
                .rsplit(' ')
                .next()?
                .parse::<u64>()
                .ok()
        };
        let interval = arrivals.lines().filter_map(blocks).sum::<u64>() / WINDOWS_BY_ALLOCATIONS;
        command.env(STATS_VARIABLE, "/dev/null");
        command.env(
            PAUSES_VARIABLE,
            format!("{interval},{}", std::process::id()),
        );
        let windows = self.cut(command, Windows::at_pauses)?;
        Ok(windows.steady().filter(|_| windows.are_even()))
    }

    /// The pages that a run of about `cpu_time` touches, in windows of equal CPU time. `None` if
    /// it ends too soon to tell.
    ///
    /// A window holds the right share of the work only if the run takes the time expected, so the
    /// program is run again, a few times at most, until it does.
    pub fn pages_by_time(
        &self,
        command: &dyn Fn() -> Command,
        mut cpu_time: Duration,
    ) -> Result<Option<u64>, Error> {
        let (mut best, mut least_error) = (None, f64::INFINITY);
        for _ in 0..ATTEMPTS_BY_TIME {
            let windows = self.cut(command(), |child| Windows::by_time(child, cpu_time))?;
            let error = (windows.time().div_duration_f64(cpu_time) - 1.0).abs();
            if error < least_error {
                (best, least_error) = (windows.steady(), error);
            }
            if error < TIME_TOLERANCE {
                break;
            }
            cpu_time = windows.time();
        }
        Ok(best)
    }

    /// The instructions executed, counted by Valgrind.
    pub fn instructions(&self, command: &Command) -> Result<u64, Error> {
        let folder = tempfile::tempdir().map_err(at(&std::env::temp_dir()))?;
        let counts = folder.path().join("counts");
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--tool=cachegrind", "--cache-sim=no"]);
        valgrind.arg(format!("--cachegrind-out-file={}", counts.display()));
        valgrind.arg(command.get_program()).args(command.get_args());
        valgrind.envs(
            command
                .get_envs()
                .filter_map(|(name, it)| Some((name, it?))),
        );
        valgrind.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
        let status = self.run(valgrind)?.outcome.status();
        let text = std::fs::read_to_string(counts).unwrap_or_default();
        let total = text.lines().find_map(|it| it.strip_prefix("summary: "));
        let name = "valgrind".into();
        (total.and_then(|it| it.trim().parse().ok())).ok_or(Error::Tool { name, status })
    }

    fn cut(
        &self,
        mut command: Command,
        cutter: impl FnOnce(&Child) -> io::Result<Windows>,
    ) -> Result<Windows, Error> {
        // A huge page has one referenced bit, so one touch would count as 512 pages.
        process::forbid_huge_pages(&mut command);
        Ok(self.watch(command, cutter)?.0)
    }

    fn input(&self) -> Result<Stdio, Error> {
        Ok(match &self.stdin {
            Some(path) => File::open(path).map_err(at(path))?.into(),
            None => Stdio::null(),
        })
    }

    fn watch<T>(
        &self,
        mut command: Command,
        watcher: impl FnOnce(&Child) -> io::Result<T>,
    ) -> Result<(T, Outcome), Error> {
        let input = self.input()?;
        let program = PathBuf::from(command.get_program());
        let run = || {
            let output = tempfile::tempfile()?;
            process::die_with_parent(&mut command)
                .stdin(input)
                .stderr(Stdio::null());
            let mut child = command.stdout(output.try_clone()?).spawn()?;
            // A child that pauses itself would otherwise wait for ever.
            let seen = watcher(&child).inspect_err(|_| _ = child.kill());
            let status = child.wait()?;
            Ok((seen?, Outcome::new(status, output)?))
        };
        run().map_err(at(&program))
    }
}
