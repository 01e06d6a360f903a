//! The one type that every format is read into.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use heapsplit_codec::Timeline;

use crate::measures::{DENSITY_SCALE, FIELD_COUNT, Field, RUN_SHARE_SCALE};
use crate::names::TAG_SEPARATOR;
use crate::{Binary, Frame, Measures, demangle, guid};

/// The calling contexts of a program's allocations, with what was measured for each.
///
/// No two contexts have the same stack. Stacks that differ only in inline flags are distinct.
#[derive(Clone, Debug)]
pub struct Profile {
    pub(crate) frames: Vec<Frame>,
    /// Every context's stack, end to end.
    pub(crate) stacks: Vec<u32>,
    pub(crate) stack_ends: Vec<usize>,
    /// A column for each field, indexed by context. Zeros at the end are left out.
    pub(crate) columns: [Vec<u64>; FIELD_COUNT],
    /// Each name may be followed by [`TAG_SEPARATOR`] and a tag.
    pub(crate) names: BTreeMap<u64, String>,
    pub(crate) files: Vec<String>,
    /// For a frame's index, an index into `files` and a line.
    pub(crate) locations: BTreeMap<u32, (u32, u32)>,
    /// Whether some times were converted from instruction counts.
    pub(crate) nominal_time: bool,
    pub(crate) is_dump: bool,
    pub(crate) timeline: Timeline,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            frames: Vec::new(),
            stacks: Vec::new(),
            stack_ends: Vec::new(),
            columns: [const { Vec::new() }; FIELD_COUNT],
            names: BTreeMap::new(),
            files: Vec::new(),
            locations: BTreeMap::new(),
            nominal_time: false,
            is_dump: false,
            timeline: Timeline::default(),
        }
    }
}

impl Profile {
    /// The distinct frames, which stacks refer to by index.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The contexts, in an order that depends only on the input.
    pub fn contexts(&self) -> impl ExactSizeIterator<Item = Context<'_>> + Clone {
        (0..self.stack_ends.len()).map(|index| Context {
            profile: self,
            index,
        })
    }

    /// The context at `index` in the order of [`contexts`](Self::contexts).
    pub fn context(&self, index: usize) -> Option<Context<'_>> {
        (index < self.stack_ends.len()).then_some(Context {
            profile: self,
            index,
        })
    }

    /// The function's name, if known: mangled, unless the profile had it demangled.
    pub fn function_name(&self, guid: u64) -> Option<&str> {
        self.names.get(&guid)?.split(TAG_SEPARATOR).next()
    }

    /// What [`tag_function`](crate::ProfileBuilder::tag_function) said of the function.
    pub fn function_tag(&self, guid: u64) -> Option<&str> {
        Some(self.names.get(&guid)?.split_once(TAG_SEPARATOR)?.1)
    }

    /// The source file and line of the frame at `index`, if known.
    pub fn frame_location(&self, index: u32) -> Option<(&str, u32)> {
        let &(file, line) = self.locations.get(&index)?;
        Some((&self.files[file as usize], line))
    }

    /// The function of the frame at `index`, as people read it.
    pub fn readable_name(&self, index: u32) -> String {
        match self
            .frames
            .get(index as usize)
            .filter(|&&it| it != Frame::OUTSIDE)
        {
            Some(frame) => (self.function_name(frame.function))
                .map_or_else(|| format!("{:#x}", frame.function), demangle),
            None => "(outside the binary)".to_owned(),
        }
    }

    /// How many sampled blocks its figures are estimated from. It is 0 if every block was counted.
    pub fn samples(&self) -> u64 {
        self.total(Field::Samples)
    }

    /// For each context, its bytes at the mean trough. With no falls, those at the end of a run.
    pub fn live_bytes(&self) -> impl Iterator<Item = u64> {
        let (falls, runs) = (self.fall_count(), self.watched_runs().max(1));
        self.contexts().map(move |it| match falls {
            0 => it.sum(Field::Surviving) / runs,
            _ => it.sum(Field::AtTroughs) / falls,
        })
    }

    /// The heap's size over the run that allocated the most.
    #[doc(hidden)]
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The bytes allocated by all contexts.
    pub fn total_bytes(&self) -> u64 {
        self.contexts()
            .map(|context| context.bytes())
            .fold(0, u64::saturating_add)
    }

    /// Names the functions that the profile knows only by GUID, from the binary's symbols and
    /// debug info.
    pub fn add_names(&mut self, binary: &Binary) {
        let functions: rustc_hash::FxHashSet<u64> =
            self.frames.iter().map(|frame| frame.function).collect();
        binary.for_each_name(|name| {
            let function = guid(name.as_bytes());
            if functions.contains(&function) {
                self.names
                    .entry(function)
                    .or_insert_with(|| name.to_owned());
            }
        });
    }

    pub(crate) fn stack(&self, context: usize) -> &[u32] {
        let start = context
            .checked_sub(1)
            .map_or(0, |previous| self.stack_ends[previous]);
        &self.stacks[start..self.stack_ends[context]]
    }
}

/// One calling context of an allocation. A measure is `None` where no run recorded it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    profile: &'a Profile,
    index: usize,
}

impl<'a> Context<'a> {
    /// Indexes into [`Profile::frames`], starting with the allocation call. Never empty.
    pub fn stack(&self) -> &'a [u32] {
        self.profile.stack(self.index)
    }

    /// The part of the run, within 0 to 1, in which the blocks were allocated. It is the even
    /// spread with the mean and variance of the real one, on the clock of bytes allocated.
    pub fn births(&self) -> Option<Range<f64>> {
        let sums = self.measures();
        let scale = RUN_SHARE_SCALE * sums[Field::BirthBlocks] as f64;
        let [mean, square] = [Field::Birth, Field::BirthSquared].map(|it| sums[it] as f64 / scale);
        let reach = (3.0 * (square - mean * mean).max(0.0)).sqrt();
        (scale > 0.0).then(|| (mean - reach).clamp(0.0, 1.0)..(mean + reach).clamp(0.0, 1.0))
    }

    /// The bytes allocated.
    pub fn bytes(&self) -> u64 {
        self.sum(Field::Bytes)
    }

    /// The blocks allocated.
    pub fn count(&self) -> u64 {
        self.sum(Field::Count)
    }

    /// How many of its sampled blocks were alive at the troughs, if it was sampled.
    pub fn samples_at_troughs(&self) -> Option<u64> {
        (self.sum(Field::Samples) > 0).then(|| self.sum(Field::SamplesAtTroughs))
    }

    /// Whether the stack is known to be cut at the profiler's depth limit. Indexed and YAML
    /// profiles do not tell.
    pub fn is_truncated(&self) -> bool {
        self.sum(Field::TruncatedBytes) > 0
    }

    /// Whether its stack passes through a shared library that heapsplit built to record.
    pub fn passes_library(&self) -> bool {
        self.sum(Field::LibraryBytes) > 0
    }

    /// A block's mean lifetime.
    pub fn lifetime(&self) -> Option<Duration> {
        let micros = self
            .sum(Field::Lifetime)
            .checked_div(self.sum(Field::LifetimeBlocks));
        micros.map(Duration::from_micros)
    }

    /// A block's mean accesses per byte per second.
    pub fn density(&self) -> Option<f64> {
        Some(self.ratio(Field::Density, Field::DensityBlocks)? / DENSITY_SCALE)
    }

    /// The loads and stores counted.
    pub fn accesses(&self) -> Option<u64> {
        (self.sum(Field::AccessesBytes) > 0).then(|| self.sum(Field::Accesses))
    }

    /// A block's mean lifetime as a share of the run, from 0 to 1.
    pub fn run_share(&self) -> Option<f64> {
        Some(self.ratio(Field::RunShare, Field::RunShareBlocks)? / RUN_SHARE_SCALE)
    }

    /// The mean number of bytes that the program allocated while a block lived.
    pub fn lifetime_in_bytes(&self) -> Option<f64> {
        self.ratio(Field::LifetimeInBytes, Field::LifetimeInBytesBlocks)
    }

    /// The share of the bytes that lived to the end of the run, from 0 to 1.
    pub fn surviving_share(&self) -> Option<f64> {
        self.ratio(Field::Surviving, Field::SurvivingBytes)
    }

    /// The share of the run's windows in which the blocks were touched, from 0 to 1.
    pub fn touched_share(&self) -> Option<f64> {
        self.ratio(Field::WindowsTouched, Field::Windows)
    }

    pub(crate) fn measures(&self) -> Measures {
        Measures(std::array::from_fn(|column| self.cell(column)))
    }

    fn cell(&self, column: usize) -> u64 {
        self.profile.columns[column]
            .get(self.index)
            .copied()
            .unwrap_or(0)
    }

    pub(crate) fn sum(&self, field: Field) -> u64 {
        self.cell(field as usize)
    }

    fn ratio(&self, part: Field, whole: Field) -> Option<f64> {
        let whole = self.sum(whole);
        (whole > 0).then(|| self.sum(part) as f64 / whole as f64)
    }
}

impl fmt::Debug for Context<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("stack", &self.stack())
            .field("count", &self.count())
            .field("bytes", &self.bytes())
            .finish_non_exhaustive()
    }
}
