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
pub(crate) struct ContextArgs {
    /// A heap profile in any supported format; several are summed [default: the module's annotations]
    #[arg(long = "profile", value_name = "FILE")]
    pub profiles: Vec<PathBuf>,
    /// A profiled program or shared library, or a folder of them; a raw profile needs one. Repeat it for more
    #[arg(long = "binary", value_name = "FILE", requires = "profiles")]
    pub binaries: Vec<PathBuf>,
    /// Treat calls to this function as allocations too
    #[arg(long = "allocator", value_name = "SYMBOL")]
    pub allocators: Vec<String>,
    /// Succeed even if no context matches the module
    #[arg(long)]
    pub allow_empty: bool,
    #[command(flatten)]
    pub policy: PolicyArgs,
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

impl ContextArgs {
    /// `shows_places` says whether the command will show where calls stand in the source.
    pub fn settings(&self, shows_places: bool) -> Settings {
        let allocators = self
            .allocators
            .iter()
            .fold(Allocators::new(), Allocators::with);
        Settings::new()
            .allocators(allocators)
            .detail(match self.profiles[..] {
                [] if shows_places => Detail::Full,
                [] => Detail::ForAnnotations,
                _ => Detail::ForProfile,
            })
    }

    /// The options that say how to class the contexts. The allocator is not ours, so every heap is kept.
    pub fn options(&self) -> Options {
        self.policy.options().heaps(Heaps::All)
    }

    /// Reads any profile, and checks that the options suit the module. `name` is what to call that.
    pub fn read<'a>(&'a self, module: &'a Module<'a>, name: &'a str) -> Result<Inputs<'a>> {
        for absent in self.allocators.iter().filter(|it| !module.has_symbol(it)) {
            tell(format_args!(
                "warning: {name} has no function {absent}; give --allocator its mangled name"
            ));
        }
        let mut profile = None;
        if !self.profiles.is_empty() {
            profile = Some(read_profiles(&self.profiles, &self.binaries)?);
        } else if !self.allow_empty && !module.has_annotations() {
            bail!("{name} {NO_ANNOTATIONS}");
        } else if self.policy != PolicyArgs::default() {
            tell(
                "warning: annotations are classed already; the classifying options apply only with --profile",
            );
        }
        Ok(Inputs {
            args: self,
            module,
            name,
            profile,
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
            Some(it) => {
                Matching::from_profile(summaries, it, &choose(it, &self.args.options()).types())
            }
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
        match self.args.allow_empty {
            true => Ok(()),
            false => require_match(matching, self.module, self.name),
        }
    }
}

/// Fails if there is a profile and none of its contexts matches.
pub(crate) fn require_match(matching: &Matching, module: &Module<'_>, name: &str) -> Result<()> {
    match why_nothing_matches(matching, module.has_locations()) {
        Some(cause) => bail!("no context of the profile matches {name}: {cause}"),
        None => Ok(()),
    }
}
