//! What a profile stores for each context.

/// One sum kept for each context. Stored profiles use these numbers, so only append.
///
/// A measure that some formats lack is followed by the blocks or bytes that it covers. Any two
/// profiles then merge by addition, and each mean is taken over the runs that measured it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the docs on the format list them")]
pub enum Field {
    Count,
    Bytes,
    /// Bytes whose stack was cut at the profiler's depth limit.
    TruncatedBytes,
    /// Microseconds, summed over blocks.
    Lifetime,
    LifetimeBlocks,
    /// Hundredths of an access per byte per second, summed over blocks.
    Density,
    DensityBlocks,
    Accesses,
    AccessesBytes,
    /// Millionths of the run, summed over blocks.
    RunShare,
    RunShareBlocks,
    /// Bytes that the program allocated while a block lived, summed over blocks.
    LifetimeInBytes,
    LifetimeInBytesBlocks,
    Surviving,
    SurvivingBytes,
    WindowsTouched,
    Windows,
    /// When a block was allocated, in millionths of the run, summed over blocks.
    Birth,
    /// The same for the square of that share.
    BirthSquared,
    BirthBlocks,
    /// The bytes from runs that were watched for falls.
    WatchedBytes,
    /// How many such runs there were, and how many falls they had. A run adds these two to any one
    /// of its contexts, so only their sums over the profile mean something.
    WatchedRuns,
    Falls,
    // The parts of `FallSums`.
    AtPeaks,
    AtTroughs,
    Gone,
    Pinned,
    PinnedByStragglers,
    /// How many runs measured their process. Each adds this field and the next two to any one of
    /// its contexts.
    MeasuredRuns,
    /// The anonymous resident memory of the process at its largest, less the recorder's own.
    Resident,
    /// The part of that which was in recorded blocks.
    ResidentSeen,
    /// How many sampled blocks the other sums were estimated from.
    Samples,
    /// How many of those were alive at a trough, summed over the falls.
    SamplesAtTroughs,
    /// Bytes whose stack passes through a shared library that was built to record.
    LibraryBytes,
}

/// How many fields this release knows.
pub const FIELD_COUNT: usize = Field::LibraryBytes as usize + 1;
/// The units in a density of 1.
pub const DENSITY_SCALE: f64 = 100.0;
/// The units in a whole run.
pub const RUN_SHARE_SCALE: f64 = 1e6;

/// One context's value for each [`Field`].
pub type Sums = [u64; FIELD_COUNT];
