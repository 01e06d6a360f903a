//! Summarising and matching in one step, for a program that is one module.

use heapsplit_decide::Origin;
use heapsplit_graph::{AllocType, ContextGraph};
use heapsplit_profile::Profile;

use crate::{Allocators, Detail, Error, Module, Settings, Sites};

/// What a summary is called that is never shown.
const NAME: &str = "the module";

/// A module's context graph, and how it came from the annotations or the profile.
///
/// This is [`heapsplit_decide::Matching`] together with the module's [`Sites`].
#[derive(Debug)]
pub struct Matching {
    pub(crate) matched: heapsplit_decide::Matching,
    sites: Sites,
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
        let settings = Settings::new().allocators(allocators.clone());
        let summary = module.summarise(NAME, &settings.detail(Detail::ForAnnotations))?;
        Self::new(
            module,
            heapsplit_decide::Matching::from_annotations([summary])?,
        )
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
        let settings = Settings::new().allocators(allocators.clone());
        let summary = module.summarise(NAME, &settings.detail(Detail::ForProfile))?;
        Self::new(
            module,
            heapsplit_decide::Matching::from_profile([summary], profile, types)?,
        )
    }

    fn new(module: &Module<'_>, matched: heapsplit_decide::Matching) -> Result<Self, Error> {
        let sites = Sites::new(module, &matched)?;
        Ok(Self { matched, sites })
    }

    /// The context graph.
    pub fn graph(&self) -> &ContextGraph {
        self.matched.graph()
    }

    /// The context graph, to plan or clone.
    pub fn graph_mut(&mut self) -> &mut ContextGraph {
        self.matched.graph_mut()
    }

    /// What the graph's ids stand for. With a plan, it is all that [`Module::write`] needs.
    pub fn sites(&self) -> &Sites {
        &self.sites
    }

    /// One entry for each context of the profile, or each annotation, in their order.
    pub fn origins(&self) -> &[Origin] {
        self.matched.origins()
    }
}
