//! The step of a build that turns a profile into hints: summarise, decide and apply.

use std::path::PathBuf;

use anyhow::{Context, Result};
use heapsplit_decide::{Options, decide};
use heapsplit_llvm::{Detail, Module, Settings};
use heapsplit_report::{Run, Stale};

use crate::inputs::{PolicyArgs, read_profiles, require_match};
use crate::messages::{inform, tell};
use crate::planning::PlanArgs;
use crate::reporting::ReportArgs;

const DEFAULT_GROWTH: f64 = 0.1;
/// In instructions. A tenth of a small program would not hold one copy of its largest function.
const LEAST_DEFAULT_GROWTH: u64 = 10_000;

/// The options that `cargo heapsplit build` and `heapsplit cc --use` share.
#[derive(clap::Args)]
pub(crate) struct SplitArgs {
    /// Which heaps to keep
    #[arg(long, value_name = "WHICH", default_value = "paying")]
    heaps: Heaps,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    planning: PlanArgs,
    #[command(flatten)]
    pub reporting: ReportArgs,
}

/// Which of the heaps that a recorded profile asks for to keep.
#[derive(clap::ValueEnum, Clone, Copy)]
enum Heaps {
    /// Those that are expected to pay for themselves
    Paying,
    /// Every one
    All,
}

impl SplitArgs {
    fn options(&self) -> Options {
        let options = self.policy.options().heaps(match self.heaps {
            Heaps::Paying => heapsplit_decide::Heaps::Paying,
            Heaps::All => heapsplit_decide::Heaps::All,
        });
        self.planning.add_to(match self.planning.max_growth {
            Some(_) => options,
            None => (options.max_growth(DEFAULT_GROWTH)).always_allow_growth(LEAST_DEFAULT_GROWTH),
        })
    }
}

/// How to split one program's heap.
pub(crate) struct Split<'a> {
    pub args: &'a SplitArgs,
    /// These are summed.
    pub profiles: Vec<PathBuf>,
    /// The profiled program and its libraries, for a raw profile.
    pub binaries: Vec<PathBuf>,
    /// Whether a profile that matches nothing is only a warning.
    pub allow_empty: bool,
    /// Whether the hints go to heapsplit's own heaps.
    pub is_on_our_heaps: bool,
    /// What the user would do to get a fresh profile.
    pub how_to_record: String,
}

impl Split<'_> {
    /// `name` is what to call the program in a message.
    pub fn rewrite(
        &self,
        name: &str,
        module: &Module<'_>,
        settings: &Settings,
        out: &mut Vec<u8>,
    ) -> Result<Option<Stale>> {
        let profile = read_profiles(&self.profiles, &self.binaries)?;
        let summary = module.summarise(name, &settings.clone().detail(Detail::ForProfile));
        let decision = decide(
            [summary.context(name.to_owned())?],
            [profile],
            &self.args.options(),
        );
        let decision = decision.context(name.to_owned())?;
        let stale = Stale::of(&decision, &self.how_to_record);
        // A build that fails says it too, since it is the likely cause.
        let explained = |error: anyhow::Error| {
            stale.iter().for_each(tell);
            error
        };
        match require_match(decision.matching(), module, name) {
            Ok(()) => {}
            Err(error) if self.allow_empty => tell(format_args!("warning: {error:#}")),
            Err(error) => return Err(explained(error)),
        }

        if let Some(cap) = decision.growth_limit() {
            let size = decision.matching().program().size();
            inform(format_args!(
                "cap         {cap} more instructions, on {size} (--max-growth)"
            ));
        }
        module.apply(&decision, settings, out)?;
        let run = Run {
            name,
            decision: &decision,
            is_on_our_heaps: self.is_on_our_heaps,
            settled_calls: 0,
        };
        self.args.reporting.report(&run).map_err(explained)?;
        Ok(stale)
    }
}
