//! Finding the calls that decide a context's type, so that the frames above them can be dropped.
//!
//! Take these contexts, written outermost first:
//!
//! ```text
//! cold      main → load  → push → alloc
//! not-cold  main → serve → push → alloc
//! cold      main → serve → log  → push → alloc
//! ```
//!
//! The allocation serves both types, so it decides nothing. But all that passes the call from `log`
//! to `push` is cold. That call can go to a cold `push` from every copy of `log`, whoever called it.
//! The third context is settled there, and no longer counts further out. So the call from `main` to
//! `serve` is not mixed after all, and `serve` needs no copy.

use rustc_hash::FxHashMap;

use super::demand::{Demand, Start};
use crate::{AllocType, CallId, Callee, FunctionId, Program};

/// Settling a demand can make further calls decide, so the search goes round until none does.
/// Stopping early is safe: it only leaves some demands longer than they need be.
const MAX_ROUNDS: usize = 32;

/// Makes each demand start at its innermost deciding call, if it has one.
pub(super) fn shorten(program: &Program, demands: &mut [Demand<'_>]) {
    let mut steps = Steps::new(program, demands);
    for round in 1..=MAX_ROUNDS {
        let mut found_more = false;
        for demand in &mut *demands {
            let frames = demand.frames;
            let Some(start) = (0..frames.len()).rfind(|&at| steps.decides(&frames[at..])) else {
                continue;
            };
            (demand.frames, demand.start) = (&frames[start..], Start::DecidingCall);
            // The last round must find no new deciding call, or some demands would run past it.
            for at in (0..start).filter(|_| round < MAX_ROUNDS) {
                found_more |= steps.leave(&frames[at..], demand.alloc_type);
            }
        }
        if !found_more {
            return;
        }
    }
}

/// The steps that demands take. A step is a call, or one target of an indirect call. The methods
/// name a step by the frames that begin with it.
struct Steps<'a> {
    program: &'a Program,
    /// The steps of indirect calls are numbered after all the calls.
    indirect: FxHashMap<(CallId, FunctionId), usize>,
    kinds: Vec<Kind>,
    /// For each step, its call.
    calls: Vec<CallId>,
    /// For each call, whether one of its steps decides. Most looks end at this small table.
    may_decide: Vec<bool>,
    /// For each step, how often the demands of each type take it before they are settled.
    counts: Vec<[u32; AllocType::ALL.len()]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It serves several types, so far as is known.
    Mixed,
    Deciding,
    /// It stands in an original that cannot be edited, so it cannot do the same in every copy.
    Fixed,
    /// An indirect call. Each of its targets has a step of its own.
    Indirect,
}

impl<'a> Steps<'a> {
    fn new(program: &'a Program, demands: &[Demand<'_>]) -> Self {
        let kind = |call| match program.callee(call) {
            _ if !program.get(program.caller(call)).is_editable() => Kind::Fixed,
            Callee::Indirect => Kind::Indirect,
            _ => Kind::Mixed,
        };
        let mut steps = Self {
            program,
            indirect: FxHashMap::default(),
            kinds: (0..program.call_count() as u32)
                .map(CallId)
                .map(kind)
                .collect(),
            calls: (0..program.call_count() as u32).map(CallId).collect(),
            may_decide: vec![false; program.call_count()],
            counts: vec![Default::default(); program.call_count()],
        };
        for demand in demands {
            for at in 0..demand.frames.len() {
                let step = steps.number(&demand.frames[at..]);
                steps.counts[step][demand.alloc_type as usize] += 1;
            }
        }
        (0..steps.kinds.len()).for_each(|step| _ = steps.review(step));
        steps
    }

    fn number(&mut self, frames: &[CallId]) -> usize {
        match self.kinds[frames[0].index()] {
            Kind::Indirect => self.number_of_target(frames),
            _ => frames[0].index(),
        }
    }

    #[inline(never)]
    fn number_of_target(&mut self, frames: &[CallId]) -> usize {
        let key = (frames[0], self.program.caller(frames[1]));
        *self.indirect.entry(key).or_insert_with(|| {
            self.kinds.push(Kind::Mixed);
            self.calls.push(frames[0]);
            self.counts.push(Default::default());
            self.kinds.len() - 1
        })
    }

    fn decides(&mut self, frames: &[CallId]) -> bool {
        self.may_decide[frames[0].index()] && {
            let step = self.number(frames);
            self.kinds[step] == Kind::Deciding
        }
    }

    /// Stops counting one demand at a step. Returns whether that makes the step decide.
    fn leave(&mut self, frames: &[CallId], alloc_type: AllocType) -> bool {
        let step = self.number(frames);
        self.counts[step][alloc_type as usize] -= 1;
        self.counts[step][alloc_type as usize] == 0 && self.review(step)
    }

    /// Marks a mixed step as deciding if only one type is left. Returns whether it did.
    fn review(&mut self, step: usize) -> bool {
        let types = self.counts[step].iter().filter(|&&count| count > 0).count();
        let decides = self.kinds[step] == Kind::Mixed && types == 1;
        if decides {
            self.kinds[step] = Kind::Deciding;
            self.may_decide[self.calls[step].index()] = true;
        }
        decides
    }
}
