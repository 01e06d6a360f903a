//! Reading one stack of a profile, from its allocation call outward.

use heapsplit_graph::CallId;

use super::calls_by_spot::CallsBySpot;
use super::frames::Frames;
use super::origin::Unmatched;
use super::profile_frames::ProfileFrames;
use super::walk::{Paths, Walker};

#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub problem: Option<Unmatched>,
    /// If some frame fits no call, how many came before it.
    pub stopped_after: Option<usize>,
}

/// Finds the allocation call of each stack, and walks outward from it.
pub(super) struct StackReader<'m> {
    calls: &'m CallsBySpot<'m>,
    frames: &'m ProfileFrames<'m>,
    walker: Walker<'m, ProfileFrames<'m>>,
    /// The allocation calls that have no line of their own.
    merged: Vec<CallId>,
    /// The allocation calls that come last, and so may have left no frame. Each uses 0 frames.
    frameless: Vec<(CallId, usize)>,
    starts: Vec<(CallId, usize)>,
}

impl<'m> StackReader<'m> {
    pub fn new(calls: &'m CallsBySpot<'m>, frames: &'m ProfileFrames<'m>, merged: &[bool]) -> Self {
        let CallsBySpot {
            summary, numbering, ..
        } = calls;
        let allocations = || numbering.ids().filter(|&id| numbering.allocates(id));
        let is_merged = |&id: &CallId| {
            calls
                .chain(id)
                .first()
                .is_some_and(|&it| merged[it as usize])
        };
        let comes_last = |&id: &CallId| summary.calls[numbering.first_call(id)].comes_last;
        Self {
            calls,
            frames,
            walker: Walker::new(calls, frames),
            merged: allocations().filter(is_merged).collect(),
            frameless: allocations().filter(comes_last).map(|id| (id, 0)).collect(),
            starts: Vec::new(),
        }
    }

    /// What the last call of [`read`](Self::read) found.
    pub fn paths(&mut self) -> &mut Paths {
        &mut self.walker.paths
    }

    /// `whole` starts with the allocator's caller. See [`Walker::may_depart`].
    pub fn read(&mut self, whole: &[u32], may_depart: bool) -> Outcome {
        let Self { calls, frames, .. } = *self;
        self.walker.may_depart = may_depart;
        let skipped = frames.leading_outside(whole);
        let stack = &whole[skipped..];
        let outside = skipped > 0
            || stack
                .first()
                .is_none_or(|&it| calls.leaves_module(frames, it));
        let fitting = calls
            .calls_matching(frames, stack)
            .filter(|&id| calls.numbering.allocates(id));
        self.starts.clear();
        self.starts
            .extend(fitting.map(|id| (id, calls.chain(id).len())));
        if self.starts.is_empty() && !outside {
            let start = |&id| Some((id, frames.merged_length(calls.chain(id), stack)?));
            self.starts.extend(self.merged.iter().filter_map(start));
        }
        let paths = if self.starts.is_empty() && !outside {
            let paths = self.walker.walk(stack, &self.frameless);
            // A path that matched no frame at all is only a guess.
            paths.drop_lone_allocations();
            paths
        } else {
            self.walker.walk(stack, &self.starts)
        };
        let problem = match paths.iter().len() {
            0 if outside => Some(Unmatched::Outside),
            0 => Some(Unmatched::Allocation),
            _ => paths.too_many.then_some(Unmatched::TooManyPaths),
        };
        let stopped_after = match problem {
            Some(Unmatched::Outside | Unmatched::Allocation) => Some(0),
            Some(_) => None,
            None => paths.lost_after.map(|it| skipped + it),
        };
        Outcome {
            problem,
            stopped_after,
        }
    }
}
