//! Measuring a run of a program.

mod memory;

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use heapsplit_runtime::{PAUSES_VARIABLE, STATS_VARIABLE};

use crate::error::at;
use crate::{Error, process};
pub use memory::Memory;
use memory::{WINDOWS_BY_ALLOCATIONS, Windows};

const MEMORY_ATTEMPTS: usize = 5;
const TIME_TOLERANCE: f64 = 0.04;

/// What a run printed to stdout, and how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    status: ExitStatus,
    output_hash: u64,
}

impl Outcome {
    /// How the run ended.
    pub fn status(&self) -> ExitStatus {
        self.status
    }
}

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

    /// The CPU time, user and system, of an undisturbed run.
    pub fn time(&self, command: Command) -> Result<(Duration, Outcome), Error> {
        self.watch(command, |child| {
            process::wait_for_end(child);
            Ok(process::cpu_time(child))
        })
    }

    /// What the runtime says arrived in each heap. It is empty for a program without the runtime.
    pub fn arrivals(&self, mut command: Command) -> Result<String, Error> {
        let stats = tempfile::NamedTempFile::new().map_err(at(&std::env::temp_dir()))?;
        command.env(STATS_VARIABLE, stats.path());
        self.time(command)?;
        std::fs::read_to_string(stats.path()).map_err(at(stats.path()))
    }

    /// The memory used by a run, in windows of equal numbers of allocations, which are the same
    /// in every run and build. `None` if they are far from equal in time, as when the program
    /// stops allocating halfway.
    pub fn memory_by_allocations(
        &self,
        mut command: Command,
        arrivals: &str,
    ) -> Result<Option<Memory>, Error> {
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
        let (windows, _) = self.watch(command, Windows::at_pauses)?;
        Ok(windows.steady().filter(|_| windows.are_even()))
    }

    /// The memory used by a run that takes about `cpu_time`, in windows of equal CPU time. `None`
    /// if it ends too soon to tell.
    ///
    /// A window holds the right share of the work only if the run takes the time expected, so the
    /// program is run again, a few times at most, until it does.
    pub fn memory_by_time(
        &self,
        command: &dyn Fn() -> Command,
        mut cpu_time: Duration,
    ) -> Result<Option<Memory>, Error> {
        let (mut best, mut least_error) = (None, f64::INFINITY);
        for _ in 0..MEMORY_ATTEMPTS {
            let (windows, _) = self.watch(command(), |child| Windows::by_time(child, cpu_time))?;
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
        let status = self.time(valgrind)?.1.status;
        let text = std::fs::read_to_string(counts).unwrap_or_default();
        let total = text.lines().find_map(|it| it.strip_prefix("summary: "));
        let name = "valgrind".into();
        (total.and_then(|it| it.trim().parse().ok())).ok_or(Error::Tool { name, status })
    }

    fn watch<T>(
        &self,
        mut command: Command,
        watcher: impl FnOnce(&Child) -> io::Result<T>,
    ) -> Result<(T, Outcome), Error> {
        let input = match &self.stdin {
            Some(path) => File::open(path).map_err(at(path))?.into(),
            None => Stdio::null(),
        };
        let program = PathBuf::from(command.get_program());
        let run = || {
            let mut output = tempfile::tempfile()?;
            command.stdin(input).stderr(Stdio::null());
            let mut child = command.stdout(output.try_clone()?).spawn()?;
            // A child that pauses itself would otherwise wait for ever.
            let seen = watcher(&child).inspect_err(|_| _ = child.kill());
            let status = child.wait()?;
            output.rewind()?;
            let output_hash = hash(output)?;
            Ok((
                seen?,
                Outcome {
                    status,
                    output_hash,
                },
            ))
        };
        run().map_err(at(&program))
    }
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
