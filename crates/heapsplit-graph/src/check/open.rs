//! Following contexts from every copy of their first function.
//!
//! The walk runs outward from each allocation. For each path suffix that some contexts share, it
//! works out the hint that the suffix reaches from each copy of its outermost function.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Checker, Fault};
use crate::{AllocType, AllocTypes, CallId, Callee, ContextId, FunctionId, Unlisted};

/// A path suffix that is yet to be checked.
struct Suffix {
    /// Its outermost call.
    call: CallId,
    length: usize,
    /// The contexts that end with it, as a range of `Walk::members`.
    members: Range<usize>,
    /// The hint from each copy, as a range of `Walk::reached`.
    reached: Range<usize>,
    /// The types of the longest open contexts that are suffixes of this one.
    granted: AllocTypes,
}

#[derive(Clone, Copy)]
struct Member<'a> {
    /// The frame just outside the current suffix, if the context has one.
    next: Option<CallId>,
    id: ContextId,
    frames: &'a [CallId],
}

struct Walk<'a> {
    checker: &'a Checker<'a>,
    members: Vec<Member<'a>>,
    reached: Vec<AllocType>,
    pending: Vec<Suffix>,
    /// For a call and its callee, the copy that each copy of the caller reaches.
    targets: FxHashMap<(CallId, FunctionId), Vec<u32>>,
    /// How many known calls lead to each copy. Empty unless unlisted paths must be not-cold.
    known_callers: Vec<Vec<u32>>,
}

impl Checker<'_> {
    pub(super) fn check_from_every_copy(&self) -> Result<(), Fault> {
        let members = self.graph.contexts().map(|(id, context)| Member {
            next: None,
            id,
            frames: context.frames(),
        });
        let mut walk = Walk {
            checker: self,
            members: members.collect(),
            reached: Vec::new(),
            pending: Vec::new(),
            targets: FxHashMap::default(),
            known_callers: self.known_callers(),
        };
        walk.start();
        while let Some(suffix) = walk.pending.pop() {
            walk.visit(suffix)?;
        }
        Ok(())
    }

    fn copy_count(&self, function: FunctionId) -> usize {
        self.plan.copies(function).len().max(1)
    }

    /// The copy of `callee` that `call` reaches from each copy of its own function.
    fn targets(&self, call: CallId, callee: FunctionId) -> Vec<u32> {
        let caller = self.graph.program().caller(call);
        let copies = self.plan.copies(caller).iter();
        let mut targets: Vec<_> = copies.map(|copy| copy.target(call, callee)).collect();
        targets.resize(self.copy_count(caller), 0);
        targets
    }

    /// An original that cannot be edited counts as outside code, as does an unpromoted call.
    fn is_known_caller(&self, call: CallId, copy: usize, target: u32) -> bool {
        let program = self.graph.program();
        let direct = matches!(program.callee(call), Callee::Direct(_));
        target != 0 || (direct && (copy != 0 || program.get(program.caller(call)).is_editable()))
    }

    fn known_callers(&self) -> Vec<Vec<u32>> {
        if self.plan.unlisted != Unlisted::NotCold {
            return Vec::new();
        }
        let program = self.graph.program();
        let mut counts: Vec<_> = program
            .functions()
            .map(|(f, _)| vec![0; self.copy_count(f)])
            .collect();
        for (id, function) in program.functions() {
            let editable_copies = self.copy_count(id) as u32 - u32::from(!function.is_editable());
            for (_, callee) in program.direct_calls(id) {
                counts[callee.index()][0] += editable_copies;
            }
            for route in self.plan.copies(id).iter().flat_map(|copy| copy.routes()) {
                counts[route.callee.index()][route.copy as usize] += 1;
                if program.callee(route.call) != Callee::Indirect {
                    counts[route.callee.index()][0] -= 1;
                }
            }
        }
        counts
    }
}

impl Walk<'_> {
    fn start(&mut self) {
        let Checker { graph, plan, .. } = self.checker;
        for (call, members) in self.split(0..self.members.len(), 0).1 {
            let copies = plan.copies(graph.program().caller(call));
            let start = self.reached.len();
            self.reached
                .extend(copies.iter().map(|copy| copy.hint(call)));
            self.reached
                .resize(start + copies.len().max(1), AllocType::NotCold);
            let reached = start..self.reached.len();
            self.pending.push(Suffix {
                call,
                length: 1,
                members,
                reached,
                granted: AllocTypes::NONE,
            });
        }
    }

    /// Splits the contexts of a suffix into those that end here and a group for each next frame.
    fn split(
        &mut self,
        range: Range<usize>,
        length: usize,
    ) -> (Range<usize>, Vec<(CallId, Range<usize>)>) {
        let members = &mut self.members[range.clone()];
        for member in &mut *members {
            member.next = member
                .frames
                .len()
                .checked_sub(length + 1)
                .map(|at| member.frames[at]);
        }
        members.sort_unstable_by_key(|member| member.next);
        let (mut ended, mut groups, mut start) =
            (range.start..range.start, Vec::new(), range.start);
        for group in members.chunk_by(|a, b| a.next == b.next) {
            let span = start..start + group.len();
            start = span.end;
            match group[0].next {
                Some(call) => groups.push((call, span)),
                None => ended = span,
            }
        }
        (ended, groups)
    }

    fn visit(&mut self, suffix: Suffix) -> Result<(), Fault> {
        let checker = self.checker;
        let function = checker.graph.program().caller(suffix.call);
        self.reached.truncate(suffix.reached.end);
        let (ended, groups) = self.split(suffix.members.clone(), suffix.length);
        let (open, complete) = self.judge_ended(&suffix, ended)?;
        let granted = if open.is_empty() {
            suffix.granted
        } else {
            open
        };

        // A copy that gives an ungranted hint may be called only along longer contexts.
        let ungranted = |hint: AllocType| hint.is_hint() && !granted.contains(hint);
        let mut stray_callers = 0;
        if let Some(known) = self.known_callers.get(function.index()) {
            let reached = &self.reached[suffix.reached.clone()];
            let entered = checker.graph.program().get(function).is_entry();
            stray_callers +=
                i64::from(entered && ungranted(reached[0]) && !complete.contains(reached[0]));
            let counts = reached
                .iter()
                .zip(known)
                .filter(|&(&hint, _)| ungranted(hint));
            stray_callers += counts.map(|(_, &count)| i64::from(count)).sum::<i64>();
        }
        // If every copy gives one hint, so does every caller, and its routes need no look.
        let first = self.reached[suffix.reached.start];
        let others = &self.reached[suffix.reached.clone()];
        let is_settled = (self.known_callers.is_empty() || !ungranted(first))
            && others
                .iter()
                .fold(true, |same, &hint| same & (hint == first));
        for (call, members) in groups {
            let caller = checker.graph.program().caller(call);
            let start = self.reached.len();
            if is_settled {
                self.reached
                    .resize(start + checker.copy_count(caller), first);
            } else {
                let targets = self.targets.entry((call, function));
                let targets = targets.or_insert_with(|| checker.targets(call, function));
                for (copy, &target) in targets.iter().enumerate() {
                    let hint = self.reached[suffix.reached.start + target as usize];
                    self.reached.push(hint);
                    stray_callers -=
                        i64::from(ungranted(hint) && checker.is_known_caller(call, copy, target));
                }
            }
            let reached = start..self.reached.len();
            // A call that is not known to the plan enters the original just as outside code does.
            let granted = if checker.is_known_caller(call, 0, 0) {
                granted
            } else {
                granted | complete
            };
            self.pending.push(Suffix {
                call,
                length: suffix.length + 1,
                members,
                reached,
                granted,
            });
        }
        if stray_callers > 0 {
            let allocation = checker
                .graph
                .get(self.members[suffix.members.start].id)
                .allocation();
            return Err(Fault::UnaskedHint(allocation));
        }
        Ok(())
    }

    /// Judges the open contexts that are exactly this suffix. Returns the types of the open and
    /// of the complete ones.
    fn judge_ended(
        &self,
        suffix: &Suffix,
        ended: Range<usize>,
    ) -> Result<(AllocTypes, AllocTypes), Fault> {
        let graph = self.checker.graph;
        let (mut open, mut complete) = (AllocTypes::NONE, AllocTypes::NONE);
        for member in &self.members[ended.clone()] {
            let context = graph.get(member.id);
            *(if context.is_open() {
                &mut open
            } else {
                &mut complete
            }) |= context.alloc_type().into();
        }
        if open.is_empty() {
            return Ok((open, complete));
        }
        let longer = self.members[ended.end..suffix.members.end].iter();
        let overriding = complete
            | longer
                .map(|member| graph.get(member.id).alloc_type())
                .collect();

        // An original that cannot be edited is not expected to deliver, once copies stand in for it.
        let hints = &self.reached[suffix.reached.clone()];
        let editable = graph
            .program()
            .get(graph.program().caller(suffix.call))
            .is_editable();
        let excused = usize::from(!editable && hints.len() > 1 && !hints[0].is_hint());
        let reached: AllocTypes = hints[excused..].iter().copied().collect();

        for member in self.members[ended]
            .iter()
            .filter(|member| graph.get(member.id).is_open())
        {
            let wanted = graph.get(member.id).alloc_type();
            for hint in reached.iter() {
                let overridden = overriding
                    .iter()
                    .any(|other| other != wanted && (other == hint || hint == AllocType::NotCold));
                if !overridden {
                    self.checker.judge(member.id, hint)?;
                }
            }
        }
        Ok((open, complete))
    }
}
