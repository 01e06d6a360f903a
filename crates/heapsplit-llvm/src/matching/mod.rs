//! Tying contexts to the calls of a module.

mod align;
mod annotations;
mod chains;
mod gaps;
mod profile;
mod spots;
mod walk;

use std::ops::Range;

pub(crate) use chains::{Chains, DebugFrames, SourceFrame};
use heapsplit_graph::{AllocType, Context, ContextGraph, ContextId, FunctionId, Program};
use heapsplit_profile::Profile;
use walk::{End, Walker};

use crate::{Allocators, Error, Module, Sites};

/// A module's context graph, and how it came from the annotations or the profile.
#[derive(Debug)]
pub struct Matching {
    graph: ContextGraph,
    sites: Sites,
    origins: Vec<Origin>,
}

/// One context of the annotations or the profile.
#[derive(Clone, Debug)]
pub struct Origin {
    alloc_type: AllocType,
    bytes: u64,
    paths: Range<u32>,
    unmatched: Option<Unmatched>,
    cut_short: bool,
}

/// Why a context cannot be hinted in this module, whatever the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unmatched {
    /// The allocation call is in other code, such as a shared library.
    Outside,
    /// Its function is here, but no allocation call fits the innermost frame.
    Allocation,
    /// A frame of the annotation fits no call.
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
    /// If the metadata is malformed.
    pub fn from_annotations(module: &Module<'_>, allocators: &Allocators) -> Result<Self, Error> {
        annotations::read(module, allocators)
    }

    /// Matches a profile's frames to calls. `types` has one entry for each of its contexts.
    /// Annotations and hints in the module are ignored, and are removed when it is written.
    ///
    /// # Errors
    /// If the contexts are too many for one graph.
    pub fn from_profile(
        module: &Module<'_>,
        allocators: &Allocators,
        profile: &Profile,
        types: &[AllocType],
    ) -> Result<Self, Error> {
        profile::read(module, allocators, profile, types)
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
}

/// Gathers the walker's paths into a graph.
struct Collector {
    graph: ContextGraph,
    origins: Vec<Origin>,
    path_count: u32,
}

impl Collector {
    fn new(program: Program) -> Self {
        Self {
            graph: ContextGraph::new(program),
            origins: Vec::new(),
            path_count: 0,
        }
    }

    fn program(&self) -> &Program {
        self.graph.program()
    }

    fn add(
        &mut self,
        walker: &Walker<'_>,
        alloc_type: AllocType,
        bytes: u64,
        unmatched: Option<Unmatched>,
        is_open: impl Fn((FunctionId, End)) -> bool,
    ) -> Result<(), Error> {
        let first = self.path_count;
        // An unmatched context gets no hint of its own. If it is busy it still rules others out.
        for path in walker
            .paths
            .iter()
            .filter(|_| unmatched.is_none() || !alloc_type.is_hint())
        {
            let frames = &walker.calls[path.calls.clone()];
            let open = self
                .program()
                .call(frames[0])
                .is_some_and(|(function, _)| is_open((function, path.end)));
            let share = bytes.div_ceil(walker.paths.len() as u64);
            self.graph
                .add_context(Context::new(frames, alloc_type, share).open(open))?;
            self.path_count += 1;
        }
        let cut_short = walker.paths.iter().any(|path| path.end == End::Lost);
        self.origins.push(Origin {
            alloc_type,
            bytes,
            paths: first..self.path_count,
            unmatched,
            cut_short,
        });
        Ok(())
    }

    fn finish(self, mut sites: Sites) -> Matching {
        for call in self
            .graph
            .contexts()
            .filter_map(|(_, context)| context.frames().last())
        {
            sites.profiled[call.index()] = Some(true);
        }
        Matching {
            graph: self.graph,
            sites,
            origins: self.origins,
        }
    }
}
