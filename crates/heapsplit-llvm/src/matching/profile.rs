//! Contexts from a profile.

use heapsplit_graph::{AllocType, CallId, Callee};
use heapsplit_profile::Profile;

use super::call_index::CallIndex;
use super::collect::Collector;
use super::frames::Frames;
use super::profile_frames::ProfileFrames;
use super::spots::Spots;
use super::walk::{End, Paths, Walker};
use super::{Matching, Unmatched};
use crate::sites::Basis;
use crate::{Allocators, Error, Module, Sites};

pub(super) fn read(
    module: &Module<'_>,
    allocators: &Allocators,
    profile: &Profile,
    types: &[AllocType],
) -> Result<Matching, Error> {
    let (spots, chains) = Spots::new(module, allocators)?;
    let sites = Sites::describe(module, allocators, &chains, Basis::Profile)?;
    let frames = ProfileFrames::new(module, &spots, profile);
    let merged = spots.merged();
    let calls = CallIndex::new(module, &sites, &chains, &merged);
    let mut reader = StackReader::new(&calls, &frames, &merged);
    let has_callers = has_callers(module, &sites);
    let is_open = |outermost: CallId, end: End| {
        let function = sites.program.call(outermost).map(|it| it.0);
        end != End::Entered && function.is_some_and(|it| has_callers[it.index()])
    };

    let mut collector = Collector::new(&sites);
    let types = types.iter().chain(std::iter::repeat(&AllocType::NotCold));
    for (context, &alloc_type) in profile.contexts().zip(types) {
        let (paths, problem) = reader.read(context.stack());
        collector.add(paths, (alloc_type, context.bytes()), problem, is_open)?;
    }
    Ok(collector.finish(sites))
}

/// Finds the allocation call of each stack, and walks outward from it.
struct StackReader<'m> {
    calls: &'m CallIndex<'m>,
    frames: &'m ProfileFrames<'m>,
    walker: Walker<'m, ProfileFrames<'m>>,
    /// The allocation calls that have no line of their own.
    merged: Vec<CallId>,
    /// The allocation calls that come last, and so may have left no frame. Each uses 0 frames.
    frameless: Vec<(CallId, usize)>,
    starts: Vec<(CallId, usize)>,
}

impl<'m> StackReader<'m> {
    fn new(calls: &'m CallIndex<'m>, frames: &'m ProfileFrames<'m>, merged: &[bool]) -> Self {
        let CallIndex { module, sites, .. } = calls;
        let allocations = || sites.ids().filter(|&id| sites.allocates(id));
        let is_merged = |&id: &CallId| {
            calls
                .chain(id)
                .first()
                .is_some_and(|&it| merged[it as usize])
        };
        let comes_last = |&id: &CallId| module.calls[sites.first_call(id)].may_return_next;
        Self {
            calls,
            frames,
            walker: Walker::new(calls, frames),
            merged: allocations().filter(is_merged).collect(),
            frameless: allocations().filter(comes_last).map(|id| (id, 0)).collect(),
            starts: Vec::new(),
        }
    }

    fn read(&mut self, whole_stack: &[u32]) -> (&Paths, Option<Unmatched>) {
        let Self { calls, frames, .. } = *self;
        let stack = &frames.without_loops(frames.past_allocator(whole_stack))[..];
        let outside = frames.starts_outside(whole_stack)
            || stack
                .first()
                .is_none_or(|&it| calls.leaves_module(frames, it));
        let fitting = calls
            .calls_matching(frames, stack)
            .filter(|&id| calls.sites.allocates(id));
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
        (paths, problem)
    }
}

/// For each function, whether the module may call it. If not, a stack that ends there is whole.
fn has_callers(module: &Module<'_>, sites: &Sites) -> Vec<bool> {
    let mut called: Vec<_> = (0..module.functions.len() as u32)
        .map(|it| module.symbol_of(it).address_taken)
        .collect();
    for id in sites.ids() {
        if let Some((_, Callee::Direct(callee))) = sites.program.call(id) {
            called[callee.index()] = true;
        }
    }
    called
}
