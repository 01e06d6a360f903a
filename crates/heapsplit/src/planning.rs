//! The options that steer the planner.

use heapsplit_decide::Options;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Planning")]
pub(crate) struct PlanArgs {
    /// Add at most this share of the module's instructions, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub max_growth: Option<f64>,
    /// Hint contexts that cannot be told apart if one type has this share of their bytes [default: 99%]
    #[arg(long, value_name = "PERCENT", value_parser = majority)]
    pub min_share: Option<f64>,
}

impl PlanArgs {
    pub fn add_to(&self, mut options: Options) -> Options {
        if let Some(share) = self.max_growth {
            options = options.max_growth(share);
        }
        if let Some(share) = self.min_share {
            options = options.min_share(share);
        }
        options
    }
}

/// The same for the commands that take a module, whose contexts may be its annotations.
#[derive(clap::Args)]
#[command(next_help_heading = "Planning")]
pub(crate) struct ModulePlanArgs {
    #[command(flatten)]
    common: PlanArgs,
    /// Assume that the annotations list every busy context, which makes fewer copies
    #[arg(long)]
    trust_annotations: bool,
}

impl ModulePlanArgs {
    pub fn add_to(&self, options: Options) -> Options {
        (self.common.add_to(options)).trust_annotations(self.trust_annotations)
    }
}

/// `5%` as 0.05. The sign is required, since a bare 0.5 could be meant either way.
fn percentage(text: &str) -> Result<f64, String> {
    let number = text
        .strip_suffix('%')
        .or(Some(text).filter(|&it| it == "0"));
    let percent = number
        .and_then(|it| it.parse::<f64>().ok())
        .filter(|it| it.is_finite() && *it >= 0.0);
    percent
        .map(|it| it / 100.0)
        .ok_or_else(|| "expected a percentage such as 5%".into())
}

pub(crate) fn share(text: &str) -> Result<f64, String> {
    Some(percentage(text)?)
        .filter(|&it| it <= 1.0)
        .ok_or_else(|| "expected 0% to 100%".into())
}

fn majority(text: &str) -> Result<f64, String> {
    Some(percentage(text)?)
        .filter(|it| (0.5..=1.0).contains(it))
        .ok_or_else(|| "expected 50% to 100%".into())
}
