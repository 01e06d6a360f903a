//! Tying contexts to the calls of a program.
//!
//! `annotations` and `profile` each say what their frames mean, in terms of `spots`. From there on
//! they share the way: `walk` turns a stack into paths of calls, with any `tail_calls` that it
//! lacks, and `collect` adds those to the graph. "The module" here is the whole program, since
//! the summaries have been linked into one.
//!
//! A profile may be of an older build. `names` and `moved_bodies` find its functions again,
//! `align` their calls, and `mending` the frames between those that are left. `deciding` says when
//! inner frames are enough.

mod align;
mod annotations;
mod calls_by_spot;
mod chains;
mod collect;
mod deciding;
mod frames;
mod mending;
mod moved_bodies;
mod names;
mod numbering;
mod origin;
mod profile;
mod profile_frames;
mod spots;
mod stacks;
mod tail_calls;
mod walk;

use std::sync::Arc;

use collect::Collected;
use heapsplit_graph::{AllocType, CallId, ContextGraph, FunctionId, Plan, Program, Unlisted};
use heapsplit_profile::Profile;
pub(crate) use names::RecordedNames;
use numbering::Basis;
pub use origin::{Origin, Unmatched};

use crate::link::{Extent, link};
use crate::slice::Cutter;
use crate::{Call, CallIndex, Error, FunctionIndex, Position, Slice, Summary};

/// A map whose entries own memory. It visits and frees them in the order in which they were made,
/// which in a large program is much faster than the order of their hashes.
type OrderedMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;

/// A program's context graph, and how it came from the summaries and the contexts.
///
/// [`decide`](crate::decide) makes one and plans it. Make one yourself to clone by your own rule.
#[derive(Debug)]
pub struct Matching {
    /// The summaries, linked.
    whole: Summary,
    extents: Vec<Extent>,
    found: Collected,
}

impl Matching {
    /// Reads the contexts in the calls' [annotations](Call::annotations). All of them are open.
    ///
    /// # Errors
    /// If the summaries are unsound or do not link, or the contexts are too many for one graph.
    pub fn from_annotations(summaries: impl IntoIterator<Item = Summary>) -> Result<Self, Error> {
        Self::new(summaries.into_iter().collect(), &annotations::read)
    }

    /// Matches a profile's frames to calls. `types` has one entry for each of its contexts.
    ///
    /// # Errors
    /// As for [`from_annotations`](Self::from_annotations).
    pub fn from_profile(
        summaries: impl IntoIterator<Item = Summary>,
        profile: &Profile,
        types: &[AllocType],
    ) -> Result<Self, Error> {
        Self::new(summaries.into_iter().collect(), &|whole| {
            profile::read(whole, profile, types)
        })
    }

    fn new(
        summaries: Vec<Summary>,
        read: &dyn Fn(&Summary) -> Result<Collected, Error>,
    ) -> Result<Self, Error> {
        let (mut whole, extents) = link(summaries)?;
        let found = read(&whole)?;
        // Annotations can be most of a summary, and the graph now has all that they say.
        whole.calls.iter_mut().for_each(|it| it.earlier = None);
        Ok(Self {
            whole,
            extents,
            found,
        })
    }

    /// Gives each origin its [worth](ContextGraph::set_worth), which its paths share.
    pub(crate) fn set_worths(&mut self, worths: impl Iterator<Item = u64>) -> Result<(), Error> {
        for (origin, worth) in self.found.origins.iter().zip(worths) {
            for path in origin.paths() {
                let share = worth.div_ceil(origin.paths().len() as u64);
                self.found.graph.set_worth(path, share)?;
            }
        }
        Ok(())
    }

    /// Says of each origin whether it [is shared](Origin::is_shared).
    pub(crate) fn set_shared(&mut self, shared: impl Iterator<Item = bool>) {
        for (origin, is_shared) in self.found.origins.iter_mut().zip(shared) {
            origin.is_shared = is_shared;
        }
    }

    /// Whether the contexts are a profile's, and not annotations.
    pub fn is_of_profile(&self) -> bool {
        self.found.numbering.basis == Basis::Profile
    }

    /// What a plan must assume of the paths that no context has. They may be busy if the contexts
    /// are annotations, or if much of an old profile's busy memory was not found again.
    pub fn unlisted(&self) -> Unlisted {
        self.found.unlisted
    }

    /// The functions and calls that the graph runs through.
    pub fn program(&self) -> &Arc<Program> {
        &self.found.numbering.program
    }

    /// The context graph.
    pub fn graph(&self) -> &ContextGraph {
        &self.found.graph
    }

    /// The context graph, to plan or clone.
    pub fn graph_mut(&mut self) -> &mut ContextGraph {
        &mut self.found.graph
    }

    /// One entry for each context of the profile, or each annotation, in their order.
    pub fn origins(&self) -> &[Origin] {
        &self.found.origins
    }

    /// The id that the graph and the plan have for a function of the summary in this position.
    /// With one summary, the id and the index are the same number.
    pub fn function_id(&self, summary: usize, function: FunctionIndex) -> Option<FunctionId> {
        let mut functions = self.extents.get(summary)?.functions.clone();
        Some(FunctionId::new(functions.nth(function.index())? as u32))
    }

    /// The same for a call. One that leaves the program without allocating has no id. Calls of one
    /// function that no profile could tell apart, as after loop unrolling, share one.
    pub fn call_id(&self, summary: usize, call: CallIndex) -> Option<CallId> {
        let mut calls = self.extents.get(summary)?.calls.clone();
        self.found.numbering.id_of[calls.nth(call.index())?]
    }

    /// For each call's id, whether some context ends there.
    #[doc(hidden)]
    pub fn context_ends(&self) -> Vec<bool> {
        let mut ends = vec![false; self.found.numbering.ids().len()];
        for call in (self.graph().contexts()).filter_map(|it| it.1.frames().last()) {
            ends[call.index()] = true;
        }
        ends
    }

    /// Each summary's part of a plan that was made for this program.
    pub(crate) fn slices(&self, plan: &Plan) -> Vec<Slice> {
        let cutter = Cutter {
            program: self.program(),
            plan,
            extents: &self.extents,
            whole: &self.whole,
            id_of: &self.found.numbering.id_of,
            ends_context: &self.context_ends(),
            is_of_profile: self.is_of_profile(),
        };
        cutter.slices()
    }

    /// Where a call stands in the source, and then each place that it was inlined into.
    pub fn positions(&self, call: CallId) -> impl Iterator<Item = Position<'_>> {
        let location = self.call(call).and_then(|it| it.location);
        (self.whole.inlining(location)).map(|it| self.whole.position(it))
    }

    /// What the summary gave as a function's [obstacle](crate::Function::obstacle).
    pub fn obstacle(&self, function: FunctionId) -> Option<&str> {
        self.whole
            .functions
            .get(function.index())?
            .obstacle
            .as_deref()
    }

    /// The first call with this id.
    pub(crate) fn call(&self, id: CallId) -> Option<&Call> {
        let numbering = &self.found.numbering;
        (id.index() < numbering.ids().len()).then(|| &self.whole.calls[numbering.first_call(id)])
    }
}
