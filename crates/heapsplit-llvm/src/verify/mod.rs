//! Following contexts through a rewritten module, from its text alone.
//!
//! No plan is involved, so this checks the writer too, and works on LLVM's output.

mod follow;
mod overlaps;

use follow::Follower;
use heapsplit_graph::{AllocType, Context};
use overlaps::Overlaps;

use crate::{Error, Matching, Module, Sites};

/// What a rewritten module does with one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every path reaches the context's own type.
    Right,
    /// It asked for a hint, and on some path stays not-cold.
    Missed,
    /// Some path reaches this hint, which is not its own.
    Wrong(AllocType),
    /// It reaches this hint of another context, from which no cloning can part it.
    Shared(AllocType),
    /// Its frames do not match the module, so it cannot be followed.
    Unmatched,
}

/// Gives a verdict for each of the [origins](Matching::origins) of `matching`, which was made
/// from `original`. An open context is followed from every live copy of its first function.
///
/// # Errors
/// If `rewritten` lacks a call that a context runs through.
pub fn verify(
    original: &Module<'_>,
    matching: &Matching,
    rewritten: &Module<'_>,
) -> Result<Vec<Verdict>, Error> {
    verdicts(original, &matching.matched, matching.sites(), rewritten)
}

impl Module<'_> {
    /// Does the same as [`verify`], for a matching that was made from this module's summary.
    ///
    /// # Errors
    /// If it was not, or if `rewritten` lacks a call that a context runs through.
    pub fn verify(
        &self,
        matching: &heapsplit_decide::Matching,
        rewritten: &Module<'_>,
    ) -> Result<Vec<Verdict>, Error> {
        verdicts(self, matching, &Sites::new(self, matching)?, rewritten)
    }
}

fn verdicts(
    original: &Module<'_>,
    matching: &heapsplit_decide::Matching,
    sites: &Sites,
    rewritten: &Module<'_>,
) -> Result<Vec<Verdict>, Error> {
    let mut follower = Follower::new(original, sites, rewritten);
    let graph = matching.graph();
    let overlaps = Overlaps::new(graph);
    let mut verdicts = Vec::new();
    for origin in matching.origins() {
        if origin.unmatched().is_some() {
            verdicts.push(Verdict::Unmatched);
            continue;
        }
        let mut verdict = Verdict::Right;
        for context in origin.paths().filter_map(|id| graph.context(id)) {
            for hint in follower.hints(context)?.iter() {
                verdict = match (verdict, judge(&overlaps, context, hint)) {
                    (Verdict::Wrong(_), _) | (_, Verdict::Right) => verdict,
                    (_, found) => found,
                };
            }
        }
        verdicts.push(verdict);
    }
    Ok(verdicts)
}

fn judge<'g>(overlaps: &Overlaps<'g>, context: Context<'g>, reached: AllocType) -> Verdict {
    if reached == context.alloc_type() {
        return Verdict::Right;
    }
    let own_length = context.frames().len();
    match overlaps.length_of(context, reached) {
        // A longer context overrides an open one.
        Some(length) if length > own_length && context.is_open() => Verdict::Right,
        _ if !reached.is_hint() => Verdict::Missed,
        Some(length) if length == own_length => Verdict::Shared(reached),
        _ if overlaps.outvotes(context, reached) => Verdict::Shared(reached),
        _ => Verdict::Wrong(reached),
    }
}
