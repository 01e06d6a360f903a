//! Following one stack outward from its allocation, to find the paths of calls that it can mean.

use std::ops::Range;

use heapsplit_graph::{CallId, Callee, FunctionId, Program};

use super::chains::Chains;
use super::gaps::{Frameless, Gaps};
use crate::{Module, Sites};

/// One stack may stand for this many paths. Past that it is too ambiguous to hint.
const MAX_PATHS: usize = 512;

/// What the frames of a stack mean in this module.
pub(super) trait Frames {
    /// The spots that the frame can stand for.
    fn spots(&self, frame: u32) -> &[u32];

    /// Whether the frame is in code that the module does not hold.
    fn is_outside(&self, _frame: u32) -> bool {
        false
    }

    /// If the optimiser merged calls into `spot`, how many leading frames of `stack` it replaces.
    fn merged_frames(&self, _spot: u32, _stack: &[u32]) -> Option<usize> {
        None
    }
}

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

pub(super) struct Path {
    /// In `Walker::calls`, outermost first.
    pub calls: Range<usize>,
    pub end: End,
}

/// A call that has been matched, as a tree whose root is the allocation.
#[derive(Clone, Copy)]
struct Step {
    call: CallId,
    inner: Option<usize>,
}

/// The usual case, kept in one small record because every frame of every stack reads it: a spot
/// that starts one chain, of a direct call that was not inlined.
#[derive(Clone, Copy)]
struct SoleCall {
    call: CallId,
    caller: FunctionId,
    callee: FunctionId,
}

pub(super) struct Walker<'m> {
    sites: &'m Sites,
    chains: &'m Chains,
    gaps: Gaps<'m>,
    /// Whether the profiled binary may have made tail calls that the module does not mark.
    other_build: bool,
    /// For each spot, the calls whose chain starts with it.
    calls_at: Vec<Vec<CallId>>,
    sole_call_at: Vec<Option<SoleCall>>,
    /// For each spot, whether a call that leaves the module starts with it.
    leaves_module: Vec<bool>,
    /// For each function, its direct callers that have no line of their own.
    merged_callers: Vec<Vec<CallId>>,
    steps: Vec<Step>,
    /// Steps to continue from, each with the number of frames used.
    pending: Vec<(usize, usize)>,
    ends: Vec<(usize, usize, End)>,
    pub calls: Vec<CallId>,
    pub paths: Vec<Path>,
}

impl<'m> Walker<'m> {
    pub fn new(
        module: &'m Module<'m>,
        sites: &'m Sites,
        program: &Program,
        chains: &'m Chains,
        merged_spots: &[bool],
    ) -> Self {
        let mut walker = Self {
            sites,
            chains,
            gaps: Gaps::new(module, sites, program),
            other_build: sites.overrides_hints,
            calls_at: vec![Vec::new(); merged_spots.len()],
            sole_call_at: Vec::new(),
            leaves_module: vec![false; merged_spots.len()],
            merged_callers: vec![Vec::new(); module.functions.len()],
            steps: Vec::new(),
            pending: Vec::new(),
            ends: Vec::new(),
            calls: Vec::new(),
            paths: Vec::new(),
        };
        for (at, &id) in sites.id_of.iter().enumerate() {
            let Some(&spot) = chains.of(at).first() else {
                continue;
            };
            let Some(id) = id else {
                walker.leaves_module[spot as usize] = true;
                continue;
            };
            if sites.first_call[id.index()] as usize == at {
                // A library function that counts as an allocator may also call back.
                let name = module.callee_name(&module.calls[at]).unwrap_or_default();
                walker.leaves_module[spot as usize] |= sites.profiled[id.index()].is_some()
                    && !crate::Allocators::new().contains(name);
                walker.calls_at[spot as usize].push(id);
                if let (true, Some((_, Callee::Direct(callee)))) =
                    (merged_spots[spot as usize], program.call(id))
                {
                    walker.merged_callers[callee.index()].push(id);
                }
            }
        }
        let sole_call = |calls: &Vec<CallId>| {
            let &[call] = &calls[..] else { return None };
            let (caller, Callee::Direct(callee)) = program.call(call)? else {
                return None;
            };
            (walker.chain(call).len() == 1).then_some(SoleCall {
                call,
                caller,
                callee,
            })
        };
        walker.sole_call_at = walker.calls_at.iter().map(sole_call).collect();
        walker
    }

    pub fn chain(&self, call: CallId) -> &'m [u32] {
        self.chains.of(self.sites.first_call[call.index()] as usize)
    }

    pub fn leaves_module(&self, frames: &impl Frames, frame: u32) -> bool {
        frames.is_outside(frame)
            || frames
                .spots(frame)
                .iter()
                .any(|&it| self.leaves_module[it as usize])
    }

    /// The calls whose chain is what `stack` starts with, or starts with all of `stack`.
    pub fn calls_matching(
        &self,
        frames: &impl Frames,
        stack: &[u32],
    ) -> impl Iterator<Item = CallId> {
        let spots = stack.first().map_or(&[][..], |&frame| frames.spots(frame));
        let calls = spots
            .iter()
            .flat_map(|&spot| &self.calls_at[spot as usize])
            .copied();
        calls.filter(move |&call| agrees(frames, self.chain(call), stack))
    }

    /// Whether the allocation call may be missing from stacks, being a tail call.
    pub fn is_frameless(&self, allocation: CallId) -> bool {
        self.gaps.is_frameless(allocation, Frameless::Unmarked)
    }

    /// Fills `paths` with the best readings of `stack`, given allocation calls and the frames
    /// that each uses up. Returns false if there are too many; `paths` then holds the allocations.
    pub fn walk(
        &mut self,
        program: &Program,
        frames: &impl Frames,
        stack: &[u32],
        starts: &[(CallId, usize)],
    ) -> bool {
        self.steps.clear();
        self.pending.clear();
        self.ends.clear();
        for &(call, used) in starts {
            self.push(None, &[], call, used);
        }
        let max_steps = starts.len() + MAX_PATHS * (stack.len() + 16);
        while let Some((step, used)) = self.pending.pop() {
            let (step, used) = self.follow_sole_calls(program, frames, stack, step, used);
            if let Some(end) = self.extend(program, frames, stack, step, used) {
                self.ends.push((step, used, end));
            }
            if self.steps.len() > max_steps {
                break;
            }
        }
        // A reading that accounts for the whole stack beats one that gets lost, however late.
        let reach = |&(_, used, end): &(usize, usize, End)| {
            if end == End::Lost { used } else { usize::MAX }
        };
        let best = self.ends.iter().map(reach).max();
        self.ends.retain(|end| Some(reach(end)) == best);
        let bounded = self.pending.is_empty() && self.ends.len() <= MAX_PATHS + starts.len();
        if !bounded {
            self.ends = (0..starts.len()).map(|step| (step, 0, End::Lost)).collect();
        }
        self.calls.clear();
        self.paths.clear();
        for &(step, _, end) in &self.ends {
            let start = self.calls.len();
            let inward =
                std::iter::successors(Some(self.steps[step]), |it| Some(self.steps[it.inner?]));
            self.calls.extend(inward.map(|step| step.call));
            self.paths.push(Path {
                calls: start..self.calls.len(),
                end,
            });
        }
        bounded
    }

    fn push(&mut self, inner: Option<usize>, bridge: &[CallId], call: CallId, used: usize) {
        push_steps(&mut self.steps, inner, bridge, call);
        self.pending.push((self.steps.len() - 1, used));
    }

    fn follow_sole_calls(
        &mut self,
        program: &Program,
        frames: &impl Frames,
        stack: &[u32],
        mut step: usize,
        mut used: usize,
    ) -> (usize, usize) {
        let mut function = program
            .call(self.steps[step].call)
            .map(|(function, _)| function);
        while let Some(&[spot]) = stack.get(used).map(|&frame| frames.spots(frame))
            && let Some(sole) =
                self.sole_call_at[spot as usize].filter(|it| Some(it.callee) == function)
        {
            self.steps.push(Step {
                call: sole.call,
                inner: Some(step),
            });
            (step, used, function) = (self.steps.len() - 1, used + 1, Some(sole.caller));
        }
        (step, used)
    }

    /// Queues each caller that the next frames can mean, or says why the path ends here.
    fn extend(
        &mut self,
        program: &Program,
        frames: &impl Frames,
        stack: &[u32],
        step: usize,
        used: usize,
    ) -> Option<End> {
        let Some(rest @ &[next, ..]) = stack.get(used..) else {
            return Some(End::Exhausted);
        };
        let (function, _) = program.call(self.steps[step].call)?;
        let before = self.pending.len();
        self.queue_callers(
            program,
            frames,
            rest,
            (step, used),
            function,
            Frameless::Marked,
        );
        if self.pending.len() == before {
            self.queue_merged_callers(frames, rest, (step, used), function);
        }
        if self.pending.len() == before {
            let entry = program.function(function).is_some_and(|it| it.is_entry());
            if entry && self.leaves_module(frames, next) {
                return Some(End::Entered);
            }
            if self.other_build {
                self.queue_callers(
                    program,
                    frames,
                    rest,
                    (step, used),
                    function,
                    Frameless::Unmarked,
                );
            }
        }
        (self.pending.len() == before).then_some(End::Lost)
    }

    fn queue_callers(
        &mut self,
        program: &Program,
        frames: &impl Frames,
        rest: &[u32],
        (step, used): (usize, usize),
        function: FunctionId,
        frameless: Frameless,
    ) {
        for &spot in frames.spots(rest[0]) {
            for &call in &self.calls_at[spot as usize] {
                let chain = self.chain(call);
                if agrees(frames, &chain[1..], &rest[1..]) {
                    self.gaps
                        .bridges(program, call, function, frameless, |bridge| {
                            push_steps(&mut self.steps, Some(step), bridge, call);
                            self.pending
                                .push((self.steps.len() - 1, used + chain.len()));
                        });
                }
            }
        }
    }

    fn queue_merged_callers(
        &mut self,
        frames: &impl Frames,
        rest: &[u32],
        (step, used): (usize, usize),
        function: FunctionId,
    ) {
        for call in self.merged_callers[function.index()].clone() {
            if let Some(length) = merged_length(frames, self.chain(call), rest) {
                self.push(Some(step), &[], call, used + length);
            }
        }
    }
}

fn push_steps(steps: &mut Vec<Step>, mut inner: Option<usize>, bridge: &[CallId], outer: CallId) {
    for &call in bridge.iter().chain([&outer]) {
        steps.push(Step { call, inner });
        inner = Some(steps.len() - 1);
    }
}

/// Whether the chain and the stack agree as far as both go.
pub(super) fn agrees(frames: &impl Frames, chain: &[u32], stack: &[u32]) -> bool {
    chain
        .iter()
        .zip(stack)
        .all(|(spot, &frame)| frames.spots(frame).contains(spot))
}

/// How many frames of `stack` a chain accounts for, if it starts with a merged spot.
pub(super) fn merged_length(frames: &impl Frames, chain: &[u32], stack: &[u32]) -> Option<usize> {
    let (&merged, outer) = chain.split_first()?;
    let replaced = frames.merged_frames(merged, stack)?;
    agrees(frames, outer, &stack[replaced..]).then_some(replaced + outer.len())
}
