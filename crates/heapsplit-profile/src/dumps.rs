//! Dumps of a heap at one moment, as jemalloc and pprof have them, and the fall between two.

use std::collections::BTreeMap;

use crate::measures::Field;
use crate::{FallSums, Measures, Profile, ProfileBuilder};

/// As for the recorder, a fall takes the heap down by this fraction.
const FALL_DIVISOR: u64 = 5;
/// What the allocator gives back at a time, and the largest block that shares it with others.
const PAGE: f64 = 65_536.0;
const LARGEST_ON_PAGE: u64 = 80 << 10;

impl Measures {
    /// Blocks that were alive when a dump was taken.
    pub(crate) fn dumped(count: u64, bytes: u64, samples: u64) -> Self {
        let mut measures = Self::new(count, bytes).surviving_bytes(bytes);
        measures[Field::Samples] = samples;
        measures
    }
}

impl ProfileBuilder {
    pub(crate) fn finish_dump(self) -> Profile {
        Profile {
            is_dump: true,
            ..self.finish()
        }
    }
}

impl Profile {
    /// Whether it was read from a dump, which has only what was alive at one moment.
    pub fn is_dump(&self) -> bool {
        self.is_dump
    }

    /// Makes one profile of a process's dumps, in the order that they were taken. The largest is the
    /// peak, and the smallest after it the trough. If that is no fall, the peak stands alone.
    pub fn from_dumps(mut dumps: Vec<Profile>) -> Profile {
        let sizes: Vec<_> = dumps.iter().map(Profile::total_bytes).collect();
        let peak = (0..sizes.len())
            .rev()
            .max_by_key(|&it| sizes[it])
            .unwrap_or(0);
        let trough = (peak..sizes.len()).min_by_key(|&it| sizes[it]);
        match trough.filter(|&it| sizes[peak] - sizes[it] > sizes[peak] / FALL_DIVISOR) {
            Some(trough) => {
                let trough = dumps.swap_remove(trough);
                fall(dumps.swap_remove(peak), trough)
            }
            None => dumps.into_iter().nth(peak).unwrap_or_default(),
        }
    }
}

/// Merging keeps the first profile's contexts in their places, so the trough's share is what it adds.
fn fall(mut both: Profile, trough: Profile) -> Profile {
    let at_peak: Vec<_> = both.contexts().map(|it| it.measures()).collect();
    both.merge(trough);
    let mut contexts = Vec::new();
    for (index, context) in both.contexts().enumerate() {
        let (sum, peak) = (
            context.measures(),
            at_peak.get(index).cloned().unwrap_or_default(),
        );
        let after = |field: Field| sum[field] - peak[field];
        let larger = |field: Field| peak[field].max(after(field));
        let mut sums = FallSums {
            at_peaks: peak[Field::Bytes],
            at_troughs: after(Field::Bytes),
            ..FallSums::default()
        };
        sums.gone = sums.fallen() * u64::from(sums.mostly_goes());
        let mut measures = Measures::new(larger(Field::Count), larger(Field::Bytes))
            .surviving_bytes(sums.at_troughs);
        measures[Field::Samples] = larger(Field::Samples);
        measures[Field::SamplesAtTroughs] = after(Field::Samples);
        let size = (sum[Field::Bytes] / sum[Field::Count].max(1)).max(8);
        contexts.push((size, sums, measures));
    }
    let figures = || contexts.iter().map(|it| (it.0, it.1));
    let pinned = pins(&figures().collect::<Vec<_>>(), |_| true);
    let by_stragglers = pins(&figures().collect::<Vec<_>>(), FallSums::mostly_goes);

    both.columns.iter_mut().for_each(Vec::clear);
    let mut builder = ProfileBuilder::extending(both);
    for (index, (_, mut sums, measures)) in contexts.into_iter().enumerate() {
        (sums.pinned, sums.pinned_by_stragglers) = (pinned[index], by_stragglers[index]);
        builder.add_to(index as u32, &measures.falls(sums));
    }
    builder.add_to(0, &Measures::default().watched_run(1));
    builder.finish()
}

/// For each context, what it pins if those that `count` share a heap. A dump does not say when blocks
/// were born, so those of like size are taken to be evenly mixed. That is the most that they can pin.
fn pins(contexts: &[(u64, FallSums)], counts: impl Fn(&FallSums) -> bool) -> Vec<u64> {
    let class = |&(size, sums): &(u64, FallSums)| {
        (size <= LARGEST_ON_PAGE && counts(&sums)).then(|| size.ilog2())
    };
    let mut classes: BTreeMap<_, [f64; 2]> = BTreeMap::new();
    for context in contexts {
        let [fallen, left] = classes.entry(class(context)).or_default();
        *fallen += context.1.fallen() as f64;
        *left += context.1.at_troughs as f64;
    }
    let pinned = |context: &(u64, FallSums)| {
        let [fallen, left] = classes[&class(context)];
        let on_a_page = PAGE / (1.5 * f64::from(class(context)?).exp2());
        let has_survivor = 1.0 - (fallen / (fallen + left)).powf(on_a_page);
        Some((fallen * has_survivor * context.1.at_troughs as f64 / left) as u64)
    };
    contexts.iter().map(|it| pinned(it).unwrap_or(0)).collect()
}
