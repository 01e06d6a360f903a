//! Counting the pages that a process touches, by the kernel's referenced bits.

use std::process::Child;
use std::time::Duration;
use std::{fs, io, thread};

use crate::process;

pub(super) const WINDOWS_BY_ALLOCATIONS: u64 = 64;
/// Fewer, because polling cannot time a short window.
const WINDOWS_BY_TIME: u32 = 16;
const FEWEST_WINDOWS: usize = 4;
const POLL: Duration = Duration::from_millis(1);

/// A run's use of memory, in bytes. The run is cut into windows, and the steady phase is their
/// second half.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// The pages touched in a window of the steady phase: the mean.
    pub touched: u64,
    /// The resident size in the steady phase: the mean.
    pub resident: u64,
    /// The largest resident size, up to the last window.
    pub peak: u64,
}

/// The windows of one run.
#[derive(Default)]
pub(super) struct Windows {
    memory: Vec<Memory>,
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

    /// Reads a paused child's memory, and lets it go on.
    fn end_one(&mut self, child: &Child) -> io::Result<()> {
        let memory = read_and_clear(child.id());
        self.ends.push(process::cpu_time(child));
        process::resume(child);
        self.memory.push(memory?);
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

    /// `None` if the run ended too soon to tell.
    pub fn steady(&self) -> Option<Memory> {
        let last = self.memory.get(FEWEST_WINDOWS - 1..)?.last()?;
        let steady = &self.memory[self.memory.len() / 2..];
        // A garbage collector makes windows of two kinds, between which a median would jump.
        let mean = |figure: fn(&Memory) -> u64| {
            steady.iter().map(figure).sum::<u64>() / steady.len() as u64
        };
        Some(Memory {
            touched: mean(|it| it.touched),
            resident: mean(|it| it.resident),
            peak: last.peak,
        })
    }
}

fn read_and_clear(process: u32) -> io::Result<Memory> {
    let mappings = fs::read(format!("/proc/{process}/smaps"))?;
    let status = fs::read(format!("/proc/{process}/status"))?;
    fs::write(format!("/proc/{process}/clear_refs"), "1")?;
    let [mappings, status] = [&mappings, &status].map(|it| String::from_utf8_lossy(it));
    let peak = status.lines().find_map(|it| size(it, "VmHWM:"));
    Ok(Memory {
        touched: own_touched(&mappings),
        resident: mappings.lines().filter_map(|it| size(it, "Rss:")).sum(),
        peak: peak.ok_or_else(|| {
            io::Error::other("/proc does not show its memory, as when its main thread has ended")
        })?,
    })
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
            touched += size(line, "Referenced:").unwrap_or(0);
        }
    }
    touched
}

/// Reads `LABEL 123 kB`.
fn size(line: &str, label: &str) -> Option<u64> {
    let kibibytes = line.strip_prefix(label)?.split_whitespace().next()?;
    Some(1024 * kibibytes.parse::<u64>().ok()?)
}
