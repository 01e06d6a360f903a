//! One run of a server: start it, wait until it is ready, drive it, let it settle, and end it.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::listening::{Listener, listener_of};
use super::run::{Outcome, Run};
use super::timeline::Sampler;
use crate::process::{self, Group, StopRequests};

/// A server that listens nowhere is ready once it has used no CPU time for this long.
const IDLE_IS_READY: Duration = Duration::from_secs(3);
/// One that neither listens nor rests is taken to be ready after this long.
const LONGEST_START: Duration = Duration::from_secs(60);
/// A load often fails a moment before the death of the server that caused it can be seen.
const TIME_TO_DIE: Duration = Duration::from_millis(200);
/// How long a server has between SIGTERM and SIGKILL.
pub const TIME_TO_END: Duration = Duration::from_secs(10);
/// How many bytes from the end of a failed process's output go into the error.
const QUOTED_OUTPUT: u64 = 2000;

/// How to drive a server.
#[derive(Clone, Debug)]
pub struct Load {
    /// A line for `sh`.
    pub command: OsString,
    /// How long the server is left idle afterwards, before its memory is read.
    pub settle: Duration,
}

/// Why a run under load gave no figures. Each `output` is the end of what the process printed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the variants")]
pub enum LoadError {
    #[error(
        "the server ended ({status}) before the load began; it must stay in the foreground until \
         it gets SIGTERM{output}"
    )]
    NeverReady { status: ExitStatus, output: String },
    #[error(
        "the server ended ({status}) before it was asked to; if the load ends it, leave that \
         step out{output}"
    )]
    ServerEnded { status: ExitStatus, output: String },
    #[error("the load failed ({status}); try it by hand against the server{output}")]
    LoadFailed { status: ExitStatus, output: String },
    #[error("interrupted; the server and the load have been ended")]
    Interrupted,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// However a run ends, dropping this leaves no process behind.
struct Server {
    group: Group,
    sampler: Sampler,
    stdout: File,
    stderr: File,
    stop_requests: StopRequests,
}

impl Load {
    pub(super) fn drive(&self, mut command: Command) -> Result<Run, LoadError> {
        let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
        command
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let stop_requests = StopRequests::catch();
        let group = Group::spawn(&mut command)?;
        let sampler = Sampler::new(group.leader());
        let mut server = Server {
            group,
            sampler,
            stdout,
            stderr,
            stop_requests,
        };

        let mut load = Command::new("sh");
        load.arg("-c").arg(&self.command).stdin(Stdio::null());
        load.env("HEAPSPLIT_BUILD", command.get_program());
        load.env("HEAPSPLIT_PID", server.group.leader().id().to_string());
        match server.wait_until_ready()? {
            Some(Listener::Port(port)) => load.env("HEAPSPLIT_PORT", port.to_string()),
            _ => load.env_remove("HEAPSPLIT_PORT"),
        };
        server.serve(load)?;
        server.stay_up_for(self.settle)?;
        server.end()
    }
}

impl Server {
    /// Samples the memory, and fails if the run cannot go on.
    fn step(&mut self) -> Result<(), LoadError> {
        self.sampler.step();
        if self.stop_requests.came() {
            return Err(LoadError::Interrupted);
        }
        if self.group.has_ended() {
            let status = self.group.finish()?;
            let output = quote(&mut self.stdout)? + &quote(&mut self.stderr)?;
            return Err(LoadError::ServerEnded { status, output });
        }
        Ok(())
    }

    fn wait_until_ready(&mut self) -> Result<Option<Listener>, LoadError> {
        let start = Instant::now();
        let (mut cpu_time, mut last_busy) = (Duration::ZERO, start);
        while last_busy.elapsed() < IDLE_IS_READY && start.elapsed() < LONGEST_START {
            self.step().map_err(|error| match error {
                LoadError::ServerEnded { status, output } => {
                    LoadError::NeverReady { status, output }
                }
                other => other,
            })?;
            if let Some(listener) = listener_of(self.group.leader().id()) {
                return Ok(Some(listener));
            }
            // A timer that fires now and then is not work.
            let now = process::cpu_time(self.group.leader());
            if now > cpu_time + IDLE_IS_READY / 100 {
                (cpu_time, last_busy) = (now, Instant::now());
            }
        }
        Ok(None)
    }

    fn serve(&mut self, mut command: Command) -> Result<(), LoadError> {
        let mut output = tempfile::tempfile()?;
        command
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        let mut load = Group::spawn(&mut command)?;
        while !load.has_ended() {
            self.step()?;
        }
        let status = load.finish()?;
        if !status.success() {
            self.stay_up_for(TIME_TO_DIE)?;
            let output = quote(&mut output)?;
            return Err(LoadError::LoadFailed { status, output });
        }
        Ok(())
    }

    fn stay_up_for(&mut self, time: Duration) -> Result<(), LoadError> {
        let start = Instant::now();
        loop {
            self.step()?;
            if start.elapsed() >= time {
                return Ok(());
            }
        }
    }

    /// The figures are taken first, since shutting down is no part of serving.
    fn end(mut self) -> Result<Run, LoadError> {
        let cpu_time = process::cpu_time(self.group.leader());
        let had_to_be_killed = !self
            .group
            .ask_to_end(TIME_TO_END, || self.stop_requests.came());
        let status = self.group.finish()?;
        if self.stop_requests.came() {
            return Err(LoadError::Interrupted);
        }
        // A shell, and runtimes that copy it, report a signal as 128 and its number.
        let ended_as_asked = had_to_be_killed
            || status.signal() == Some(libc::SIGTERM)
            || status.code() == Some(128 + libc::SIGTERM);
        let status = if ended_as_asked {
            ExitStatus::default()
        } else {
            status
        };
        Ok(Run {
            cpu_time,
            outcome: Outcome::new(status, self.stdout)?,
            after_peak: self.sampler.timeline.last(),
            timeline: self.sampler.timeline,
            had_to_be_killed,
        })
    }
}

/// The end of a file, as indented lines to follow a message.
fn quote(file: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(
        file.metadata()?.len().saturating_sub(QUOTED_OUTPUT),
    ))?;
    file.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(text.lines().flat_map(|line| ["\n  | ", line]).collect())
}
