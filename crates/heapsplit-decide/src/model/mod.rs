//! Models of the pages that a program uses, given a heap for each context.

mod touched;
mod trough;

use heapsplit_profile::{AllocType, Context, Profile};

pub(crate) use touched::touched;
pub(crate) use trough::heap_at_trough;

/// The models are rough, so a smaller saving than this share counts as none.
pub(crate) const WORTHWHILE: f64 = 0.03;

/// Whether the profile comes from heapsplit's recorder, which alone measures what the models need.
pub(crate) fn is_recorded(profile: &Profile) -> bool {
    (profile.contexts()).any(|it| it.touched_share().is_some() || it.falls().is_some())
}

/// What a context allocates in one run, given the profile's watched runs. Others are not counted,
/// so a context that only those have is taken whole.
pub(crate) fn bytes_per_run(context: Context<'_>, runs: u64) -> f64 {
    match context.watched_bytes() {
        0 => context.bytes() as f64,
        bytes => bytes as f64 / runs.max(1) as f64,
    }
}

/// Each context with its heap, which is the not-cold one past the end of `types`.
fn placed<'a>(
    profile: &'a Profile,
    types: &'a [AllocType],
) -> impl Iterator<Item = (Context<'a>, AllocType)> {
    let rest = std::iter::repeat(AllocType::NotCold);
    profile.contexts().zip(types.iter().copied().chain(rest))
}

/// Blocks share pages only if they are of like size. This is the power of two of a context's mean.
fn size_class(context: Context<'_>) -> u32 {
    (context.bytes() / context.count().max(1)).max(8).ilog2()
}
