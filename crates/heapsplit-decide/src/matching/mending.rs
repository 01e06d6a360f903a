//! Rewriting the parts of a stack that the module spells differently.
//!
//! Another compiler brings another standard library, and an edit renames a function or puts one in
//! between. The program's own frames on either side are then *anchors*, and the frames between two
//! anchors are replaced by the module's cheapest chain of calls from one to the other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use heapsplit_profile::Profile;
use rustc_hash::{FxHashMap, FxHashSet};

use super::align::Leads;
use super::calls_by_spot::CallsBySpot;
use super::frames::Frames;
use super::profile_frames::ProfileFrames;

/// What the paths of Rust's and C++'s standard libraries hold.
const LIBRARY_FOLDERS: &[&str] = &["/rustc/", "/rust/deps/", "/rustlib/src/", "/include/c++/"];
/// What a frame costs that only one side has. A call in another place costs 1.
const ODD_FRAME: usize = 4;
/// A chain may differ in this many frames, and in half of those that it replaces.
const ODD_FRAMES_ALLOWED: usize = 4;
const MAX_STATES: usize = 4096;

/// A frame of a mended stack, and how many of the profile's frames are accounted for before it.
pub(super) type Mended = (u32, usize);

/// The frames to replace, outermost first, with the anchor outside them and the function of the one
/// inside them. With no such function they end at the allocator.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Gap {
    outer: u32,
    frames: Vec<u32>,
    inner: Option<u64>,
}

pub(super) struct Mender<'m> {
    calls: &'m CallsBySpot<'m>,
    frames: &'m ProfileFrames<'m>,
    profile: &'m Profile,
    profiled: FxHashSet<u64>,
    library: FxHashSet<u64>,
    /// Functions in which a call to one of the program's lost functions has no successor in its
    /// place. Their lines may have slid, so a like call there could be a neighbour.
    unsettled: FxHashSet<u64>,
    chains: FxHashMap<Gap, Option<Vec<u32>>>,
}

impl<'m> Mender<'m> {
    pub fn new(
        calls: &'m CallsBySpot<'m>,
        frames: &'m ProfileFrames<'m>,
        profile: &'m Profile,
    ) -> Self {
        let (summary, spots) = (calls.summary, frames.spots);
        let library = spots.calls_in.iter().filter_map(|(&function, calls)| {
            let file = summary.file(spots.sources[calls.first()?.id as usize]?.file);
            let path = format!("{}/{}", file.folder, file.name);
            is_in_library(&path).then_some(function)
        });
        let mut mender = Self {
            unsettled: FxHashSet::default(),
            profiled: frames.frames.iter().map(|it| it.function).collect(),
            library: library.collect(),
            chains: FxHashMap::default(),
            calls,
            frames,
            profile,
        };
        mender.unsettled = mender.find_unsettled();
        mender
    }

    fn find_unsettled(&self) -> FxHashSet<u64> {
        let is_lost = |frame: u32| self.frames.is_outside(frame) && self.is_own(frame);
        let has_successor = |frame: u32| match self.frames.callee_in_place_of(frame) {
            Some(Leads::Function(callee)) => !self.profiled.contains(&callee),
            other => other.is_some(),
        };
        let steps = self.profile.contexts().flat_map(|it| it.stack().windows(2));
        steps
            .filter(|step| is_lost(step[0]) && self.is_anchor(step[1]) && !has_successor(step[1]))
            .map(|step| self.function(step[1]))
            .collect()
    }

    fn function(&self, frame: u32) -> u64 {
        self.frames.frames[frame as usize].function
    }

    /// Whether the frame is in the program's own code, and the module still has that function.
    pub fn is_anchor(&self, frame: u32) -> bool {
        !self.frames.is_outside(frame) && !self.library.contains(&self.function(frame))
    }

    /// The same, but the function may be gone.
    pub fn is_own(&self, frame: u32) -> bool {
        let in_library =
            |(file, _): (&str, u32)| file.starts_with("library/") || is_in_library(file);
        match self.frames.is_outside(frame) {
            true => self
                .profile
                .frame_location(frame)
                .is_some_and(|it| !in_library(it)),
            false => self.is_anchor(frame),
        }
    }

    /// Whether the profile knows the frame's function and file, which it does not in other binaries.
    pub fn is_named(&self, frame: u32) -> bool {
        let function = self.profile.frames()[frame as usize].function;
        self.profile.function_name(function).is_some()
            && self.profile.frame_location(frame).is_some()
    }

    /// Frames for which no chain is found stay as they are.
    pub fn mend(&mut self, stack: &[u32]) -> Vec<Mended> {
        let (mut mended, mut start, mut inner) = (Vec::new(), 0, None);
        let kept = |range: std::ops::Range<usize>| range.map(|at| (stack[at], at));
        for (at, &outer) in stack.iter().enumerate() {
            if !self.is_anchor(outer) {
                continue;
            }
            let frames: Vec<_> = stack[start..at].iter().rev().copied().collect();
            let is_known = |&it: &u32| !self.frames.is_outside(it) || self.is_named(it);
            let chain = match frames.iter().all(is_known) {
                true => self.chain(Gap {
                    outer,
                    frames,
                    inner,
                }),
                false => None,
            };
            match chain {
                Some(chain) => mended.extend(chain.into_iter().map(|it| (it, start))),
                None => mended.extend(kept(start..at)),
            }
            mended.push((outer, at));
            (start, inner) = (at + 1, Some(self.function(outer)));
        }
        mended.extend(kept(start..stack.len()));
        mended
    }

    /// Innermost first.
    fn chain(&mut self, gap: Gap) -> Option<Vec<u32>> {
        if let Some(known) = self.chains.get(&gap) {
            return known.clone();
        }
        let is_blind = self.unsettled.contains(&self.function(gap.outer))
            && (gap.frames.first()).is_some_and(|&it| self.is_own(it));
        let chain = (!is_blind).then(|| Search::new(self, &gap).run()).flatten();
        self.chains.insert(gap, chain.clone());
        chain
    }
}

fn is_in_library(path: &str) -> bool {
    LIBRARY_FOLDERS.iter().any(|it| path.contains(it))
}

/// Where a chain has got to, and how many of the gap's frames it has passed. `None` is the end.
type State = Option<(Leads, usize)>;

/// The cheapest known way to a state.
#[derive(Clone, Copy)]
struct Way {
    cost: usize,
    /// The state before, and the frame that leads on from it, if it takes one.
    from: Option<(State, Option<u32>)>,
    /// Whether another call of the program's own would do as well.
    is_doubtful: bool,
}

/// Dijkstra's search, inward from the outer anchor.
struct Search<'s> {
    mender: &'s Mender<'s>,
    gap: &'s Gap,
    ways: FxHashMap<State, Way>,
    pending: BinaryHeap<Reverse<(usize, State)>>,
}

impl<'s> Search<'s> {
    fn new(mender: &'s Mender<'s>, gap: &'s Gap) -> Self {
        Self {
            mender,
            gap,
            ways: FxHashMap::default(),
            pending: BinaryHeap::new(),
        }
    }

    fn run(mut self) -> Option<Vec<u32>> {
        let (frames, outer) = (self.mender.frames, self.gap.outer);
        let calls = frames.spots.calls_in.get(&self.mender.function(outer))?;
        for call in calls
            .iter()
            .filter(|it| frames.spots(outer).contains(&it.id))
        {
            self.follow(call.id, call.leads, 0, 0, None);
        }
        while let Some(Reverse((cost, state))) = self.pending.pop() {
            if self.ways.len() > MAX_STATES {
                break;
            }
            match state {
                None => return self.frames_to_end(),
                Some(_) if cost > self.ways[&state].cost => {}
                Some((leads, passed)) => self.enter(leads, passed, cost),
            }
        }
        None
    }

    /// Takes the call at `spot`, which may be the chain's last.
    fn follow(
        &mut self,
        spot: u32,
        leads: Leads,
        passed: usize,
        cost: usize,
        from: Option<(State, Option<u32>)>,
    ) {
        let ends = match (leads, self.gap.inner) {
            (Leads::Function(function), inner) => inner == Some(function),
            (Leads::Pointer, inner) => inner.is_some(),
            (Leads::Out, inner) => inner.is_none() && self.mender.calls.allocates_at(spot),
        };
        if ends {
            self.reach(
                None,
                cost + ODD_FRAME * (self.gap.frames.len() - passed),
                from,
            );
        }
        if leads != Leads::Out {
            self.reach(Some((leads, passed)), cost, from);
        }
    }

    fn reach(&mut self, state: State, cost: usize, from: Option<(State, Option<u32>)>) {
        if cost > ODD_FRAME * (ODD_FRAMES_ALLOWED + self.gap.frames.len() / 2) {
            return;
        }
        match self.ways.get_mut(&state) {
            Some(known) if known.cost < cost => {}
            Some(known) if known.cost == cost => {
                let is_own = matches!(from, Some((Some((Leads::Function(it), _)), _))
                    if !self.mender.library.contains(&it));
                known.is_doubtful |= is_own && known.from != from;
            }
            _ => {
                let is_doubtful = false;
                self.ways.insert(
                    state,
                    Way {
                        cost,
                        from,
                        is_doubtful,
                    },
                );
                self.pending.push(Reverse((cost, state)));
            }
        }
    }

    /// Tries each call of a function that a chain has got to.
    fn enter(&mut self, leads: Leads, passed: usize, cost: usize) {
        let (mender, state) = (self.mender, Some((leads, passed)));
        let (frames, rest) = (mender.frames, &self.gap.frames[passed..]);
        let Leads::Function(function) = leads else {
            // Only the profile can say where a pointer leads.
            if let Some(&next) = rest.first() {
                let target = Leads::Function(mender.function(next));
                self.reach(Some((target, passed)), cost, Some((state, None)));
            }
            return;
        };
        let is_library = mender.library.contains(&function);
        if !is_library && mender.profiled.contains(&function) {
            return;
        }
        let own_frame = rest.iter().position(|&it| mender.function(it) == function);
        let unknown = rest.first().filter(|&&it| frames.is_outside(it));
        let old_place = unknown
            .map(|&it| frames.frames[it as usize])
            .map(|it| (it.line_offset, it.column));
        // New code may pass a call on. But what it allocates by itself is not the profile's, nor
        // is what it does in the place of a function that has gone.
        let may_pass_on =
            self.gap.inner.is_some() && !self.gap.frames.iter().any(|&it| mender.is_own(it));
        for call in frames.spots.calls_in.get(&function).into_iter().flatten() {
            let new_frame = frames.frame_of(call.id);
            let (frame, used, extra) = match own_frame {
                Some(at) if frames.spots(rest[at]).contains(&call.id) => {
                    (rest[at], at + 1, ODD_FRAME * at)
                }
                Some(at) => (new_frame, at + 1, ODD_FRAME * at + 1),
                // The function has only been renamed.
                None if old_place.is_some() && call.place == old_place => (new_frame, 1, 1),
                None if is_library => (new_frame, 0, ODD_FRAME),
                None if may_pass_on => (new_frame, 0, 2 * ODD_FRAME),
                None => continue,
            };
            self.follow(
                call.id,
                call.leads,
                passed + used,
                cost + extra,
                Some((state, Some(frame))),
            );
        }
    }

    fn frames_to_end(&self) -> Option<Vec<u32>> {
        let (mut frames, mut way) = (Vec::new(), self.ways[&None]);
        while !way.is_doubtful {
            let Some((state, frame)) = way.from else {
                return Some(frames);
            };
            frames.extend(frame);
            way = self.ways[&state];
        }
        None
    }
}
