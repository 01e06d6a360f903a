//! Waits that end by themselves, and sooner if someone tries to end the program.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use rustix::io::{Errno, Result};

use super::masks::{self, bit};
use super::sys;

/// How long to sleep between two looks, in milliseconds.
pub const STEP: u64 = 10;
const ENDING_SIGNALS: u64 =
    bit(libc::SIGHUP) | bit(libc::SIGINT) | bit(libc::SIGQUIT) | bit(libc::SIGTERM);

/// Set when such a signal went to another thread than the one that waits.
pub static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The time that a thread with its signals blocked may still spend waiting.
pub struct Patience {
    milliseconds: u64,
    deadline: u64,
    /// These were pending from the start, because the program blocks them.
    ignored: u64,
}

impl Patience {
    pub fn new(milliseconds: u64) -> Self {
        Self {
            milliseconds,
            deadline: sys::milliseconds() + milliseconds,
            ignored: masks::pending(),
        }
    }

    /// Starts the time again, after some progress.
    pub fn renew(&mut self) {
        self.deadline = sys::milliseconds() + self.milliseconds;
    }

    /// Says why the wait must end, if it must.
    pub fn check(&self) -> Result<()> {
        match IS_INTERRUPTED.load(Relaxed) {
            true => Err(Errno::INTR),
            false => self.check_own(),
        }
    }

    /// The same for a thread that goes on waiting after it has interrupted another.
    pub fn check_own(&self) -> Result<()> {
        if masks::pending() & ENDING_SIGNALS & !self.ignored != 0 {
            Err(Errno::INTR)
        } else if sys::milliseconds() >= self.deadline {
            Err(Errno::TIMEDOUT)
        } else {
            Ok(())
        }
    }

    pub fn pause(&self) -> Result<()> {
        self.check().map(|()| sys::sleep_for(STEP))
    }
}
