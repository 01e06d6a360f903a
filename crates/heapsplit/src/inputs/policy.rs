//! The options that say how a profile's contexts get their types.

use std::time::Duration;

use heapsplit_decide::Options;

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
    pub fn options(&self) -> Options {
        let mut options = Options::new()
            .hot(self.hot)
            .lifetime_types(self.lifetime_types);
        if let Some(lifetime) = self.cold_lifetime {
            options = options.cold_lifetime(lifetime);
        }
        if let Some(density) = self.cold_density {
            options = options.cold_density(density);
        }
        if let Some(density) = self.hot_density {
            options = options.hot_density(density);
        }
        options
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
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
