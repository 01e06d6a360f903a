//! Which of the module's source calls each frame of a profile stands for.

use std::borrow::Cow;

use heapsplit_profile::{Frame, Profile, stack_id};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::align::{Alignment, Leads, Placed, align, traded};
use super::frames::Frames;
use super::spots::Spots;
use crate::summary::{LINE_OFFSET_MASK, Summary};

/// A merged call, or a round of a loop, may replace this many inlined frames.
const MAX_MERGED_FRAMES: usize = 8;
/// Stands for no function of the module, where those are numbered from 1.
const OUTSIDE: u32 = 0;

/// For each frame of a profile, the spots. After the profile's own frames comes one for each spot.
pub(super) struct ProfileFrames<'a> {
    pub spots: &'a Spots,
    /// With the ids that the module knows their functions by.
    pub frames: &'a [Frame],
    every_spot: Vec<u32>,
    spots_of: Vec<SmallVec<[u32; 4]>>,
    /// Whether the frame is in an allocation function. It is empty if none is, as in most profiles.
    in_allocator: Vec<bool>,
    /// Whether the frame's function is unknown to the module.
    outside: Vec<bool>,
    /// Whether the optimiser removed the frame's call from a function that is otherwise the same.
    removed: Vec<bool>,
    /// For each function, its profiled calls to what it no longer calls at all.
    pub orphans: FxHashMap<u64, Vec<Placed>>,
    /// The calls to closures that may have taken each other's names.
    pub traded: FxHashSet<u32>,
}

impl<'a> ProfileFrames<'a> {
    pub fn new(
        summary: &Summary,
        spots: &'a Spots,
        profile: &Profile,
        frames: &'a [Frame],
    ) -> Self {
        let mut this = Self {
            spots,
            frames,
            every_spot: (0..spots.sources.len() as u32).collect(),
            spots_of: vec![SmallVec::new(); frames.len()],
            in_allocator: frames
                .iter()
                .map(|it| spots.allocators.contains(&it.function))
                .collect(),
            outside: frames
                .iter()
                .map(|it| !spots.calls_in.contains_key(&it.function))
                .collect(),
            removed: vec![false; frames.len()],
            orphans: FxHashMap::default(),
            traded: FxHashSet::default(),
        };
        if !this.in_allocator.contains(&true) {
            this.in_allocator.clear();
        }
        this.match_by_place(profile);
        this.match_by_file_and_line(summary, profile);
        for (at, frame) in (profile.frames())
            .iter()
            .enumerate()
            .filter(|_| !spots.by_stack_id.is_empty())
        {
            let id = stack_id(
                frame.function,
                frame.line_offset & LINE_OFFSET_MASK,
                frame.column,
            );
            this.spots_of[at].extend(spots.by_stack_id.get(&id).copied());
            this.removed[at] &= this.spots_of[at].is_empty();
        }
        for (found, outside) in this.spots_of.iter_mut().zip(&mut this.outside) {
            found.sort_unstable();
            found.dedup();
            *outside &= found.is_empty();
        }
        this
    }

    /// The frame that stands for just this spot.
    pub fn frame_of(&self, spot: u32) -> u32 {
        self.frames.len() as u32 + spot
    }

    fn function(&self, frame: u32) -> Option<u64> {
        match self.frames.get(frame as usize) {
            Some(frame) => Some(frame.function),
            None => Some(self.spots.sources[frame as usize - self.frames.len()]?.function),
        }
    }

    /// The stack from the call to the allocator outward.
    pub fn past_allocator<'s>(&self, stack: &'s [u32]) -> &'s [u32] {
        if self.in_allocator.is_empty() {
            return stack;
        }
        let inside = stack.iter().rposition(|&it| self.in_allocator[it as usize]);
        &stack[inside.map_or(0, |at| at + 1)..]
    }

    /// How many of the innermost frames are in functions that the module does not know.
    pub fn leading_outside(&self, stack: &[u32]) -> usize {
        stack.iter().take_while(|&&it| self.is_outside(it)).count()
    }

    /// The stack without the rounds of recursion that the optimiser turned into a loop. The
    /// module runs them all as one path, so their contexts must be weighed against each other.
    pub fn without_loops<'s>(&self, stack: &'s [u32]) -> Cow<'s, [u32]> {
        let is_removed = |frame: u32| self.removed[frame as usize];
        if !stack.iter().any(|&frame| is_removed(frame)) {
            return stack.into();
        }
        let function = |frame: u32| self.frames[frame as usize].function;
        let (mut kept, mut rest) = (vec![stack[0]], &stack[1..]);
        while let [next, outer @ ..] = rest {
            // A round may pass through functions that were inlined first.
            let callee = function(kept[kept.len() - 1]);
            let round = (rest.iter().take(MAX_MERGED_FRAMES))
                .take_while(|&&frame| !self.is_outside(frame))
                .position(|&frame| function(frame) == callee);
            match round.filter(|_| is_removed(*next)) {
                Some(last) => rest = &rest[last + 1..],
                None => {
                    kept.push(*next);
                    rest = outer;
                }
            }
        }
        kept.into()
    }

    /// For each frame, what the stacks show its call to lead to.
    fn leads_of_frames(&self, profile: &Profile) -> Vec<SmallVec<[Leads; 1]>> {
        let mut leads_of: Vec<SmallVec<[Leads; 1]>> = vec![SmallVec::new(); self.frames.len()];
        // Nearly every frame of every stack tells nothing new. To see that from one small record,
        // each frame has a number for its function, and the number that was last seen inside it.
        let mut numbers = FxHashMap::default();
        let mut seen: Vec<(u32, u32)> = (self.frames.iter().zip(&self.outside).zip(1..))
            .map(|((frame, &is_outside), next)| match is_outside {
                true => (OUTSIDE, OUTSIDE),
                false => (*numbers.entry(frame.function).or_insert(next), OUTSIDE),
            })
            .collect();
        for context in profile.contexts() {
            let stack = self.past_allocator(context.stack());
            let skipped = self.leading_outside(stack);
            let (mut inner, mut inner_number) =
                (skipped.checked_sub(1).map(|at| stack[at]), OUTSIDE);
            for &frame in &stack[skipped..] {
                let (number, last_inside) = &mut seen[frame as usize];
                if inner_number == OUTSIDE || inner_number != *last_inside {
                    let leads = match inner {
                        None => Leads::Out,
                        Some(it) if self.is_outside(it) => {
                            self.callee_in_place_of(frame).unwrap_or(Leads::Out)
                        }
                        Some(it) => Leads::Function(self.frames[it as usize].function),
                    };
                    let known = &mut leads_of[frame as usize];
                    // A few of an indirect call's targets are enough to tell what it is.
                    if known.len() < 4 && !known.contains(&leads) {
                        known.push(leads);
                    }
                    *last_inside = inner_number;
                }
                (inner, inner_number) = (Some(frame), *number);
            }
        }
        leads_of
    }

    fn match_by_place(&mut self, profile: &Profile) {
        let leads_of = self.leads_of_frames(profile);
        let mut profiled: FxHashMap<u64, Vec<Placed>> = FxHashMap::default();
        for ((frame, leads), id) in self.frames.iter().zip(leads_of).zip(0..) {
            if frame.column != Frame::ABSOLUTE_LINE {
                let place = Some((frame.line_offset & LINE_OFFSET_MASK, frame.column));
                let placed = leads.into_iter().map(|leads| Placed { place, leads, id });
                profiled.entry(frame.function).or_default().extend(placed);
            }
        }
        for (function, mut calls) in profiled {
            let Some(present) = self.spots.calls_in.get(&function) else {
                continue;
            };
            let without_columns = self.without_columns(&mut calls, present);
            calls.sort_unstable();
            let is_orphan = |call: &&Placed| {
                profile.frame_location(call.id).is_some()
                    && (present.iter()).all(|it| {
                        it.leads != call.leads
                            && (it.place, it.leads) != (call.place, Leads::Pointer)
                    })
            };
            for &orphan in calls.iter().filter(is_orphan) {
                self.orphans.entry(function).or_default().push(orphan);
            }
            let Alignment { pairs, moved } = align(
                &calls,
                without_columns.as_deref().unwrap_or(present),
                self.spots.inlined.contains(&function),
                |from, to| self.spots.reaches_by_tail_calls(from, to),
            );
            if moved {
                let twins = &self.spots.twins;
                self.traded
                    .extend(traded(&calls, present, |leads| match leads {
                        Leads::Function(callee) => twins.get(&callee).copied(),
                        _ => None,
                    }));
            }
            for call in &calls {
                self.removed[call.id as usize] = !moved;
            }
            for (frame, spot) in pairs {
                self.spots_of[frame as usize].push(spot);
                self.removed[frame as usize] = false;
            }
        }
    }

    /// What the module calls at this frame's place, whose profiled callee it does not know. That
    /// may have been renamed.
    pub fn callee_in_place_of(&self, frame: u32) -> Option<Leads> {
        let frame = self.frames[frame as usize];
        let place = Some((frame.line_offset, frame.column));
        let present = self.spots.calls_in.get(&frame.function)?;
        let from = present.partition_point(|call| call.place < place);
        let there = present[from..].iter().take_while(|it| it.place == place);
        // `Leads::Out` is the greatest, so a call that does leave the module is preferred.
        there.map(|it| it.leads).max()
    }

    /// Marks the profile's line-0 frames. If the others have no columns, returns the module's
    /// calls without theirs.
    fn without_columns(&self, profiled: &mut [Placed], present: &[Placed]) -> Option<Vec<Placed>> {
        let source = self.spots.sources[present.first()?.id as usize]?;
        let line_zero = source.line_offset.wrapping_sub(source.line) & LINE_OFFSET_MASK;
        for call in &mut *profiled {
            // After an edit above the function, its offset is only known to be negative.
            let negative = self.frames[call.id as usize].line_offset > u32::MAX / 2;
            call.place = call
                .place
                .filter(|&(line, column)| column != 0 || !(negative || line == line_zero));
        }
        let mut columns = profiled
            .iter()
            .filter_map(|it| it.place)
            .map(|place| place.1)
            .peekable();
        (columns.peek().is_some() && columns.all(|column| column == 0)).then(|| {
            let mut stripped: Vec<_> = present
                .iter()
                .map(|it| Placed {
                    place: it.place.map(|at| (at.0, 0)),
                    ..*it
                })
                .collect();
            stripped.sort_unstable();
            stripped
        })
    }

    /// DHAT without its binary gives only a file and a line.
    fn match_by_file_and_line(&mut self, summary: &Summary, profile: &Profile) {
        let file_name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
        let by_line = std::cell::LazyCell::new(|| {
            let mut by_line: FxHashMap<_, Vec<u32>> = FxHashMap::default();
            for (source, spot) in self.spots.sources.iter().zip(0..) {
                let Some(source) = source else { continue };
                by_line
                    .entry((file_name(&summary.file(source.file).name), source.line))
                    .or_default()
                    .push(spot);
            }
            by_line
        });
        for (_, at) in self
            .frames
            .iter()
            .zip(0..)
            .filter(|(it, _)| it.column == Frame::ABSOLUTE_LINE)
        {
            let found = profile
                .frame_location(at)
                .and_then(|(file, line)| by_line.get(&(file_name(file), line)));
            self.spots_of[at as usize].extend(found.into_iter().flatten().copied());
        }
    }
}

impl Frames for ProfileFrames<'_> {
    fn count(&self) -> usize {
        self.frames.len() + self.every_spot.len()
    }

    fn spots(&self, frame: u32) -> &[u32] {
        match self.spots_of.get(frame as usize) {
            Some(spots) => spots,
            None => &self.every_spot[frame as usize - self.frames.len()..][..1],
        }
    }

    fn is_outside(&self, frame: u32) -> bool {
        self.outside.get(frame as usize) == Some(&true)
    }

    fn merged_frames(&self, spot: u32, stack: &[u32]) -> Option<usize> {
        let source = self.spots.sources[spot as usize].filter(|source| source.line == 0)?;
        let mut near = stack.iter().take(MAX_MERGED_FRAMES);
        near.position(|&frame| self.function(frame) == Some(source.function))
            .map(|at| at + 1)
    }
}
