//! The options that steer the planner.

use anyhow::Result;
use heapsplit_graph::{Options, Plan, Unlisted};

use crate::inputs::Contexts;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Planning")]
pub(crate) struct PlanArgs {
    /// Add at most this share of the module's instructions, such as 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub max_growth: Option<f64>,
    /// Hint contexts that cannot be told apart if one type has this share of their bytes [default: 99%]
    #[arg(long, value_name = "PERCENT", value_parser = majority)]
    pub min_share: Option<f64>,
    /// Assume that the annotations list every busy context, which makes fewer copies
    #[arg(long)]
    pub trust_annotations: bool,
}

impl PlanArgs {
    pub fn plan(&self, contexts: &mut Contexts) -> Result<Plan> {
        let unlisted = if self.is_cautious(contexts) {
            Unlisted::NotCold
        } else {
            Unlisted::Free
        };
        let size = contexts.matching.graph().program().size();
        let mut options = Options::new().unlisted(unlisted);
        options = self
            .max_growth
            .map(|share| (share * size as f64) as u64)
            .into_iter()
            .fold(options, Options::max_growth);
        options = self.min_share.into_iter().fold(options, Options::min_share);
        Ok(contexts.matching.graph_mut().plan(&options)?)
    }

    /// Whether paths that are not listed may be busy.
    pub fn is_cautious(&self, contexts: &Contexts) -> bool {
        contexts.profile.is_none() && !self.trust_annotations
    }
}

/// `5%` as 0.05. The sign is required, since a bare 0.5 could be meant either way.
pub(crate) fn percentage(text: &str) -> Result<f64, String> {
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

fn majority(text: &str) -> Result<f64, String> {
    Some(percentage(text)?)
        .filter(|it| (0.5..=1.0).contains(it))
        .ok_or_else(|| "expected 50% to 100%".into())
}
