//! A module's contexts, from a profile or from its annotations.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use heapsplit_decide::{Decision, Heaps, Matching, Options, Summary, choose, decide};
use heapsplit_llvm::{Allocators, Detail, Module, Settings};
use heapsplit_profile::Profile;
use heapsplit_report::why_nothing_matches;

use super::policy::PolicyArgs;
use super::profiles::read_profiles;
use crate::messages::tell;

/// Where the contexts come from.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Profile")]
pub(crate) struct ProfileArgs {
    /// A heap profile in any supported format; several are summed [default: the module's annotations]
    #[arg(long = "profile", value_name = "FILE")]
    pub profiles: Vec<PathBuf>,
    /// A profiled program or shared library, or a folder of them; a raw profile needs one. Repeat it for more
    #[arg(long = "binary", value_name = "FILE", requires = "profiles")]
    pub binaries: Vec<PathBuf>,
    /// Succeed even if no context matches the module
    #[arg(long)]
    pub allow_empty: bool,
    #[command(flatten)]
    pub policy: PolicyArgs,
}

/// Which calls allocate.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct AllocatorArgs {
    /// Treat calls to this function as allocations too
    #[arg(long = "allocator", value_name = "SYMBOL")]
    allocators: Vec<String>,
}

/// Both, for the commands that take a whole program's module.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Profile")]
pub(crate) struct ContextArgs {
    #[command(flatten)]
    allocators: AllocatorArgs,
    #[command(flatten)]
    pub source: ProfileArgs,
}

const NO_ANNOTATIONS: &str = "\
has no !memprof annotations, and no profile was given
  Either pass a profile:   --profile memprof.profraw.PID --binary INSTRUMENTED
  or annotate the module:  opt -passes='memprof-use<profile-filename=FILE>' -S
  Record one by building with clang -fmemory-profile -gmlt -fdebug-info-for-profiling.
  LLVM annotates only `operator new`. --allow-empty copies the module as it is.";

/// A module, ready to be matched.
pub(crate) struct Inputs<'a> {
    args: &'a ContextArgs,
    module: &'a Module<'a>,
    name: &'a str,
    profile: Option<Profile>,
}

impl AllocatorArgs {
    pub fn settings(&self) -> Settings {
        Settings::new()
            .allocators((self.allocators.iter()).fold(Allocators::new(), Allocators::with))
    }
}

impl ProfileArgs {
    /// The options that say how to class the contexts. The allocator is not ours, so every heap is kept.
    pub fn options(&self) -> Options {
        self.policy.options().heaps(Heaps::All)
    }

    /// Reads the profile, or else checks that the program's annotations will do. `name` is what to call that.
    pub fn read(
        &self,
        has_annotations: impl FnOnce() -> bool,
        name: &str,
    ) -> Result<Option<Profile>> {
        if !self.profiles.is_empty() {
            return read_profiles(&self.profiles, &self.binaries).map(Some);
        } else if !self.allow_empty && !has_annotations() {
            bail!("{name} {NO_ANNOTATIONS}");
        } else if self.policy != PolicyArgs::default() {
            tell(
                "warning: annotations are classed already; the classifying options apply only with --profile",
            );
        }
        Ok(None)
    }

    /// Fails if no context of the profile matches, unless that is allowed.
    pub fn check(&self, matching: &Matching, has_locations: bool, name: &str) -> Result<()> {
        match self.allow_empty {
            true => Ok(()),
            false => require_match(matching, has_locations, name),
        }
    }
}

impl ContextArgs {
    /// `shows_places` says whether the command will show where calls stand in the source.
    pub fn settings(&self, shows_places: bool) -> Settings {
        self.allocators
            .settings()
            .detail(match self.source.profiles[..] {
                [] if shows_places => Detail::Full,
                [] => Detail::ForAnnotations,
                _ => Detail::ForProfile,
            })
    }

    /// Reads any profile, and checks that the options suit the module. `name` is what to call that.
    pub fn read<'a>(&'a self, module: &'a Module<'a>, name: &'a str) -> Result<Inputs<'a>> {
        for absent in self
            .allocators
            .allocators
            .iter()
            .filter(|it| !module.has_symbol(it))
        {
            tell(format_args!(
                "warning: {name} has no function {absent}; give --allocator its mangled name"
            ));
        }
        Ok(Inputs {
            args: self,
            module,
            name,
            profile: self.source.read(|| module.has_annotations(), name)?,
        })
    }
}

impl Inputs<'_> {
    /// Matches and plans.
    pub fn decide(mut self, settings: &Settings, options: &Options) -> Result<Decision> {
        let decision = decide([self.summary(settings)?], self.profile.take(), options);
        let decision = decision.context(self.name.to_owned())?;
        self.check(decision.matching())?;
        Ok(decision)
    }

    /// Only matches.
    pub fn matching(self) -> Result<Matching> {
        let summaries = [self.summary(&self.args.settings(true))?];
        let matching = match &self.profile {
            Some(it) => Matching::from_profile(
                summaries,
                it,
                &choose(it, &self.args.source.options()).types(),
            ),
            None => Matching::from_annotations(summaries),
        };
        let matching = matching.context(self.name.to_owned())?;
        self.check(&matching)?;
        Ok(matching)
    }

    fn summary(&self, settings: &Settings) -> Result<Summary> {
        (self.module.summarise(self.name, settings)).context(self.name.to_owned())
    }

    fn check(&self, matching: &Matching) -> Result<()> {
        (self.args.source).check(matching, self.module.has_locations(), self.name)
    }
}

/// Fails if there is a profile and none of its contexts matches.
pub(crate) fn require_match(matching: &Matching, has_locations: bool, name: &str) -> Result<()> {
    match why_nothing_matches(matching, has_locations) {
        Some(cause) => bail!("no context of the profile matches {name}: {cause}"),
        None => Ok(()),
    }
}
