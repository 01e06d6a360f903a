//! The program's calls, looked up by the spot that their chain starts with.

use heapsplit_graph::{CallId, Callee, FunctionId};

use super::chains::Chains;
use super::frames::Frames;
use super::numbering::Numbering;
use crate::Summary;

/// The usual case, kept in one small record because every frame of every stack reads it: a spot
/// that starts one chain, of a direct call that was not inlined.
#[derive(Clone, Copy)]
pub(super) struct SoleCall {
    pub call: CallId,
    pub caller: FunctionId,
    pub callee: FunctionId,
}

pub(super) struct CallsBySpot<'m> {
    pub summary: &'m Summary,
    pub numbering: &'m Numbering,
    chains: &'m Chains,
    /// The calls, in the order of the spots that their chains start with.
    calls: Vec<CallId>,
    /// Where each spot's calls start in that list, and then where the list ends.
    starts: Vec<u32>,
    /// For each spot, whether a call that leaves the module starts with it.
    leaves_module: Vec<bool>,
    /// For each function, its direct callers that have no line of their own.
    merged_callers: Vec<Vec<CallId>>,
}

impl<'m> CallsBySpot<'m> {
    /// `merged` says, for each spot, whether the optimiser merged several calls into it.
    pub fn new(
        summary: &'m Summary,
        numbering: &'m Numbering,
        chains: &'m Chains,
        merged: &[bool],
    ) -> Self {
        let first_spot = |id| Some((id, *chains.of(numbering.first_call(id)).first()? as usize));
        let placed = || numbering.ids().filter_map(first_spot);
        // These are the ends at first. Each moves back as its spot's calls are filled in.
        let (mut starts, mut total) = (vec![0; merged.len() + 1], 0);
        placed().for_each(|(_, spot)| starts[spot] += 1);
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut calls = vec![CallId::new(0); total as usize];
        for (id, spot) in placed().rev() {
            starts[spot] -= 1;
            calls[starts[spot] as usize] = id;
        }
        let mut index = Self {
            summary,
            numbering,
            chains,
            calls,
            starts,
            leaves_module: vec![false; merged.len()],
            merged_callers: vec![Vec::new(); summary.functions.len()],
        };
        for (at, &id) in numbering.id_of.iter().enumerate() {
            let Some(spot) = chains.of(at).first().map(|&spot| spot as usize) else {
                continue;
            };
            match id {
                None => index.leaves_module[spot] = true,
                Some(id) if numbering.first_call(id) == at => index.add(id, spot, merged[spot]),
                Some(_) => {}
            }
        }
        index
    }

    fn add(&mut self, id: CallId, spot: usize, merged: bool) {
        match self.numbering.program.call(id) {
            // A library function that counts as an allocator may also call back.
            Some((_, Callee::Allocator)) => {
                let call = &self.summary.calls[self.numbering.first_call(id)];
                self.leaves_module[spot] |= call.may_call_back || !call.allocates;
            }
            Some((_, Callee::Direct(callee))) if merged => {
                self.merged_callers[callee.index()].push(id);
            }
            _ => {}
        }
    }

    /// The calls whose chain starts with this spot.
    fn calls_at(&self, spot: u32) -> &[CallId] {
        let spot = spot as usize;
        &self.calls[self.starts[spot] as usize..self.starts[spot + 1] as usize]
    }

    /// The call that a frame with these spots must be, if it is the usual case.
    pub fn sole_call(&self, spots: &[u32]) -> Option<SoleCall> {
        let &[spot] = spots else { return None };
        let &[call] = self.calls_at(spot) else {
            return None;
        };
        let (caller, Callee::Direct(callee)) = self.numbering.program.call(call)? else {
            return None;
        };
        (self.chain(call).len() == 1).then_some(SoleCall {
            call,
            caller,
            callee,
        })
    }

    pub fn chain(&self, call: CallId) -> &'m [u32] {
        self.chains.of(self.numbering.first_call(call))
    }

    pub fn caller(&self, call: CallId) -> FunctionId {
        FunctionId::new(self.summary.calls[self.numbering.first_call(call)].caller.0)
    }

    pub fn merged_callers(&self, function: FunctionId) -> &[CallId] {
        &self.merged_callers[function.index()]
    }

    /// Whether the frame is outside the module, or is a call that leaves it.
    pub fn leaves_module(&self, frames: &impl Frames, frame: u32) -> bool {
        let mut spots = frames.spots(frame).iter();
        frames.is_outside(frame) || spots.any(|&spot| self.leaves_module[spot as usize])
    }

    /// The calls whose chain is what `stack` starts with, or starts with all of `stack`.
    pub fn calls_matching(
        &self,
        frames: &impl Frames,
        stack: &[u32],
    ) -> impl Iterator<Item = CallId> {
        self.calls_from(frames, stack)
            .filter(move |&call| frames.agree(&self.chain(call)[1..], &stack[1..]))
    }

    /// The calls whose chain starts as `stack` does and then differs, each with the number of
    /// frames that agree. They were inlined into other callers than the profile knows.
    pub fn calls_departing(
        &self,
        frames: &impl Frames,
        stack: &[u32],
    ) -> impl Iterator<Item = (CallId, usize)> {
        self.calls_from(frames, stack).filter_map(move |call| {
            let mut pairs = self.chain(call).iter().zip(stack);
            let agreed = pairs.position(|(spot, &frame)| !frames.spots(frame).contains(spot))?;
            Some((call, agreed))
        })
    }

    fn calls_from(&self, frames: &impl Frames, stack: &[u32]) -> impl Iterator<Item = CallId> {
        let spots = stack.first().map_or(&[][..], |&frame| frames.spots(frame));
        (spots.iter().flat_map(|&spot| self.calls_at(spot))).copied()
    }

    pub fn allocates_at(&self, spot: u32) -> bool {
        (self.calls_at(spot).iter()).any(|&call| self.numbering.allocates(call))
    }
}
