//! Giving each context a type, apart from how it was read.

mod classification;
mod lifetimes;

use std::time::Duration;

use crate::Profile;
pub use classification::Classification;
use lifetimes::{LifetimeRule, TICK};

// LLVM's thresholds.
const COLD_LIFETIME: Duration = Duration::from_secs(200);
const COLD_DENSITY: f64 = 0.05;
const HOT_DENSITY: f64 = 1000.0;

const SHORTEST_USEFUL_RUN: Duration = Duration::from_secs(1);

/// The share of the run's windows that a cold context is touched in less than.
const COLD_WINDOWS: f64 = 0.2;

/// The rules that give each context a type.
///
/// By default a context is cold if its blocks live 200 s and get under 0.05 accesses per byte per
/// second. For a short run, the lifetime is half the longest mean lifetime in the profile, and
/// the density rises in proportion. If nothing lives for a second, nothing is cold.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Policy {
    cold_lifetime: Option<Duration>,
    cold_density: Option<f64>,
    hot: bool,
    hot_density: Option<f64>,
    lifetime_types: bool,
    cold_windows: Option<f64>,
}

impl Policy {
    /// The default rules: cold and not-cold only.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the shortest mean lifetime of a cold context. It applies however short the run.
    pub fn cold_lifetime(mut self, lifetime: Duration) -> Self {
        self.cold_lifetime = Some(lifetime);
        self
    }

    /// Sets the accesses per byte per second that a cold context stays under.
    pub fn cold_density(mut self, density: f64) -> Self {
        self.cold_density = Some(density);
        self
    }

    /// Sets whether contexts can be hot.
    pub fn hot(mut self, enabled: bool) -> Self {
        self.hot = enabled;
        self
    }

    /// Sets the accesses per byte per second that a hot context exceeds, 1000 by default. It
    /// matters only with [`hot`](Self::hot).
    pub fn hot_density(mut self, density: f64) -> Self {
        self.hot_density = Some(density);
        self
    }

    /// Sets whether contexts can be mid-lived or long-lived.
    pub fn lifetime_types(mut self, enabled: bool) -> Self {
        self.lifetime_types = enabled;
        self
    }

    /// Sets the share of the run's windows that a cold context is touched in less than, 0.2 by
    /// default. It matters only with [`lifetime_types`](Self::lifetime_types), and if no cold
    /// lifetime or density is set.
    pub fn cold_windows(mut self, share: f64) -> Self {
        self.cold_windows = Some(share);
        self
    }

    /// Gives each of the profile's contexts a type.
    pub fn classify(&self, profile: &Profile) -> Classification {
        let lifetimes = profile.contexts().filter_map(|context| context.lifetime());
        let longest = lifetimes.max().unwrap_or_default();
        let scaled_lifetime = (longest / 2).clamp(TICK, COLD_LIFETIME);
        let scaled_density = COLD_DENSITY * COLD_LIFETIME.div_duration_f64(scaled_lifetime);
        let has_threshold = self.cold_lifetime.is_some() || self.cold_density.is_some();
        let mut result = Classification {
            types: Vec::new(),
            cold_lifetime: self.cold_lifetime.unwrap_or(scaled_lifetime),
            cold_density: self.cold_density.unwrap_or(scaled_density),
            hot_density: self.hot.then_some(self.hot_density.unwrap_or(HOT_DENSITY)),
            lifetime_types: self.lifetime_types,
            cold_windows: self.cold_windows.unwrap_or(COLD_WINDOWS),
            by_windows: self.lifetime_types
                && !has_threshold
                && profile.contexts().len() > 0
                && profile.contexts().all(|it| it.touched_share().is_some()),
            longest,
            scaled: scaled_lifetime < COLD_LIFETIME
                && (self.cold_lifetime.is_none() || self.cold_density.is_none()),
            too_short: longest < SHORTEST_USEFUL_RUN && self.cold_lifetime.is_none(),
            has_densities: profile
                .contexts()
                .any(|context| context.density().is_some()),
        };
        let cold_windows = (!has_threshold).then_some(result.cold_windows);
        let lifetime_rule = self
            .lifetime_types
            .then(|| LifetimeRule::new(profile, longest, cold_windows));
        let classify = |context| {
            let by_density = result.by_density(context);
            lifetime_rule
                .as_ref()
                .map_or(by_density, |rule| rule.refine(context, by_density))
        };
        result.types = profile.contexts().map(classify).collect();
        result
    }
}
