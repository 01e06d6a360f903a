//! The sampled blocks that are alive, and what they say about the falls.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::sync::atomic::Ordering::Relaxed;

use heapsplit_codec::Tracker;

use crate::base::falls::Census;
use crate::clock::Clock;
use crate::pins::{self, Block};
use crate::{Map, filter, thread};

/// The samples wander by chance, and a drop must be this many of their standard deviations.
const LEAST_DEVIATIONS: f64 = 8.0;
/// A teardown takes no more than this fraction of the run's work, or this many milliseconds.
const TEARDOWN_DIVISOR: u64 = 4;
const LONGEST_TEARDOWN: u64 = 5000;

#[derive(Clone, Copy)]
pub struct Sample {
    pub context: u32,
    pub size: u64,
    /// The bytes that it stands for.
    pub weight: u64,
    /// On the clock of bytes, and in milliseconds.
    pub birth: u64,
    pub birth_millis: u32,
    /// The work at its birth, if it should be watched and cannot be.
    pub hidden_since: Option<u32>,
}

/// One context's bytes in a fall, or their sums over several.
#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub at_peak: u64,
    pub at_trough: u64,
    pub gone: u64,
    pub pinned: u64,
    pub pinned_by_stragglers: u64,
    pub samples_at_trough: u64,
}

/// A moment on the clock of bytes, and the older samples that have been freed since.
#[derive(Default)]
struct Mark {
    moment: u64,
    freed: Vec<Sample>,
}

#[derive(Default)]
pub struct Samples {
    pub clock: Clock,
    pub alive: Map<usize, Sample>,
    /// The bytes that they stand for, and the part of those in blocks that share pages.
    pub live: u64,
    pub live_on_pages: i64,
    peak: Mark,
    trough: Mark,
    pub reading: BTreeMap<u32, Figures>,
    pub readings: u64,
    pub sums: BTreeMap<u32, Figures>,
    pub falls: u64,
    pub timeline: Tracker,
}

impl Samples {
    /// The block is not among them.
    pub fn insert(&mut self, block: usize, sample: Sample) {
        filter::count(block, 1);
        self.alive.insert(block, sample);
        self.count(&sample, 1);
    }

    pub fn remove(&mut self, block: usize) -> Option<Sample> {
        let sample = self.alive.remove(&block)?;
        filter::count(block, -1);
        self.count(&sample, -1);
        for mark in [&mut self.peak, &mut self.trough] {
            if sample.birth <= mark.moment {
                mark.freed.push(sample);
            }
        }
        Some(sample)
    }

    pub fn extend_timeline(&mut self) {
        (self.timeline).observe(self.clock.millis, self.live, self.clock.bytes);
    }

    fn count(&mut self, sample: &Sample, sign: i64) {
        let change = sign * sample.weight as i64;
        self.live = self.live.saturating_add_signed(change);
        self.live_on_pages += change * i64::from(pins::shares_a_page(sample.size));
    }

    fn alive_at<'a>(&'a self, mark: &'a Mark) -> impl Iterator<Item = &'a Sample> {
        let still = self.alive.values().filter(|it| it.birth <= mark.moment);
        still.chain(&mark.freed)
    }

    fn blocks_on_pages(&self, ignores_newer: bool) -> Vec<Block> {
        let counts = |it: &&Sample| !ignores_newer || it.birth <= self.trough.moment;
        let survivors = self.alive.values().filter(counts).map(|it| (it, true));
        let all = survivors.chain(self.peak.freed.iter().map(|it| (it, false)));
        let block = |(sample, survives): (&Sample, bool)| Block {
            class: pins::class_of(sample.size),
            birth: sample.birth,
            weight: sample.weight,
            context: sample.context,
            survives,
        };
        let mut blocks: Vec<_> =
            (all.filter(|it| pins::shares_a_page(it.0.size)).map(block)).collect();
        blocks.sort_unstable();
        blocks
    }
}

impl Figures {
    pub fn add(&mut self, other: &Self) {
        self.at_peak += other.at_peak;
        self.at_trough += other.at_trough;
        self.gone += other.gone;
        self.pinned += other.pinned;
        self.pinned_by_stragglers += other.pinned_by_stragglers;
        self.samples_at_trough += other.samples_at_trough;
    }
}

impl Census for Samples {
    const SLACK: i64 = thread::LEAST_INTERVAL as i64;

    fn mark_peak(&mut self) {
        (self.peak.moment, self.trough.moment) = (self.clock.bytes, 0);
        self.peak.freed.clear();
        self.trough.freed.clear();
    }

    fn mark_trough(&mut self) {
        self.trough.moment = self.clock.bytes;
        self.trough.freed.clear();
    }

    fn read(&mut self, ignores_newer: bool) {
        let mut reading: BTreeMap<_, Figures> = BTreeMap::new();
        for sample in self.alive_at(&self.peak) {
            reading.entry(sample.context).or_default().at_peak += sample.weight;
        }
        for sample in self.alive_at(&self.trough) {
            let figures = reading.entry(sample.context).or_default();
            figures.at_trough += sample.weight;
            figures.samples_at_trough += 1;
        }
        for figures in reading
            .values_mut()
            .filter(|it| 2 * it.at_trough < it.at_peak)
        {
            figures.gone = figures.at_peak - figures.at_trough;
        }
        let mut blocks = self.blocks_on_pages(ignores_newer);
        pins::estimate(&blocks, |context, bytes| {
            reading.entry(context).or_default().pinned += bytes;
        });
        blocks.retain(|block| reading.get(&block.context).is_some_and(|it| it.gone > 0));
        pins::estimate(&blocks, |context, bytes| {
            reading.entry(context).or_default().pinned_by_stragglers += bytes;
        });
        (self.reading, self.readings) = (reading, self.readings + 1);
    }

    fn add_reading(&mut self, age: u32) {
        self.timeline.add_fall(age.into());
        for (context, figures) in core::mem::take(&mut self.reading) {
            self.sums.entry(context).or_default().add(&figures);
        }
        self.falls += 1;
    }

    fn forget_falls(&mut self) {
        self.sums.clear();
        self.falls = 0;
        self.timeline.forget_falls();
    }

    fn least_drop(&self, peak: i64) -> i64 {
        let variance = peak as f64 * thread::INTERVAL.load(Relaxed) as f64;
        (LEAST_DEVIATIONS * libm::sqrt(variance)) as i64
    }

    fn millis(&self) -> u32 {
        self.clock.millis as u32
    }

    fn running_millis(&self) -> u32 {
        self.clock.work as u32
    }

    fn work(&self) -> u64 {
        self.clock.work
    }

    fn outlasts_a_teardown(&self, work: u64) -> bool {
        self.clock.work - work > (self.clock.work / TEARDOWN_DIVISOR).min(LONGEST_TEARDOWN)
    }
}
