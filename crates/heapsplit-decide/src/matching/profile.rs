//! Contexts from a profile.

use heapsplit_graph::{AllocType, CallId, Callee, Unlisted};
use heapsplit_profile::Profile;

use super::calls_by_spot::CallsBySpot;
use super::collect::{Collected, Collector};
use super::deciding::deciding_depths;
use super::mending::Mender;
use super::moved_bodies::moved_frames;
use super::names::Renaming;
use super::numbering::{Basis, Numbering};
use super::origin::Unmatched;
use super::profile_frames::ProfileFrames;
use super::spots::Spots;
use super::stacks::{Outcome, StackReader};
use super::walk::End;
use crate::{Error, Summary};

/// Busy memory that was not found again may come from anywhere now, cold contexts' calls included.
/// Past this share of the cold memory, the plan has to guard against that.
const TOLERATED_SHARE: f64 = 0.01;

pub(super) fn read(
    summary: &Summary,
    profile: &Profile,
    types: &[AllocType],
) -> Result<Collected, Error> {
    let renaming = Renaming::new(summary, profile);
    let (spots, chains) = Spots::new(summary, &renaming)?;
    let numbering = Numbering::new(summary, &chains, Basis::Profile)?;
    let mut renamed = renaming.frames(profile);
    let mut frames = ProfileFrames::new(summary, &spots, profile, &renamed);
    let profiled = frames.frames.iter().map(|it| it.function).collect();
    let moved = moved_frames(summary, &spots, &profiled, &frames.orphans);
    if !moved.is_empty() {
        drop(frames);
        for (frame, function) in moved {
            renamed.to_mut()[frame as usize].function = function;
        }
        frames = ProfileFrames::new(summary, &spots, profile, &renamed);
    }
    let merged = spots.merged();
    let calls = CallsBySpot::new(summary, &numbering, &chains, &merged);
    let mut reader = StackReader::new(&calls, &frames, &merged);
    let has_callers = has_callers(summary, &numbering);
    let is_open = |outermost: CallId, end: End| {
        let function = numbering.program.call(outermost).map(|it| it.0);
        end != End::Entered && function.is_some_and(|it| has_callers[it.index()])
    };

    let mut types = types.to_vec();
    types.resize(profile.contexts().len(), AllocType::NotCold);
    let mut collector = Collector::new(&numbering);
    let mut salvage = None;
    for (index, context) in profile.contexts().enumerate() {
        let stack = frames.without_loops(frames.past_allocator(context.stack()));
        let outcome = reader.read(&stack, false);
        let traded = stack.iter().find(|it| frames.traded.contains(it));
        let (problem, stopped_at) = if outcome.stopped_after.is_none() && traded.is_none() {
            (outcome.problem, None)
        } else {
            let salvage =
                salvage.get_or_insert_with(|| Salvage::new(&calls, &frames, profile, &types));
            match traded {
                Some(&frame) => salvage.give_up(&mut reader, index, frame),
                None => salvage.read(&mut reader, index, &stack, outcome),
            }
        };
        collector.add(
            reader.paths(),
            (types[index], context.bytes()),
            problem,
            is_open,
        )?;
        collector.stopped_at(stopped_at);
    }
    // Samples miss the small contexts, which may be the busiest of all, or pin all that falls.
    let unlisted = match profile.samples() > 0 {
        true => Unlisted::NotCold,
        false => salvage.map_or(Unlisted::Free, |it| it.unlisted()),
    };
    Ok(collector.finish(numbering, unlisted))
}

/// Makes what it safely can of the stacks that do not match as they are.
struct Salvage<'m> {
    frames: &'m ProfileFrames<'m>,
    profile: &'m Profile,
    types: &'m [AllocType],
    mender: Mender<'m>,
    deciding_depths: Option<Vec<usize>>,
    missing_busy_bytes: f64,
}

impl<'m> Salvage<'m> {
    fn new(
        calls: &'m CallsBySpot<'m>,
        frames: &'m ProfileFrames<'m>,
        profile: &'m Profile,
        types: &'m [AllocType],
    ) -> Self {
        Self {
            mender: Mender::new(calls, frames, profile),
            deciding_depths: None,
            missing_busy_bytes: 0.0,
            frames,
            profile,
            types,
        }
    }

    /// Leaves the context's paths in `reader`, whose first try gave `plain`. Returns why it cannot
    /// be hinted, and the frame that is to blame.
    fn read(
        &mut self,
        reader: &mut StackReader<'_>,
        context: usize,
        stack: &[u32],
        plain: Outcome,
    ) -> (Option<Unmatched>, Option<u32>) {
        let is_elsewhere = |&it: &u32| !self.mender.is_named(it) || self.mender.is_anchor(it);
        if plain.problem == Some(Unmatched::Outside) && stack.first().is_none_or(is_elsewhere) {
            return (plain.problem, None);
        }
        let (mended, before): (Vec<_>, Vec<_>) = self.mender.mend(stack).into_iter().unzip();
        let reach = |outcome: Outcome, is_mended: bool| match outcome.stopped_after {
            Some(used) if is_mended => before.get(used).copied().unwrap_or(stack.len()),
            Some(used) => used,
            None if outcome.problem.is_some() => 0,
            None => stack.len(),
        };
        let as_it_is = reach(reader.read(stack, true), false);
        let once_mended = (mended != stack).then(|| reach(reader.read(&mended, true), true));
        let (best, matched) = match once_mended {
            Some(matched) if matched > as_it_is => (&mended[..], matched),
            _ => (stack, as_it_is),
        };
        let (inner, outer) = stack.split_at(matched.min(stack.len()));
        let is_enough = outer.is_empty()
            || (inner.iter().any(|&it| self.mender.is_anchor(it))
                && self.decides(context, matched));
        let mut problem = reader.read(best, is_enough).problem;

        match (self.types[context], problem) {
            (AllocType::Cold, None) if !is_enough => {
                reader.paths().clear();
                problem = Some(Unmatched::Caller);
            }
            (AllocType::Cold, _) | (_, None) => {}
            (_, Some(_)) => self.missing_busy_bytes += self.mean_live_bytes(context),
        }
        (problem, self.to_blame(outer).filter(|_| !is_enough))
    }

    /// Drops a context whose paths could as well be another's.
    fn give_up(
        &mut self,
        reader: &mut StackReader<'_>,
        context: usize,
        to_blame: u32,
    ) -> (Option<Unmatched>, Option<u32>) {
        reader.paths().clear();
        if self.types[context] != AllocType::Cold {
            self.missing_busy_bytes += self.mean_live_bytes(context);
        }
        (Some(Unmatched::Caller), Some(to_blame))
    }

    /// The first frame that is not the standard library's, since users know those best.
    fn to_blame(&self, unmatched: &[u32]) -> Option<u32> {
        let own = unmatched.iter().find(|&&it| self.mender.is_own(it));
        own.or(unmatched.first()).copied()
    }

    fn decides(&mut self, context: usize, frames_matched: usize) -> bool {
        let depths = self.deciding_depths.get_or_insert_with(|| {
            let frames = self.frames;
            // Frames that differ only in whether they were inlined are one call.
            let mut calls = rustc_hash::FxHashMap::default();
            let call_of: Vec<_> = (frames.frames.iter().zip(0_u32..))
                .map(|(frame, index)| *calls.entry(frame.inlined(false)).or_insert(index))
                .collect();
            let stacks = self.profile.contexts().map(|context| {
                let stack = frames.without_loops(frames.past_allocator(context.stack()));
                stack.iter().map(|&it| call_of[it as usize]).collect()
            });
            deciding_depths(&stacks.collect::<Vec<_>>(), self.types)
        });
        frames_matched >= depths[context]
    }

    /// 0 in other profilers' profiles, which have allocations that the optimiser removes.
    fn mean_live_bytes(&self, context: usize) -> f64 {
        let recorded = self
            .profile
            .context(context)
            .filter(|it| it.touched_share().is_some());
        recorded.map_or(0.0, |it| it.bytes() as f64 * it.run_share().unwrap_or(1.0))
    }

    fn unlisted(&self) -> Unlisted {
        let cold = (0..self.types.len()).filter(|&it| self.types[it] == AllocType::Cold);
        let cold: f64 = cold.map(|it| self.mean_live_bytes(it)).sum();
        match cold > 0.0 && self.missing_busy_bytes > TOLERATED_SHARE * cold {
            true => Unlisted::NotCold,
            false => Unlisted::Free,
        }
    }
}

/// For each function, whether the module may call it. If not, a stack that ends there is whole.
fn has_callers(summary: &Summary, numbering: &Numbering) -> Vec<bool> {
    let mut called: Vec<_> = summary
        .functions
        .iter()
        .map(|it| it.address_taken)
        .collect();
    for id in numbering.ids() {
        if let Some((_, Callee::Direct(callee))) = numbering.program.call(id) {
            called[callee.index()] = true;
        }
    }
    called
}
