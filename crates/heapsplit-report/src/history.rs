//! The heap over the recording: what was measured, and what is modelled on it.

use std::collections::BTreeMap;

use heapsplit_decide::Trough;
use heapsplit_graph::AllocType;
use heapsplit_profile::{Profile, Span};
use serde::{Deserialize, Serialize};

/// A heap is still at its trough while it is within this fraction of the fall's depth.
const WAVERING_DIVISOR: u64 = 16;

/// One heap's live bytes in the mean fall.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeapTotal {
    #[serde(rename = "type")]
    pub heap: AllocType,
    /// 0 if nothing fell.
    pub at_peak: u64,
    /// At the trough, or at the end if nothing fell.
    pub live: u64,
}

/// The run that allocated the most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    /// How many runs the profile holds.
    pub runs: u64,
    pub seconds_per_point: f64,
    pub points: Vec<Point>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    /// The most and the least that was live.
    pub live: u64,
    pub least_live: u64,
    pub falls: u64,
    /// The sampled process's anonymous memory, on its own allocator.
    pub resident: Option<u64>,
    /// The resident bytes with one heap, and with the split.
    pub modelled_resident: Option<[u64; 2]>,
    /// `live`, shared out in the order of the [`HeapTotal`]s.
    pub modelled_heaps: Vec<u64>,
}

/// The not-cold heap is always among them.
pub(crate) fn heap_totals(profile: &Profile, hints: &[AllocType]) -> Vec<HeapTotal> {
    let mut sums = BTreeMap::from([(AllocType::NotCold, (0_u64, 0_u64))]);
    for ((context, live), &hint) in profile.contexts().zip(profile.live_bytes()).zip(hints) {
        let sum = sums.entry(hint).or_default();
        let at_peaks = context.falls().unwrap_or_default().at_peaks;
        *sum = (sum.0.saturating_add(at_peaks), sum.1.saturating_add(live));
    }
    let falls = profile.fall_count().max(1);
    let total = |(heap, (at_peaks, live)): (AllocType, (u64, u64))| HeapTotal {
        heap,
        at_peak: at_peaks / falls,
        live,
    };
    sums.into_iter().map(total).collect()
}

impl History {
    /// `None` if the profile has no timeline.
    pub fn new(
        profile: &Profile,
        hints: &[AllocType],
        heaps: &[HeapTotal],
        trough: Option<Trough>,
    ) -> Option<Self> {
        let timeline = profile.timeline();
        let all_allocated = timeline.spans.last()?.allocated.max(1);
        let (shares, mut highest) = (Shares::new(profile, hints, heaps), 0);
        let point = |span: &Span| {
            highest = span.most.max(highest);
            Point {
                live: span.most,
                least_live: span.least,
                falls: span.falls,
                resident: Some(span.resident).filter(|&it| it > 0),
                modelled_resident: trough.map(|it| resident(it, span.most, highest)),
                modelled_heaps: shares.of(span.most, span.allocated as f64 / all_allocated as f64),
            }
        };
        let mut points: Vec<_> = timeline.spans.iter().map(point).collect();
        if let Some(trough) = trough {
            mark_first_arrivals(&mut points, trough.live_at_peak.saturating_sub(trough.live));
        }
        Some(Self {
            runs: profile.watched_runs(),
            seconds_per_point: timeline.span_millis as f64 / 1000.0,
            points,
        })
    }
}

/// A heap wavers while it rests, so a fall's last step down may come long after the rest of it. This
/// moves each fall back to where the heap first came that low. `depth` is that of the mean fall.
fn mark_first_arrivals(points: &mut [Point], depth: u64) {
    for recorded in 0..points.len() {
        let level = points[recorded]
            .least_live
            .saturating_add(depth / WAVERING_DIVISOR);
        let follows_arrival = |at: usize| {
            let (before, point) = (&points[at - 1], &points[at]);
            point.live <= level && before.least_live <= level && before.falls == 0
        };
        let first = (1..=recorded).rev().find(|&at| !follows_arrival(at));
        let falls = std::mem::take(&mut points[recorded].falls);
        points[first.unwrap_or(0)].falls = falls;
    }
}

/// Spreads the estimate for a trough over time. No free memory is resident at the `highest` point
/// so far, and as much as at a trough once the heap has fallen as far.
fn resident(trough: Trough, live: u64, highest: u64) -> [u64; 2] {
    let depth = trough.live_at_peak.saturating_sub(trough.live).max(1);
    let fallen = ((highest - live) as f64 / depth as f64).min(1.0);
    let beside_heap = trough.resident.before as f64 - trough.live as f64 - trough.pinned as f64;
    [trough.resident.before, trough.resident.after].map(|at_trough| {
        let free = at_trough as f64 - trough.live as f64 - beside_heap;
        (live as f64 + beside_heap + fallen * free) as u64
    })
}

/// Shares live bytes among the heaps. What stays piles up over the part of the run in which it was
/// born. The rest is shared as what goes in a fall is, or as the temporaries are if nothing fell.
struct Shares {
    /// For each context that stays: its heap, its bytes, and the start and the length of its births.
    staying: Vec<(usize, f64, f64, f64)>,
    /// A weight for each heap. Their sum is above 0.
    passing: Vec<f64>,
}

impl Shares {
    fn new(profile: &Profile, hints: &[AllocType], heaps: &[HeapTotal]) -> Self {
        let weight = |it: &HeapTotal| f64::from(it.heap == AllocType::NotCold);
        let (mut staying, mut passing) = (Vec::new(), Vec::from_iter(heaps.iter().map(weight)));
        let has_falls = profile.fall_count() > 0;
        for ((context, live), hint) in profile.contexts().zip(profile.live_bytes()).zip(hints) {
            let heap = heaps.partition_point(|it| it.heap < *hint);
            if live > 0 {
                let births = context.births().unwrap_or(0.0..0.0);
                staying.push((heap, live as f64, births.start, births.end - births.start));
            }
            passing[heap] += match has_falls {
                true => context.falls().unwrap_or_default().fallen() as f64,
                false => {
                    let dying = (1.0 - context.surviving_share().unwrap_or(0.0)).max(0.0);
                    context.bytes() as f64 * dying * context.run_share().unwrap_or(0.0)
                }
            };
        }
        Self { staying, passing }
    }

    /// `clock` is the share of the run's bytes that have been allocated.
    fn of(&self, live: u64, clock: f64) -> Vec<u64> {
        let mut born = vec![0.0; self.passing.len()];
        for &(heap, bytes, start, length) in &self.staying {
            born[heap] += bytes * ((clock - start) / length.max(f64::EPSILON)).clamp(0.0, 1.0);
        }
        let (all_born, all_passing) = (born.iter().sum::<f64>(), self.passing.iter().sum::<f64>());
        let scale = (live as f64 / all_born.max(1.0)).min(1.0);
        let rest = live as f64 - scale * all_born;
        let pairs = born.iter().zip(&self.passing);
        (pairs.map(|(born, passing)| (scale * born + rest * passing / all_passing) as u64))
            .collect()
    }
}
