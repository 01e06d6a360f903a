//! The step of a build that turns a profile into hints: decide, match, plan and rewrite.

use std::path::PathBuf;

use anyhow::{Context, Result};
use heapsplit_llvm::Module;

use crate::inputs::{Contexts, PolicyArgs, read_profiles};
use crate::pipeline::{Pipeline, inform};
use crate::planning::PlanArgs;
use crate::reporting::{Planned, ReportArgs};
use crate::staleness::Stale;
use crate::tell;

const DEFAULT_GROWTH: f64 = 0.1;
/// In instructions. A tenth of a small program would not hold one copy of its largest function.
const LEAST_DEFAULT_GROWTH: f64 = 10_000.0;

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

impl From<Heaps> for heapsplit_decide::Heaps {
    fn from(heaps: Heaps) -> Self {
        match heaps {
            Heaps::Paying => Self::Paying,
            Heaps::All => Self::All,
        }
    }
}

/// How to split one program's heap.
pub(crate) struct Split<'a> {
    pub args: &'a SplitArgs,
    /// These are summed.
    pub profiles: Vec<PathBuf>,
    /// The profiled executable, for a raw profile.
    pub binary: Option<PathBuf>,
    /// Whether a profile that matches nothing is only a warning.
    pub allow_empty: bool,
    /// What the user would do to get a fresh profile.
    pub how_to_record: String,
}

impl Split<'_> {
    pub fn rewrite(
        &self,
        pipeline: &Pipeline<'_>,
        module: &Module<'_>,
        out: &mut Vec<u8>,
    ) -> Result<Option<Stale>> {
        let name = pipeline.name;
        let profile = read_profiles(&self.profiles, self.binary.as_deref())?;
        let decision = self.args.policy.decide(&profile, self.args.heaps.into());
        let mut contexts = Contexts::new(module, &pipeline.allocators, profile, decision)
            .context(name.to_owned())?;
        let stale = Stale::of(&contexts, &self.how_to_record);
        // A build that fails says it too, since it is the likely cause.
        let explained = |error: anyhow::Error| {
            stale.iter().for_each(tell);
            error
        };
        match contexts.require_match(module, name) {
            Ok(()) => {}
            Err(error) if self.allow_empty => tell(format_args!("warning: {error:#}")),
            Err(error) => return Err(explained(error)),
        }

        let size = contexts.matching.graph().program().size().max(1) as f64;
        let mut planning = self.args.planning.clone();
        let default = DEFAULT_GROWTH.max(LEAST_DEFAULT_GROWTH / size);
        let cap = *planning.max_growth.get_or_insert(default);
        inform(format_args!(
            "cap         {:.0} more instructions, on {size} (--max-growth)",
            cap * size
        ));
        let plan = planning.plan(&mut contexts)?;
        module.write(contexts.matching.sites(), &plan, pipeline.delivery, out)?;
        let planned = Planned {
            name,
            module,
            contexts: &contexts,
            plan: &plan,
            cautious: false,
        };
        (self.args.reporting.report(&planned, pipeline.delivery)).map_err(explained)?;
        Ok(stale)
    }
}
