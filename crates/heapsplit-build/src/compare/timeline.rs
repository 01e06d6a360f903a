//! A process's resident memory over time, read from outside without disturbing it.

use std::process::Child;
use std::time::{Duration, Instant};
use std::{fs, thread};

use super::sizes::proc_size;

const SHORTEST_STEP: Duration = Duration::from_millis(1);
const LONGEST_STEP: Duration = Duration::from_millis(50);
/// Between those limits, a step is this fraction of the time so far.
const STEPS: u32 = 100;
/// A level is held if the memory stays within a tenth of it, and these bytes, for a tenth of the run.
const LEVEL_SLACK: u64 = 1 << 20;

/// The resident bytes of one run.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    /// The seconds since the start, and the resident bytes then.
    pub samples: Vec<(f64, u64)>,
    /// The kernel's high-water mark, which also counts what came between two samples.
    pub peak: u64,
    /// Whether the process was seen to have children, whose memory is not counted.
    pub has_children: bool,
}

impl Timeline {
    fn seconds(&self) -> f64 {
        self.samples.last().map_or(0.0, |it| it.0)
    }

    /// The last sample.
    pub fn last(&self) -> u64 {
        self.samples.last().map_or(0, |it| it.1)
    }

    /// The mean over the second half of the time.
    pub fn steady(&self) -> u64 {
        let half = self.seconds() / 2.0;
        let area =
            |pair: &[(f64, u64)]| (pair[1].0 - pair[0].0.max(half)).max(0.0) * pair[1].1 as f64;
        match self.samples.len() {
            0 | 1 => self.last(),
            _ => (self.samples.windows(2).map(area).sum::<f64>() / half).round() as u64,
        }
    }

    /// The last level that was held after the peak, or else the peak. Memory that is only on its
    /// way down, as when a program frees everything and exits, has not come back in any useful way.
    pub fn level_after_peak(&self) -> u64 {
        let highest = self.samples.iter().map(|it| it.1).max();
        let peak = self.samples.iter().position(|it| Some(it.1) == highest);
        let after = &self.samples[peak.unwrap_or(0)..];
        let level_ending_at = |end: usize| {
            let since = after[end].0 - self.seconds() / 10.0;
            let start = after[..end].iter().rposition(|it| it.0 <= since)?;
            let sizes = after[start..=end].iter().map(|it| it.1);
            let (least, most) = (sizes.clone().min()?, sizes.max()?);
            (most - least <= least / 10 + LEVEL_SLACK).then_some(most)
        };
        (0..after.len())
            .rev()
            .find_map(level_ending_at)
            .unwrap_or(self.peak)
    }
}

/// Builds the timeline of a child that has just started.
pub(super) struct Sampler {
    process: u32,
    start: Instant,
    pub timeline: Timeline,
}

impl Sampler {
    pub fn new(child: &Child) -> Self {
        Self {
            process: child.id(),
            start: Instant::now(),
            timeline: Timeline::default(),
        }
    }

    /// Waits a moment, and takes a sample. A process that has ended gives none.
    pub fn step(&mut self) {
        thread::sleep((self.start.elapsed() / STEPS).clamp(SHORTEST_STEP, LONGEST_STEP));
        let read =
            |name: &str| fs::read(format!("/proc/{}/{name}", self.process)).unwrap_or_default();
        let status = read("status");
        let status = String::from_utf8_lossy(&status);
        let size = |label| status.lines().find_map(|it| proc_size(it, label));
        let timeline = &mut self.timeline;
        if let (Some(resident), Some(peak)) = (size("VmRSS:"), size("VmHWM:")) {
            let seconds = self.start.elapsed().as_micros() as f64 / 1e6;
            timeline.samples.push((seconds, resident));
            timeline.peak = timeline.peak.max(peak);
            timeline.has_children |= !read(&format!("task/{}/children", self.process)).is_empty();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Timeline;

    /// One sample a second, in runs of (MiB, seconds).
    fn timeline(runs: impl IntoIterator<Item = (u64, usize)>) -> Timeline {
        let sizes = (runs.into_iter()).flat_map(|(size, length)| vec![size << 20; length]);
        let samples: Vec<_> = (0..).map(f64::from).zip(sizes).collect();
        Timeline {
            peak: samples.iter().map(|it| it.1).max().unwrap_or(0),
            samples,
            has_children: false,
        }
    }

    #[test]
    fn the_level_after_the_peak_is_the_last_one_held() {
        let level = |runs: &[(u64, usize)]| timeline(runs.to_vec()).level_after_peak() >> 20;
        assert_eq!(level(&[(5, 20), (100, 10), (20, 70)]), 20);
        assert_eq!(level(&[(100, 20), (20, 30), (100, 20), (60, 30)]), 60);
        assert_eq!(level(&[(100, 10), (20, 88), (0, 2)]), 20);
        assert_eq!(level(&[(5, 95), (100, 5)]), 100);
        assert_eq!(level(&[]), 0);
    }

    #[test]
    fn a_teardown_is_not_memory_coming_back() {
        let teardown = (0..25).map(|step| (100 - 4 * step, 1));
        let run = timeline([(100, 75)].into_iter().chain(teardown));
        assert_eq!(run.level_after_peak() >> 20, 100);
    }

    #[test]
    fn the_steady_size_is_the_mean_of_the_second_half() {
        assert_eq!(timeline([(100, 51), (10, 25), (30, 25)]).steady(), 20 << 20);
    }
}
