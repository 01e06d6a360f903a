//! Estimates whether a fusion makes a program slower.
//!
//! Time is work plus cache misses, in cycles of a typical processor. Take a nest that sums the
//! columns of a matrix row by row, and a producer that only fits if the column loop is outermost.
//! As written, each cache line is fetched once and serves 16 iterations. Interchanged, one column
//! has a larger footprint than the cache, so each line is gone before the next column wants it,
//! and every iteration misses.

mod stream;

use smallvec::SmallVec;

use super::nest::Nest;
use super::slice::Slice;
use crate::analysis::access::{Access, Hindrances};
use stream::Stream;

/// A host with more accesses than this is judged by those that it shares with the guest, which
/// keeps long chains linear.
const MAX_ACCESSES: usize = 24;
const CYCLES_PER_OPERATION: f64 = 0.5;
/// How many operations run for free while an iteration of a reduction waits for the last one.
const HIDDEN_BY_LATENCY: f64 = 8.0;
/// The speed-up from vectorising a loop. It is not known whether the compiler will, so a fusion
/// has to pass either way.
const VECTOR_GAINS: [f64; 2] = [1.0, 4.0];

struct Cache {
    bytes: f64,
    /// The cycles lost for each line that it lacks, if the lines follow each other and if not.
    sequential_miss: f64,
    scattered_miss: f64,
}

const CACHES: [Cache; 2] = [
    Cache {
        bytes: 32768.0,
        sequential_miss: 2.0,
        scattered_miss: 4.0,
    },
    Cache {
        bytes: 1048576.0,
        sequential_miss: 10.0,
        scattered_miss: 24.0,
    },
];

/// A fusion to be judged.
pub(super) struct Change<'a> {
    pub guest: &'a Nest,
    /// The host as it is, and with its loops in the order that the fusion needs.
    pub host: &'a Nest,
    pub new_host: &'a Nest,
    pub slice: &'a Slice,
    /// The operations that all the slices run.
    pub sliced_work: f64,
    /// Whether the guest also stays where it is.
    pub keeps_guest: bool,
    /// Whether what the guest writes is read by the host alone, and so shrinks to a window.
    pub confines_writes: bool,
}

/// The time after the change, as a multiple of the time before.
pub(super) fn slowdown(change: &Change) -> f64 {
    let Change { guest, slice, .. } = *change;
    let old_guest = Part::new(guest, guest, guest.cost, Stream::of);
    let old_host = Part::new(change.host, guest, change.host.cost, Stream::of);
    let mut new_guest = Part::new(guest, guest, change.sliced_work, |access| {
        Stream::sliced(access, slice)
    });
    let mut new_host = Part::new(change.new_host, guest, change.host.cost, Stream::of);
    if change.confines_writes {
        new_guest.confine(guest, slice.depth());
        new_host.confine(guest, slice.depth());
    }
    let fused = [&new_guest, &new_host];
    let (mut stalls_before, mut stalls_after) = (0.0, 0.0);
    for cache in &CACHES {
        if footprint(&fused, 0) > cache.bytes {
            let of_guest = stalls(&[&old_guest], 0, cache);
            stalls_before += of_guest + stalls(&[&old_host], 0, cache);
            stalls_after += stalls(&fused, slice.depth(), cache);
            stalls_after += if change.keeps_guest { of_guest } else { 0.0 };
        }
    }
    let ratio = |gain: f64| {
        let of_guest = old_guest.shape.cycles(old_guest.work, gain);
        let before = of_guest + old_host.shape.cycles(old_host.work, gain);
        let after = work_when_fused(&new_guest, &new_host, slice.depth(), gain)
            + if change.keeps_guest { of_guest } else { 0.0 };
        (after + stalls_after) / (before + stalls_before).max(1.0)
    };
    VECTOR_GAINS.into_iter().map(ratio).fold(0.0, f64::max)
}

fn work_when_fused(guest: &Part, host: &Part, depth: usize, gain: f64) -> f64 {
    let (own, theirs) = (guest.shape, host.shape);
    if own.depth <= depth && theirs.depth <= depth {
        let shared = Innermost {
            is_reduction: own.is_reduction || theirs.is_reduction,
            is_scalar: own.is_scalar || theirs.is_scalar,
            ..theirs
        };
        return shared.cycles(guest.work + host.work, gain);
    }
    // A part without a loop of its own stands beside the other's loop, and is not vectorised.
    let alone = |part: &Part| match part.shape.depth > depth {
        true => part.shape.cycles(part.work, gain),
        false => part.work * CYCLES_PER_OPERATION,
    };
    alone(guest) + alone(host)
}

/// What decides the speed of a nest's innermost loops.
#[derive(Clone, Copy)]
struct Innermost {
    depth: usize,
    iterations: f64,
    /// Whether each iteration updates what the last one wrote.
    is_reduction: bool,
    /// Whether a call, or an access that skips cells, keeps it from being vectorised.
    is_scalar: bool,
}

impl Innermost {
    fn of(streams: &[Stream], hindrances: Hindrances) -> Self {
        let busiest = streams.iter().map(|stream| stream.repeats(usize::MAX));
        let mut shape = Self {
            depth: 0,
            iterations: busiest.fold(0.0, f64::max),
            is_reduction: hindrances.has_iter_args,
            is_scalar: hindrances.has_calls,
        };
        for stream in streams {
            shape.depth = shape.depth.max(stream.sweeps.len());
            let last = stream.innermost();
            if let Some(last) = last.filter(|_| stream.repeats(usize::MAX) == shape.iterations) {
                shape.is_reduction |= stream.is_write && last.stride == 0.0;
                shape.is_reduction |= streams.iter().any(|read| stream.feeds_back(read));
                shape.is_scalar |= last.stride > stream.cell || stream.is_uneven;
            }
        }
        shape
    }

    fn cycles(self, work: f64, gain: f64) -> f64 {
        CYCLES_PER_OPERATION
            * match (self.is_reduction, self.is_scalar) {
                (true, _) => work.max(self.iterations * HIDDEN_BY_LATENCY),
                (false, true) => work,
                (false, false) => work / gain,
            }
    }
}

/// A nest, or one of the two halves of a fused nest.
struct Part {
    streams: Vec<Stream>,
    shape: Innermost,
    work: f64,
}

impl Part {
    fn new(nest: &Nest, guest: &Nest, work: f64, stream: impl Fn(&Access) -> Stream) -> Self {
        let is_large = nest.accesses().nth(MAX_ACCESSES).is_some();
        let mut streams: Vec<Stream> = Vec::new();
        let mut add = |access: &Access| {
            let stream = stream(access);
            if !nest.confined.contains(&access.class) && !streams.contains(&stream) {
                streams.push(stream);
            }
        };
        if is_large {
            let shared = guest.uses.keys().take(MAX_ACCESSES);
            let of_class = |&(class, _): &(_, bool)| {
                let both = [false, true].map(|is_write| nest.accesses_of(class, is_write));
                both.into_iter().flatten()
            };
            shared.flat_map(of_class).take(MAX_ACCESSES).for_each(add);
        } else {
            nest.accesses().for_each(&mut add);
        }
        let mut shape = Innermost::of(&streams, nest.hindrances);
        if streams.is_empty() {
            shape.depth = nest.depth;
        }
        Self {
            streams,
            shape,
            work,
        }
    }

    /// Makes the guest's temporaries stand still in the shared loops, as their windows will.
    fn confine(&mut self, guest: &Nest, depth: usize) {
        for stream in &mut self.streams {
            if guest.uses.contains_key(&(stream.class, true)) {
                let shared = stream.sweeps.iter_mut().take(depth);
                shared.for_each(|sweep| sweep.stride = 0.0);
            }
        }
    }
}

/// Sums a measure over streams, counting only the largest of those that touch the same cells.
fn sum_once<'a>(measured: impl Iterator<Item = (&'a Stream, usize, f64)>) -> f64 {
    let mut groups: SmallVec<[(&Stream, usize, f64); 8]> = SmallVec::new();
    for (stream, level, amount) in measured {
        let is_same = |(other, at, _): &&mut (&Stream, usize, f64)| {
            *at == level && stream.keeps_pace_with(other, level)
        };
        match groups.iter_mut().find(is_same) {
            Some((_, _, largest)) => *largest = largest.max(amount),
            None => groups.push((stream, level, amount)),
        }
    }
    groups.iter().map(|(_, _, amount)| amount).sum()
}

/// The bytes of cache that one run of the loops from `level` inwards takes.
fn footprint(parts: &[&Part], level: usize) -> f64 {
    let streams = parts.iter().flat_map(|part| &part.streams);
    sum_once(streams.map(|stream| (stream, level, stream.reach(level).footprint)))
}

/// The cycles lost to misses in one cache, by parts that share `shared` loops.
///
/// A loop finds its last iteration's lines again if one iteration fits in the cache. Each line
/// that the outermost such loop reaches is therefore fetched once for each run of that loop.
fn stalls(parts: &[&Part], shared: usize, cache: &Cache) -> f64 {
    let measured = parts.iter().flat_map(|&part| {
        let fits = |level: usize| {
            let together = if level < shared { parts } else { &[part][..] };
            footprint(together, level + 1) <= cache.bytes
        };
        let depth = part.shape.depth;
        let level = (0..depth).find(|&level| fits(level)).unwrap_or(depth);
        part.streams.iter().map(move |stream| {
            let reach = stream.reach(level);
            let penalty = match reach.is_sequential {
                true => cache.sequential_miss,
                // A line is fetched before it is written, and must later be written back.
                false if stream.is_write => 2.0 * cache.scattered_miss,
                false => cache.scattered_miss,
            };
            // What never moves in the outer loops stays in the cache, as the most recently used.
            let outer = stream.sweeps.iter().take(level);
            let is_resident = outer.clone().all(|sweep| sweep.stride == 0.0)
                && reach.footprint <= cache.bytes / 8.0;
            let runs = if is_resident {
                1.0
            } else {
                stream.repeats(level)
            };
            (stream, level + 1, reach.lines * runs * penalty)
        })
    });
    sum_once(measured)
}
