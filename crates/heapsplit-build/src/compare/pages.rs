//! Counting the pages that a process touches, by the kernel's referenced bits.

use std::process::Child;
use std::time::Duration;
use std::{fs, io, thread};

use super::sizes::proc_size;
use crate::process;

pub(super) const WINDOWS_BY_ALLOCATIONS: u64 = 64;
/// Fewer, because polling cannot time a short window.
const WINDOWS_BY_TIME: u32 = 16;
const FEWEST_WINDOWS: usize = 4;
const POLL: Duration = Duration::from_millis(1);
const PAGE: u64 = 4096;

/// The windows of one run.
#[derive(Default)]
pub(super) struct Windows {
    /// The pages touched in each.
    touched: Vec<u64>,
    /// The CPU time at the end of each window, and of the run.
    ends: Vec<Duration>,
}

impl Windows {
    /// Ends a window whenever the child stops itself.
    pub fn at_pauses(child: &Child) -> io::Result<Self> {
        let mut windows = Self::default();
        while process::wait_for_pause(child) {
            windows.end_one(child)?;
        }
        windows.ends.push(process::cpu_time(child));
        Ok(windows)
    }

    /// Ends a window whenever the child has used its share of `cpu_time`.
    pub fn by_time(child: &Child, cpu_time: Duration) -> io::Result<Self> {
        let mut windows = Self::default();
        while !process::has_ended(child) {
            if process::cpu_time(child) < windows.time() + cpu_time / WINDOWS_BY_TIME {
                thread::sleep(POLL);
            } else if process::pause(child) {
                windows.end_one(child)?;
            }
        }
        windows.ends.push(process::cpu_time(child));
        Ok(windows)
    }

    /// Counts a paused child's pages, and lets it go on.
    fn end_one(&mut self, child: &Child) -> io::Result<()> {
        let touched = count_and_clear(child.id());
        self.ends.push(process::cpu_time(child));
        process::resume(child);
        self.touched.push(touched?);
        Ok(())
    }

    pub fn time(&self) -> Duration {
        self.ends.last().copied().unwrap_or_default()
    }

    /// Whether no window, nor what follows the last, takes over a quarter of the run.
    pub fn are_even(&self) -> bool {
        let starts = [&Duration::ZERO].into_iter().chain(&self.ends);
        (starts.zip(&self.ends)).all(|(&start, &end)| end.saturating_sub(start) <= self.time() / 4)
    }

    /// The mean over the second half of the windows. `None` if the run ended too soon to tell.
    pub fn steady(&self) -> Option<u64> {
        let steady = &self.touched[self.touched.len() / 2..];
        // A garbage collector makes windows of two kinds, between which a median would jump.
        (self.touched.len() >= FEWEST_WINDOWS)
            .then(|| steady.iter().sum::<u64>() / steady.len() as u64)
    }
}

fn count_and_clear(process: u32) -> io::Result<u64> {
    let mappings = fs::read(format!("/proc/{process}/smaps"))?;
    if mappings.is_empty() {
        let problem = "/proc does not show its memory, as when its main thread has ended";
        return Err(io::Error::other(problem));
    }
    // `1` clears the referenced bits, but the processor sets one again only for a page that is not
    // in its TLB. `4` is meant for the soft-dirty bits, and also flushes the TLB.
    for request in ["1", "4"] {
        fs::write(format!("/proc/{process}/clear_refs"), request)?;
    }
    Ok(own_touched(&String::from_utf8_lossy(&mappings)) / PAGE)
}

/// Leaves out the code of shared libraries, which other processes mark as referenced too.
fn own_touched(mappings: &str) -> u64 {
    let (mut touched, mut is_shared) = (0, false);
    for line in mappings.lines() {
        let mut words = line.split(' ');
        if words.next().is_some_and(|it| !it.ends_with(':')) {
            let is_read_only = words.next().is_some_and(|it| !it.contains('w'));
            is_shared = is_read_only && (line.ends_with(".so") || line.contains(".so."));
        } else if !is_shared {
            touched += proc_size(line, "Referenced:").unwrap_or(0);
        }
    }
    touched
}
