//! A module's contexts, from a profile or from its annotations.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use heapsplit_decide::{Decision, Heaps};
use heapsplit_llvm::{Allocators, Matching, Module, Unmatched};
use heapsplit_profile::Profile;

use super::{PolicyArgs, read_profiles};
use crate::timings::Timings;

/// Where the contexts come from.
#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Profile")]
pub(crate) struct ContextArgs {
    /// A heap profile in any supported format; several are summed [default: the module's annotations]
    #[arg(long = "profile", value_name = "FILE")]
    pub profiles: Vec<PathBuf>,
    /// The profiled executable, needed for a raw profile
    #[arg(long, value_name = "FILE", requires = "profiles")]
    pub binary: Option<PathBuf>,
    /// Treat calls to this function as allocations too
    #[arg(long = "allocator", value_name = "SYMBOL")]
    pub allocators: Vec<String>,
    /// Succeed even if no context matches the module
    #[arg(long)]
    pub allow_empty: bool,
    #[command(flatten)]
    pub policy: PolicyArgs,
}

/// The contexts of a module.
pub(crate) struct Contexts {
    pub matching: Matching,
    /// `None` if they are its annotations.
    pub rule: Option<Rule>,
    /// Their measures and frames, which only a whole report shows.
    pub profile: Option<Profile>,
}

/// How a profile's contexts got their types.
pub(crate) struct Rule {
    pub decision: Decision,
    /// What the user should know about the profile and its classes.
    pub notes: Vec<String>,
}

const NO_ANNOTATIONS: &str = "\
has no !memprof annotations, and no profile was given
  Either pass a profile:   --profile memprof.profraw.PID --binary INSTRUMENTED
  or annotate the module:  opt -passes='memprof-use<profile-filename=FILE>' -S
  Record one by building with clang -fmemory-profile -gmlt -fdebug-info-for-profiling.
  LLVM annotates only `operator new`. --allow-empty copies the module as it is.";

impl ContextArgs {
    /// `name` is what to call the module in a message.
    pub fn contexts(
        &self,
        module: &Module<'_>,
        name: &str,
        timings: &mut Timings,
    ) -> Result<Contexts> {
        let allocators = self
            .allocators
            .iter()
            .fold(Allocators::new(), Allocators::with);
        for absent in self.allocators.iter().filter(|it| !module.has_symbol(it)) {
            crate::tell(format_args!(
                "warning: {name} has no function {absent}; give --allocator its mangled name"
            ));
        }
        if self.profiles.is_empty() {
            if !self.allow_empty && !module.has_annotations() {
                bail!("{name} {NO_ANNOTATIONS}");
            }
            if self.policy != PolicyArgs::default() {
                crate::tell(
                    "warning: annotations are classed already; the classifying options apply only with --profile",
                );
            }
            let matching =
                Matching::from_annotations(module, &allocators).context(name.to_owned())?;
            timings.end("match");
            return Ok(Contexts {
                matching,
                rule: None,
                profile: None,
            });
        }
        let profile = read_profiles(&self.profiles, self.binary.as_deref())?;
        let decision = self.policy.decide(&profile, Heaps::All);
        timings.end("read profile");
        let contexts =
            Contexts::new(module, &allocators, profile, decision).context(name.to_owned())?;
        timings.end("match");
        if !self.allow_empty {
            contexts.require_match(module, name)?;
        }
        Ok(contexts)
    }
}

impl Contexts {
    /// Matches a profile, and gives its contexts the types and the worth that were decided.
    pub fn new(
        module: &Module<'_>,
        allocators: &Allocators,
        profile: Profile,
        decision: Decision,
    ) -> Result<Self> {
        let mut matching = Matching::from_profile(module, allocators, &profile, &decision.types())?;
        matching.set_worths(decision.choices().iter().map(|it| it.worth))?;
        let notes = profile.notes().chain(decision.thresholds().warnings());
        Ok(Self {
            matching,
            rule: Some(Rule {
                notes: notes.collect(),
                decision,
            }),
            profile: Some(profile),
        })
    }

    /// Fails if no context matches.
    pub fn require_match(&self, module: &Module<'_>, name: &str) -> Result<()> {
        let origins = self.matching.origins();
        if origins.iter().all(|origin| origin.unmatched().is_some()) {
            bail!(
                "no context of the profile matches {name}: {}",
                likely_cause(module, &self.matching)
            );
        }
        Ok(())
    }
}

fn likely_cause(module: &Module<'_>, matching: &Matching) -> &'static str {
    if matching.origins().is_empty() {
        "the profile is empty; was the program built with -gmlt -fdebug-info-for-profiling, and did it exit normally?"
    } else if !module.has_locations() {
        "the module has no debug locations; compile it with -gmlt -fdebug-info-for-profiling"
    } else if matching
        .origins()
        .iter()
        .any(|origin| origin.unmatched() == Some(Unmatched::Allocation))
    {
        "its functions are there but its allocation calls are not; record again after large edits, \
         and build both with -fdebug-info-for-profiling"
    } else {
        "none of its allocation calls is in this module; it may be another program's, one side may \
         lack -fdebug-info-for-profiling, or the allocator may need naming (heapsplit clone --allocator)"
    }
}
