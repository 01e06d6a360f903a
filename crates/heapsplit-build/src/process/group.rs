//! A child with all that it starts, and ending them when this process is asked to stop.

use std::ffi::c_int;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::{Handlers, die_with_parent, has_ended};

const POLL: Duration = Duration::from_millis(5);
/// How long a group that is dropped has to tidy up after SIGTERM.
const TIME_TO_END_WHEN_DROPPED: Duration = Duration::from_secs(1);

static STOP_REQUESTED: AtomicBool = AtomicBool::new(false);

/// A child in a process group of its own. Dropping it ends the whole group.
pub(crate) struct Group {
    leader: Child,
    /// After this, the group's id may be another's.
    is_reaped: bool,
}

impl Group {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let leader = die_with_parent(command).process_group(0).spawn()?;
        Ok(Self {
            leader,
            is_reaped: false,
        })
    }

    pub fn leader(&self) -> &Child {
        &self.leader
    }

    pub fn has_ended(&self) -> bool {
        self.is_reaped || has_ended(&self.leader)
    }

    /// Sends SIGTERM, and says whether the leader ended in time and before `give_up`.
    pub fn ask_to_end(&self, time: Duration, give_up: impl Fn() -> bool) -> bool {
        self.send(libc::SIGTERM);
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < time && !give_up() {
            thread::sleep(POLL);
        }
        self.has_ended()
    }

    /// Kills whatever is left of the group, and says how the leader ended.
    pub fn finish(&mut self) -> io::Result<ExitStatus> {
        self.send(libc::SIGKILL);
        self.is_reaped = true;
        // The leader may have moved to another group.
        self.leader.kill()?;
        self.leader.wait()
    }

    fn send(&self, signal: c_int) {
        if !self.is_reaped {
            // SAFETY: the leader has not been reaped, so no other group can have its id.
            unsafe { libc::killpg(self.leader.id() as i32, signal) };
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.ask_to_end(TIME_TO_END_WHEN_DROPPED, || false);
        _ = self.finish();
    }
}

/// While this exists, Ctrl-C, SIGTERM and a hang-up are only noted. None of them reaches a
/// [`Group`], so this process must live to end it.
pub(crate) struct StopRequests {
    _handlers: Handlers,
}

impl StopRequests {
    pub fn catch() -> Self {
        extern "C" fn note(_: c_int, _: *mut libc::siginfo_t, _: *mut std::ffi::c_void) {
            STOP_REQUESTED.store(true, Ordering::Relaxed);
        }
        let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
        Self {
            _handlers: Handlers::install_unless_ignored(&signals, note),
        }
    }

    pub fn came(&self) -> bool {
        STOP_REQUESTED.load(Ordering::Relaxed)
    }
}
