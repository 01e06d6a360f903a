//! Tying contexts to the calls of a module.
//!
//! `annotations` and `profile` each say what their frames mean. From there on they share the way:
//! `walk` turns a stack into paths of calls, and `collect` adds those to the graph.
//!
//! A profile may be of an older build. `names` and `moved_bodies` find its functions again,
//! `align` their calls, and `mending` the frames between those that are left. `deciding` says when
//! inner frames are enough.

mod align;
mod annotations;
mod call_index;
mod chains;
mod collect;
mod debug_frames;
mod deciding;
mod frames;
mod gaps;
mod mending;
mod moved_bodies;
mod names;
mod profile;
mod profile_frames;
mod spots;
mod stacks;
mod walk;

use std::ops::Range;

pub(crate) use chains::Chains;
pub(crate) use debug_frames::{DebugFrames, SourceFrame};
use heapsplit_graph::{AllocType, ContextGraph, ContextId, Unlisted};
use heapsplit_profile::Profile;
pub(crate) use names::RecordedNames;

use crate::{Allocators, Error, Module, Sites};

/// A module's context graph, and how it came from the annotations or the profile.
#[derive(Debug)]
pub struct Matching {
    graph: ContextGraph,
    sites: Sites,
    origins: Vec<Origin>,
    unlisted: Unlisted,
}

/// One context of the annotations or the profile.
#[derive(Clone, Debug)]
pub struct Origin {
    alloc_type: AllocType,
    bytes: u64,
    paths: Range<u32>,
    unmatched: Option<Unmatched>,
    cut_short: bool,
    stopped_at: Option<u32>,
}

/// Why a context cannot be hinted in this module, whatever the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unmatched {
    /// The allocation call is in other code, such as a shared library.
    Outside,
    /// Its function is here, but no allocation call fits the innermost frame.
    Allocation,
    /// An outer frame fits no call, and the inner ones are not enough to go by.
    Caller,
    /// Its frames fit too many paths.
    TooManyPaths,
}

impl Matching {
    /// Reads the contexts in the module's `!memprof` metadata. All of them are open.
    ///
    /// LLVM prunes not-cold contexts from these, so plan with
    /// [`Unlisted::NotCold`](heapsplit_graph::Unlisted::NotCold).
    ///
    /// # Errors
    /// If the metadata is malformed, or stands for far more frames than the text could spell out.
    pub fn from_annotations(module: &Module<'_>, allocators: &Allocators) -> Result<Self, Error> {
        annotations::read(module, allocators)
    }

    /// Matches a profile's frames to calls. `types` has one entry for each of its contexts.
    /// Annotations and hints in the module are ignored, and are removed when it is written.
    ///
    /// # Errors
    /// If the contexts are too many for one graph, or the module's inlining is past all reason.
    pub fn from_profile(
        module: &Module<'_>,
        allocators: &Allocators,
        profile: &Profile,
        types: &[AllocType],
    ) -> Result<Self, Error> {
        profile::read(module, allocators, profile, types)
    }

    /// Gives each [origin](Self::origins) its [worth](ContextGraph::set_worth), in their order. It
    /// is shared among the origin's paths.
    ///
    /// # Errors
    /// If one of those paths has been removed from the graph.
    pub fn set_worths(&mut self, worths: impl IntoIterator<Item = u64>) -> Result<(), Error> {
        for (origin, worth) in self.origins.iter().zip(worths) {
            for path in origin.paths() {
                let share = worth.div_ceil(origin.paths.len() as u64);
                self.graph.set_worth(path, share)?;
            }
        }
        Ok(())
    }

    /// What a plan must assume of the paths that no context has. They may be busy if the contexts
    /// are annotations, or if much of an old profile's busy memory was not found again.
    pub fn unlisted(&self) -> Unlisted {
        self.unlisted
    }

    /// The context graph.
    pub fn graph(&self) -> &ContextGraph {
        &self.graph
    }

    /// The context graph, to plan or clone.
    pub fn graph_mut(&mut self) -> &mut ContextGraph {
        &mut self.graph
    }

    /// What the graph's ids stand for. With a plan, it is all that [`Module::write`] needs.
    pub fn sites(&self) -> &Sites {
        &self.sites
    }

    /// One entry for each context of the profile, or each annotation, in their order.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }
}

impl Origin {
    /// Its type.
    pub fn alloc_type(&self) -> AllocType {
        self.alloc_type
    }

    /// The bytes allocated, or 0 if they were not recorded.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Its contexts in the graph: one for each path of calls that its frames can mean.
    pub fn paths(&self) -> impl ExactSizeIterator<Item = ContextId> + use<> {
        self.paths.clone().map(ContextId::new)
    }

    /// Why it cannot be hinted. Any paths that it has then only guard against wrong hints.
    pub fn unmatched(&self) -> Option<Unmatched> {
        self.unmatched
    }

    /// Whether an outer frame fits no call, so that only the inner part is used.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }

    /// If the program has changed so that its type cannot be placed, the frame where matching
    /// stopped, as an index into [`Profile::frames`].
    pub fn stopped_at(&self) -> Option<u32> {
        self.stopped_at
    }
}
