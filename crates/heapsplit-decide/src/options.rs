//! The settings of a decision.

use std::time::Duration;

use heapsplit_profile::{Policy, Profile};

use crate::model;

/// Which of the heaps that a recorded profile asks for to keep.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Heaps {
    /// Those that are expected to pay for themselves.
    #[default]
    Paying,
    /// Every one.
    All,
}

/// Settings for [`decide`](crate::decide).
///
/// By default, a profile from heapsplit's recorder is classed by what falls and by how much of the
/// run each context is touched in. Any other is classed by the [`Policy`]'s thresholds.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    policy: Policy,
    has_cold_threshold: bool,
    lifetime_types: bool,
    pub(crate) heaps: Heaps,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Selects LLVM's rule for what is cold, with this [lifetime](Policy::cold_lifetime).
    pub fn cold_lifetime(mut self, lifetime: Duration) -> Self {
        (self.policy, self.has_cold_threshold) = (self.policy.cold_lifetime(lifetime), true);
        self
    }

    /// Selects LLVM's rule for what is cold, with this [density](Policy::cold_density).
    pub fn cold_density(mut self, density: f64) -> Self {
        (self.policy, self.has_cold_threshold) = (self.policy.cold_density(density), true);
        self
    }

    /// Sets whether contexts can be hot.
    pub fn hot(mut self, enabled: bool) -> Self {
        self.policy = self.policy.hot(enabled);
        self
    }

    /// Sets the [density](Policy::hot_density) that a hot context exceeds.
    pub fn hot_density(mut self, density: f64) -> Self {
        self.policy = self.policy.hot_density(density);
        self
    }

    /// Sets whether contexts can be mid-lived or long-lived under LLVM's rule too.
    pub fn lifetime_types(mut self, enabled: bool) -> Self {
        self.lifetime_types = enabled;
        self
    }

    /// Sets which heaps to keep.
    pub fn heaps(mut self, heaps: Heaps) -> Self {
        self.heaps = heaps;
        self
    }

    pub(crate) fn has_cold_threshold(&self) -> bool {
        self.has_cold_threshold
    }

    pub(crate) fn has_lifetime_types(&self, profile: &Profile) -> bool {
        self.lifetime_types || !self.has_cold_threshold && model::is_recorded(profile)
    }

    pub(crate) fn policy(&self, profile: &Profile) -> Policy {
        (self.policy.clone()).lifetime_types(self.has_lifetime_types(profile))
    }
}
