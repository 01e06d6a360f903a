//! From a whole program's module to its object file, whichever compiler made the module.

use std::path::PathBuf;

use anyhow::{Context, Result};
use heapsplit_build::{Llvm, Unit};
use heapsplit_llvm::{Allocators, Delivery, Module};
use heapsplit_runtime::Runtime;

use crate::gain::{self, Gain};
use crate::inputs::{Contexts, PolicyArgs, read_profiles};
use crate::planning::PlanArgs;
use crate::reporting::{Planned, ReportArgs};

const DEFAULT_GROWTH: f64 = 0.1;

/// The options of a split build.
#[derive(clap::Args, Clone, Default)]
pub(crate) struct SplitArgs {
    /// Keep even the heaps that are not expected to pay for themselves
    #[arg(long)]
    pub all_heaps: bool,
    /// The profiled executable, for a raw profile.
    #[arg(skip)]
    pub binary: Option<PathBuf>,
    /// Whether a profile that matches nothing is only a warning.
    #[arg(skip)]
    pub allow_empty: bool,
    /// The default growth cap allows at least this many instructions.
    #[arg(skip)]
    pub least_cap: u64,
    #[command(flatten)]
    pub policy: PolicyArgs,
    #[command(flatten)]
    pub planning: PlanArgs,
    #[command(flatten)]
    pub reporting: ReportArgs,
}

/// Which program to make.
#[derive(Clone, Copy)]
pub(crate) enum Mode<'a> {
    Record,
    NoHints,
    /// Split by the sum of these profiles.
    Use(&'a SplitArgs, &'a [PathBuf]),
}

impl Mode<'_> {
    pub fn runtime(self) -> Runtime {
        match self {
            Self::Record => Runtime::Recorder,
            Self::NoHints | Self::Use(..) => Runtime::Heaps,
        }
    }
}

pub(crate) struct Pipeline<'a> {
    pub llvm: &'a Llvm,
    /// What to call the program in a message.
    pub name: &'a str,
    pub allocators: Allocators,
    pub delivery: Delivery,
}

/// Says what is about to take a while, in cargo's style.
pub(crate) fn progress(verb: &str, what: impl std::fmt::Display) {
    crate::tell(format_args!("{verb:>12} {what}"));
}

impl Pipeline<'_> {
    /// The module's text after `passes`.
    pub fn optimise(&self, mut unit: Unit, passes: Option<&str>) -> Result<Vec<u8>> {
        unit.verify()?;
        if let Some(passes) = passes {
            progress("Optimising", format_args!("{} as one module", self.name));
            unit.run_passes(passes)?;
            unit.verify()?;
        }
        Ok(unit.text())
    }

    /// The object file to link with [`Mode::runtime`].
    pub fn compile(&self, text: &[u8], mode: Mode<'_>) -> Result<Vec<u8>> {
        let module = Module::parse(text).context(self.name.to_owned())?;
        let mut rewritten = Vec::new();
        let what = match mode {
            Mode::Record => {
                module.instrument(&self.allocators, &mut rewritten)?;
                "with the recorder"
            }
            Mode::NoHints => {
                module.write_baseline(&mut rewritten)?;
                "with one heap"
            }
            Mode::Use(args, profiles) => {
                self.split(&module, args, profiles, &mut rewritten)?;
                "with its hints"
            }
        };
        progress("Generating", format_args!("code for {} {what}", self.name));
        let unit = self.llvm.parse(&rewritten);
        let mut unit = (unit.and_then(|it| it.verify().map(|()| it)))
            .context("heapsplit made an invalid module; please report this")?;
        // Only the recorder's helpers need this. Any other pass could merge the calls we told apart.
        unit.run_passes("always-inline")?;
        Ok(unit.object()?)
    }

    fn split(
        &self,
        module: &Module<'_>,
        args: &SplitArgs,
        profiles: &[PathBuf],
        out: &mut Vec<u8>,
    ) -> Result<()> {
        progress("Planning", format_args!("the heaps of {}", self.name));
        let profile = read_profiles(profiles, args.binary.as_deref())?;
        let classes = args.policy.classify(&profile);
        let gain = (gain::is_recorded(&profile) && !args.all_heaps)
            .then(|| Gain::estimate(&profile, classes.types()));
        let types = gain
            .as_ref()
            .map_or(classes.types(), |it| &it.types)
            .to_vec();
        let mut contexts = Contexts::new(module, &self.allocators, profile, classes, &types)
            .context(self.name.to_owned())?;
        match contexts.require_match(module, self.name) {
            Err(error) if args.allow_empty => crate::tell(format_args!("warning: {error:#}")),
            result => result?,
        }

        let mut planning = args.planning.clone();
        let size = contexts.matching.graph().program().size().max(1);
        let default = DEFAULT_GROWTH.max(args.least_cap as f64 / size as f64);
        let cap = *planning.max_growth.get_or_insert(default);
        let plan = planning.plan(&mut contexts)?;
        module.write(contexts.matching.sites(), &plan, self.delivery, out)?;
        gain.iter().for_each(crate::tell);
        crate::tell(format_args!(
            "cap         {}% more instructions (--max-growth)",
            (cap * 1e4).round() / 100.0
        ));
        args.reporting.report(&Planned {
            name: self.name,
            module,
            contexts: &contexts,
            plan: &plan,
            cautious: false,
        })
    }
}

/// Says what a split build would gain.
pub(crate) fn print_estimate(profiles: &[PathBuf]) -> Result<()> {
    let profile = read_profiles(profiles, None)?;
    let classes = PolicyArgs::default().classify(&profile);
    crate::tell(format_args!(
        "profile     {} contexts, {} allocated",
        profile.contexts().len(),
        heapsplit_report::Bytes(profile.total_bytes())
    ));
    crate::tell(Gain::estimate(&profile, classes.types()));
    Ok(())
}
