//! The step of a build that turns a profile into hints: a slice of the plan for each module.

use std::path::PathBuf;

use anyhow::{Context, Result};
use heapsplit_decide::{Options, Slice, Summary, decide};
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
    /// Whether this is a shared library, which holds only a part of what the profile saw.
    pub is_library: bool,
    /// Whether the reports and the checks that the options ask for are about this link.
    pub is_reported: bool,
    /// What the user would do to get a fresh profile.
    pub how_to_record: String,
}

impl Split<'_> {
    /// `name` is what to call the program in a message.
    pub fn plan(&self, name: &str, summaries: Vec<Summary>) -> Result<(Vec<Slice>, Option<Stale>)> {
        let profile = read_profiles(&self.profiles, &self.binaries)?;
        let has_locations = summaries.iter().any(Summary::has_locations);
        let decision = decide(
            summaries,
            [profile],
            &self.args.options().library(self.is_library),
        );
        let decision = decision.context(name.to_owned())?;
        let stale = Stale::of(&decision, &self.how_to_record);
        // A build that fails says it too, since it is the likely cause.
        let explained = |error: anyhow::Error| {
            stale.iter().for_each(tell);
            error
        };
        match require_match(decision.matching(), has_locations, name) {
            Ok(()) => {}
            Err(error) if !self.is_reported => {
                tell(format_args!("note: {error:#}"));
                return Ok((decision.slices(), None));
            }
            Err(error) if self.allow_empty => tell(format_args!("warning: {error:#}")),
            Err(error) => return Err(explained(error)),
        }

        if let Some(cap) = decision.growth_limit() {
            let size = decision.matching().program().size();
            inform(format_args!(
                "cap         {cap} more instructions, on {size} (--max-growth)"
            ));
        }
        let run = Run {
            name,
            decision: &decision,
            is_on_our_heaps: self.is_on_our_heaps,
            settled_calls: 0,
        };
        match self.is_reported {
            true => self.args.reporting.report(&run).map_err(explained)?,
            false => ReportArgs::default().report(&run)?,
        }
        Ok((decision.slices(), stale))
    }
}
