//! Counting the pages that a process touches, by the kernel's referenced bits.

use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::Duration;
use std::{fs, io, thread};

use crate::process;

const WINDOWS: u32 = 16;
const FEWEST_WINDOWS: usize = 4;
const POLL: Duration = Duration::from_millis(1);

/// A run's use of memory, in bytes. The run is cut into windows of equal CPU time, and the steady
/// phase is their second half.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Memory {
    /// The pages touched in a window of the steady phase: the median.
    pub touched: u64,
    /// The resident size in the steady phase: the median.
    pub resident: u64,
    /// The largest resident size, up to the last window.
    pub peak: u64,
}

pub(super) fn sample(child: &Child, cpu_time: Duration) -> io::Result<Option<Memory>> {
    let folder = PathBuf::from(format!("/proc/{}", child.id()));
    let mut windows = Vec::new();
    let mut window_end = cpu_time / WINDOWS;
    while !process::has_ended(child) {
        let now = process::cpu_time(child);
        if now < window_end {
            thread::sleep(POLL);
            continue;
        }
        match process::paused(child, || end_window(&folder)) {
            Ok(window) => windows.push(window),
            Err(_) if process::has_ended(child) => break,
            Err(error) => return Err(error),
        }
        window_end = now + cpu_time / WINDOWS;
    }
    let steady = &windows[windows.len() / 2..];
    let median = |figure: fn(&Memory) -> u64| {
        let mut values: Vec<_> = steady.iter().map(figure).collect();
        values.sort_unstable();
        values[(values.len() - 1) / 2]
    };
    Ok((windows.len() >= FEWEST_WINDOWS).then(|| Memory {
        touched: median(|it| it.touched),
        resident: median(|it| it.resident),
        peak: windows[windows.len() - 1].peak,
    }))
}

fn end_window(folder: &Path) -> io::Result<Memory> {
    let mappings = fs::read_to_string(folder.join("smaps_rollup"))?;
    let status = fs::read_to_string(folder.join("status"))?;
    fs::write(folder.join("clear_refs"), "1")?;
    Ok(Memory {
        touched: size(&mappings, "Referenced:")?,
        resident: size(&mappings, "Rss:")?,
        peak: size(&status, "VmHWM:")?,
    })
}

fn size(text: &str, label: &str) -> io::Result<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(label));
    let kibibytes = value.and_then(|it| it.split_whitespace().next()?.parse::<u64>().ok());
    (kibibytes.map(|it| it * 1024))
        .ok_or_else(|| io::Error::other(format!("this kernel's /proc does not report {label}")))
}
