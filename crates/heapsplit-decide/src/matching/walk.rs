//! Following one stack outward from its allocation, to find the paths of calls that it can mean.

use std::ops::Range;

use heapsplit_graph::{CallId, FunctionId};

use super::calls_by_spot::{CallsBySpot, SoleCall};
use super::frames::Frames;
use super::numbering::Basis;
use super::tail_calls::{Frameless, TailCalls};
use crate::limits::{BASE_FRAMES, MAX_PATHS};

/// What each frame of a stack adds to the room for reading it and later ones.
const ROOM_PER_FRAME: usize = 32;

/// How a path's outer end came about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// Its function was entered from outside the module.
    Entered,
    /// The stack has no more frames.
    Exhausted,
    /// The next frame matches no call.
    Lost,
}

/// The best readings of one stack.
#[derive(Default)]
pub(super) struct Paths {
    calls: Vec<CallId>,
    spans: Vec<(Range<usize>, End)>,
    /// If so, each path is just an allocation call.
    pub too_many: bool,
    /// If the paths end in [`End::Lost`], how many frames they account for.
    pub lost_after: Option<usize>,
}

impl Paths {
    /// Each path's calls, outermost first, and its end.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&[CallId], End)> {
        self.spans
            .iter()
            .map(|(span, end)| (&self.calls[span.clone()], *end))
    }

    pub fn clear(&mut self) {
        self.spans.clear();
    }

    pub fn drop_lone_allocations(&mut self) {
        if self.lost_after.is_none_or(|frames| frames == 0) {
            self.spans.retain(|(span, _)| span.len() > 1);
        }
    }
}

/// A call that has been matched, as a tree whose root is the allocation.
#[derive(Clone, Copy)]
struct Step {
    call: CallId,
    inner: Option<u32>,
}

/// A reading that has got as far as a step, and has used this many frames.
#[derive(Clone, Copy)]
struct Reading {
    step: u32,
    used: usize,
}

/// The readings of one stack that are under way.
#[derive(Default)]
struct Search {
    steps: Vec<Step>,
    pending: Vec<Reading>,
    departures: Departures,
}

/// The readings that get furthest by ending part of the way through a call's inlined frames.
#[derive(Default)]
struct Departures {
    used: usize,
    /// The step before, and the calls from there outward.
    found: Vec<(Option<u32>, Vec<CallId>)>,
}

impl Departures {
    fn note(&mut self, inner: Option<u32>, bridge: &[CallId], call: CallId, used: usize) {
        if used > self.used {
            self.used = used;
            self.found.clear();
        }
        if used == self.used && self.found.len() <= MAX_PATHS {
            self.found.push((inner, [bridge, &[call]].concat()));
        }
    }
}

impl Search {
    fn step(&mut self, inner: Option<u32>, call: CallId) -> u32 {
        self.steps.push(Step { call, inner });
        self.steps.len() as u32 - 1
    }

    /// Continues a reading through frameless tail calls to `call`, which uses `length` frames.
    fn branch(&mut self, from: Reading, bridge: &[CallId], call: CallId, length: usize) {
        let calls = bridge.iter().chain([&call]);
        let step = calls.fold(from.step, |inner, &call| self.step(Some(inner), call));
        let used = from.used + length;
        self.pending.push(Reading { step, used });
    }

    fn calls_inward(&self, step: u32) -> impl Iterator<Item = CallId> {
        let at = |step: u32| self.steps[step as usize];
        std::iter::successors(Some(at(step)), move |it| it.inner.map(at)).map(|it| it.call)
    }
}

pub(super) struct Walker<'m, F> {
    calls: &'m CallsBySpot<'m>,
    frames: &'m F,
    /// For each frame.
    sole_calls: Vec<Option<SoleCall>>,
    tail_calls: TailCalls<'m>,
    /// How many more calls ambiguous stacks may stand for, all together.
    room: usize,
    search: Search,
    ends: Vec<(Reading, End)>,
    pub paths: Paths,
    /// Whether a path may end in a call that was inlined into another caller than the stack's.
    pub may_depart: bool,
}

impl<'m, F: Frames> Walker<'m, F> {
    pub fn new(calls: &'m CallsBySpot<'m>, frames: &'m F) -> Self {
        Self {
            calls,
            frames,
            sole_calls: (0..frames.count() as u32)
                .map(|it| calls.sole_call(frames.spots(it)))
                .collect(),
            tail_calls: TailCalls::new(calls.summary, calls.numbering),
            room: BASE_FRAMES,
            search: Search::default(),
            ends: Vec::new(),
            paths: Paths::default(),
            may_depart: false,
        }
    }

    /// Reads `stack`, given the allocation calls that it may end in and the frames that each uses.
    pub fn walk(&mut self, stack: &[u32], starts: &[(CallId, usize)]) -> &mut Paths {
        self.room += ROOM_PER_FRAME * stack.len();
        let allowed = self.room.min(MAX_PATHS * (stack.len() + 16)) + starts.len();
        self.paths.too_many = !(self.search(stack, starts, allowed) && self.list_paths(allowed));
        let spent = self.search.steps.len().max(self.paths.calls.len());
        self.room = self.room.saturating_sub(spent.saturating_sub(starts.len()));
        if self.paths.too_many {
            let lost = |step| (Reading { step, used: 0 }, End::Lost);
            self.ends = (0..starts.len() as u32).map(lost).collect();
            self.list_paths(usize::MAX);
        }
        let lost = self.ends.first().filter(|it| it.1 == End::Lost);
        self.paths.lost_after = lost.map(|it| it.0.used);
        &mut self.paths
    }

    /// Fills `ends` with the best readings. Returns false if there are too many.
    fn search(&mut self, stack: &[u32], starts: &[(CallId, usize)], max_steps: usize) -> bool {
        self.search.steps.clear();
        self.search.pending.clear();
        self.ends.clear();
        for &(call, used) in starts {
            let step = self.search.step(None, call);
            self.search.pending.push(Reading { step, used });
        }
        self.search.departures = Departures::default();
        if self.may_depart {
            let departing = self.calls.calls_departing(self.frames, stack);
            for (call, agreed) in departing.filter(|it| self.calls.numbering.allocates(it.0)) {
                self.search.departures.note(None, &[], call, agreed);
            }
        }
        while let Some(reading) = self.search.pending.pop() {
            if self.search.steps.len() > max_steps {
                return false;
            }
            let (reading, function) = self.follow_sole_calls(stack, reading);
            let end = self.extend(stack, reading, function);
            self.ends.extend(end.map(|end| (reading, end)));
        }
        self.end_at_departures();
        // A reading that accounts for the whole stack beats one that gets lost, however late.
        let reach = |&(reading, end): &(Reading, End)| match end {
            End::Lost => reading.used,
            _ => usize::MAX,
        };
        let best = self.ends.iter().map(reach).max();
        self.ends.retain(|end| Some(reach(end)) == best);
        self.ends.len() <= MAX_PATHS + starts.len()
    }

    fn end_at_departures(&mut self) {
        let Departures { used, found } = std::mem::take(&mut self.search.departures);
        if found.len() > MAX_PATHS {
            return;
        }
        for (inner, calls) in found {
            let step = (calls.into_iter()).fold(inner, |it, call| Some(self.search.step(it, call)));
            self.ends
                .extend(step.map(|step| (Reading { step, used }, End::Lost)));
        }
    }

    /// Spells out the path to each end. Returns false if they hold too many calls.
    fn list_paths(&mut self, max_calls: usize) -> bool {
        let Paths { calls, spans, .. } = &mut self.paths;
        calls.clear();
        spans.clear();
        self.ends.iter().all(|&(reading, end)| {
            let start = calls.len();
            calls.extend(self.search.calls_inward(reading.step));
            spans.push((start..calls.len(), end));
            calls.len() <= max_calls
        })
    }

    /// Goes on for as long as there is no choice. Also returns the function that it got to.
    fn follow_sole_calls(&mut self, stack: &[u32], mut reading: Reading) -> (Reading, FunctionId) {
        let call = self.search.steps[reading.step as usize].call;
        let mut function = self.calls.caller(call);
        while let Some(&frame) = stack.get(reading.used)
            && let Some(&Some(sole)) = self.sole_calls.get(frame as usize)
            && sole.callee == function
        {
            reading.step = self.search.step(Some(reading.step), sole.call);
            reading.used += 1;
            function = sole.caller;
        }
        (reading, function)
    }

    /// Queues each caller of `function` that the next frames can mean, trying the likeliest kind
    /// of caller first. If there is none, says why the path ends here.
    fn extend(&mut self, stack: &[u32], from: Reading, function: FunctionId) -> Option<End> {
        let Some(rest @ &[next, ..]) = stack.get(from.used..) else {
            return Some(End::Exhausted);
        };
        if self.may_depart {
            for (call, agreed) in self.calls.calls_departing(self.frames, rest) {
                let departures = &mut self.search.departures;
                self.tail_calls
                    .bridges(call, function, Frameless::Marked, |it| {
                        departures.note(Some(from.step), it, call, from.used + agreed);
                    });
            }
        }
        if self.queue_callers(rest, from, function, Frameless::Marked)
            || self.queue_merged_callers(rest, from, function)
        {
            return None;
        }
        let numbering = self.calls.numbering;
        let is_entry = numbering
            .program
            .function(function)
            .is_some_and(|it| it.is_entry());
        if is_entry && self.calls.leaves_module(self.frames, next) {
            return Some(End::Entered);
        }
        let found = numbering.basis == Basis::Profile
            && self.queue_callers(rest, from, function, Frameless::Unmarked);
        (!found).then_some(End::Lost)
    }

    fn queue_callers(
        &mut self,
        rest: &[u32],
        from: Reading,
        function: FunctionId,
        frameless: Frameless,
    ) -> bool {
        let before = self.search.pending.len();
        for call in self.calls.calls_matching(self.frames, rest) {
            let length = self.calls.chain(call).len();
            self.tail_calls
                .bridges(call, function, frameless, |bridge| {
                    self.search.branch(from, bridge, call, length);
                });
        }
        self.search.pending.len() > before
    }

    fn queue_merged_callers(&mut self, rest: &[u32], from: Reading, function: FunctionId) -> bool {
        let before = self.search.pending.len();
        for &call in self.calls.merged_callers(function) {
            if let Some(length) = self.frames.merged_length(self.calls.chain(call), rest) {
                self.search.branch(from, &[], call, length);
            }
        }
        self.search.pending.len() > before
    }
}
