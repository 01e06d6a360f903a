//! Writing the folded copies down as a machine.

use super::Folder;
use crate::planner::machine::{Machine, Rows, StateId, Step};
use crate::{AllocType, Callee, CopyReason, FunctionId};

impl Folder<'_> {
    /// Finds two contexts to explain each copy that had no conflict when it was made. That goes for
    /// a function's first copy, and for one that was only made to keep types apart.
    pub(super) fn name_conflicts(&mut self) {
        for copies in self.copies.iter_mut().filter(|copies| copies.len() > 1) {
            let first = copies[0].0;
            for (copy, reason) in &mut copies[1..] {
                if *reason == CopyReason::Original
                    && let Some((a, b)) = self.forest.conflict_between(first, *copy)
                {
                    *reason = CopyReason::Conflict(a, b);
                }
            }
            if let CopyReason::Conflict(a, b) = copies[1].1 {
                copies[0].1 = CopyReason::Conflict(b, a);
            }
        }
    }

    pub(super) fn machine(&self) -> Machine {
        let mut machine = Machine {
            function: Vec::new(),
            reason: Vec::new(),
            rows: Rows::new(),
            fallback: Vec::new(),
            original: Vec::new(),
        };
        // Each function has its copies and then a blank state, which follows no context.
        let mut renumbered = vec![0; self.forest.states.len()];
        let mut next = 0;
        for copies in &self.copies {
            for (&(copy, _), number) in copies.iter().zip(next..) {
                renumbered[copy as usize] = number;
            }
            next += copies.len() as StateId + 1;
        }
        for (id, function) in self.program.functions() {
            for &(copy, reason) in &self.copies[id.index()] {
                let steps = self.steps(id, Some(copy), |state| renumbered[state as usize]);
                steps.into_iter().for_each(|step| machine.rows.push(step));
                machine.end_state(id, reason);
            }
            self.steps(id, None, |state| renumbered[state as usize])
                .into_iter()
                .for_each(|step| machine.rows.push(step));
            let blank = machine.end_state(id, CopyReason::Original);
            // Sending unprofiled callers to a copy would force copies of all such callers in turn.
            let busiest = self.busiest_copy(id).filter(|_| function.is_editable());
            let fallback = self.fallback[id.index()].or(busiest);
            machine
                .fallback
                .push(fallback.map_or(blank, |copy| renumbered[copy as usize]));
        }
        machine.original.clone_from(&machine.fallback);
        machine
    }

    fn steps(
        &self,
        function: FunctionId,
        copy: Option<StateId>,
        renumber: impl Fn(StateId) -> StateId,
    ) -> Vec<Step> {
        // Where the original cannot be edited, a hint that is not required would cost a copy.
        let hints_are_free = self.program.get(function).is_editable();
        // The deciding calls do the same in every copy.
        let states = copy.into_iter().chain(self.trie.decided[function.index()]);
        let links = states.flat_map(|state| self.forest.links_of(state));
        let mut steps: Vec<_> = links
            .map(|(_, link)| match link.key.callee() {
                Some(_) => Step {
                    key: link.key,
                    target: renumber(link.target),
                },
                None => {
                    let required = link.allowed.single();
                    let free = link.allowed.iter().last().filter(|_| hints_are_free);
                    Step::hinting(
                        link.key.call,
                        required.or(free).unwrap_or(AllocType::NotCold),
                    )
                }
            })
            .collect();
        // An allocation whose contexts all agree gets their hint on every path.
        for &call in self.program.calls_in(function) {
            if hints_are_free
                && self.program.callee(call) == Callee::Allocator
                && let Some(agreed) = self.trie.types_at[call.index()].single()
            {
                steps.push(Step::hinting(call, agreed));
            }
        }
        steps.sort_by_key(|step| step.key);
        steps.dedup_by_key(|step| step.key);
        steps
    }
}
