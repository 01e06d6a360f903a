//! The settings of a decision.

use std::time::Duration;

use heapsplit_graph::Unlisted;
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

/// Settings for [`decide`](crate::decide) and [`choose`](crate::choose).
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
    max_growth: Option<f64>,
    always_allowed: u64,
    min_share: Option<f64>,
    trust_annotations: bool,
    pub(crate) discard_profile: bool,
    pub(crate) is_library: bool,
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

    /// Lets copies add at most this share of the program's size, such as 0.05. By default there is
    /// no limit.
    pub fn max_growth(mut self, share: f64) -> Self {
        self.max_growth = Some(share);
        self
    }

    /// Allows this much growth even if that is over [`max_growth`](Self::max_growth). A share of
    /// a small program may not hold one copy of its largest function.
    pub fn always_allow_growth(mut self, size: u64) -> Self {
        self.always_allowed = size;
        self
    }

    /// Sets the [share of bytes](heapsplit_graph::Options::min_share) that decides between contexts
    /// that cannot be told apart.
    pub fn min_share(mut self, share: f64) -> Self {
        self.min_share = Some(share);
        self
    }

    /// Sets whether to assume that annotations list every busy context. That makes fewer copies,
    /// and wrong hints if they do not.
    pub fn trust_annotations(mut self, enabled: bool) -> Self {
        self.trust_annotations = enabled;
        self
    }

    /// Sets whether to free the profile as early as possible, which lowers the peak of memory. The
    /// decision then has no [`profile`](crate::Decision::profile).
    pub fn discard_profile(mut self, enabled: bool) -> Self {
        self.discard_profile = enabled;
        self
    }

    /// Sets whether the summaries are those of a shared library, and so of only a part of what the
    /// profile saw. What it cannot hint is then [left to its host](crate::Cause::OtherBinary).
    pub fn library(mut self, enabled: bool) -> Self {
        self.is_library = enabled;
        self
    }

    pub(crate) fn growth_limit(&self, program_size: u64) -> Option<u64> {
        let limit = (self.max_growth? * program_size as f64) as u64;
        Some(limit.max(self.always_allowed))
    }

    /// What to assume of the paths that annotations leave out.
    pub(crate) fn unannotated(&self) -> Unlisted {
        match self.trust_annotations {
            true => Unlisted::Free,
            false => Unlisted::NotCold,
        }
    }

    pub(crate) fn planner(&self, program_size: u64) -> heapsplit_graph::Options {
        let mut options = heapsplit_graph::Options::new();
        if let Some(limit) = self.growth_limit(program_size) {
            options = options.max_growth(limit);
        }
        if let Some(share) = self.min_share {
            options = options.min_share(share);
        }
        options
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
