//! Measuring a run of a program from outside, with no help from it.

mod memory;

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use crate::error::at;
use crate::{Error, process};
pub use memory::Memory;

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

    /// The memory used by a run that takes about `cpu_time`, or `None` if it ends too soon to tell.
    ///
    /// A window holds the right share of the work only if the run takes the time expected, so the
    /// program is run again, a few times at most, until it does.
    pub fn memory(
        &self,
        command: &dyn Fn() -> Command,
        mut cpu_time: Duration,
    ) -> Result<Option<Memory>, Error> {
        let (mut best, mut least_error) = (None, f64::INFINITY);
        for _ in 0..MEMORY_ATTEMPTS {
            let sample =
                |child: &Child| Ok((memory::sample(child, cpu_time)?, process::cpu_time(child)));
            let ((memory, taken), _) = self.watch(command(), sample)?;
            let error = (taken.div_duration_f64(cpu_time) - 1.0).abs();
            if error < least_error {
                (best, least_error) = (memory, error);
            }
            if error < TIME_TOLERANCE {
                break;
            }
            cpu_time = taken;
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
            let seen = watcher(&child);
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
