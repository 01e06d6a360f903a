//! The options that say how a profile's contexts get their types.

use std::time::Duration;

use heapsplit_profile::{Classification, Policy, Profile};

/// How contexts are classed.
#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Classifying")]
pub(crate) struct PolicyArgs {
    /// Cold blocks live at least this long [default: 200s, or less in a short run]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    cold_lifetime: Option<Duration>,
    /// Cold blocks have fewer accesses per byte per second [default: 0.05, or more in a short run]
    #[arg(long, value_name = "DENSITY", value_parser = density)]
    cold_density: Option<f64>,
    /// Also separate hot contexts
    #[arg(long)]
    hot: bool,
    /// Hot blocks have more accesses per byte per second [default: 1000]
    #[arg(long, value_name = "DENSITY", value_parser = density, requires = "hot")]
    hot_density: Option<f64>,
    /// Also separate mid-lived and long-lived contexts
    #[arg(long)]
    lifetime_types: bool,
}

impl PolicyArgs {
    /// Our own recorder's profiles get the lifetime types, unless a threshold asks for LLVM's rule.
    pub fn classify(&self, profile: &Profile) -> Classification {
        let has_threshold = self.cold_lifetime.is_some() || self.cold_density.is_some();
        let by_default = !has_threshold && crate::gain::is_recorded(profile);
        let mut policy = Policy::new()
            .hot(self.hot)
            .lifetime_types(self.lifetime_types || by_default);
        if let Some(lifetime) = self.cold_lifetime {
            policy = policy.cold_lifetime(lifetime);
        }
        if let Some(density) = self.cold_density {
            policy = policy.cold_density(density);
        }
        if let Some(density) = self.hot_density {
            policy = policy.hot_density(density);
        }
        crate::gain::classify(&policy, profile)
    }
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or_else(|| "expected a time such as 1s or 250ms".into())
}

fn density(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|&it| it >= 0.0)
        .ok_or_else(|| "expected a number such as 0.05".into())
}
