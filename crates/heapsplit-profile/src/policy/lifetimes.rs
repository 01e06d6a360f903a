//! The lifetime rule.

use std::time::Duration;

use crate::{AllocType, Context, Profile};

/// MemProf's clock tick, which bounds how far the density is scaled.
pub(super) const TICK: Duration = Duration::from_millis(1);

// All shares.
const MIN_WEIGHT: f64 = 0.001;
pub(super) const MID_LIVED_RUN_SHARE: f64 = 0.05;
const LONG_LIVED_RUN_SHARE: f64 = 0.5;
const LONG_LIVED_SURVIVING: f64 = 0.5;

/// Keeps survivors apart from temporaries.
pub(super) struct LifetimeRule {
    /// Stands in for the run's length in formats that do not record it.
    longest: Duration,
    min_weight: f64,
    /// `None` leaves it to lifetime and density to say what is cold.
    cold_windows: Option<f64>,
}

impl LifetimeRule {
    pub fn new(profile: &Profile, longest: Duration, cold_windows: Option<f64>) -> Self {
        let mut rule = Self {
            longest,
            min_weight: 0.0,
            cold_windows,
        };
        let total: f64 = profile.contexts().map(|context| rule.weight(context)).sum();
        rule.min_weight = total * MIN_WEIGHT;
        rule
    }

    fn run_share(&self, context: Context<'_>) -> f64 {
        let estimate = || Some(context.lifetime()?.div_duration_f64(self.longest.max(TICK)));
        context.run_share().or_else(estimate).unwrap_or(0.0)
    }

    /// The context's mean contribution to the heap's size.
    fn weight(&self, context: Context<'_>) -> f64 {
        context.bytes() as f64 * self.run_share(context)
    }

    pub fn refine(&self, context: Context<'_>, by_density: AllocType) -> AllocType {
        match (by_density, context.touched_share().and(self.cold_windows)) {
            (AllocType::Hot, _) | (AllocType::Cold, None) => by_density,
            _ => self.by_lifetime(context),
        }
    }

    fn by_lifetime(&self, context: Context<'_>) -> AllocType {
        if self.weight(context) < self.min_weight {
            return AllocType::NotCold;
        }
        let run_share = self.run_share(context);
        let survives = context
            .surviving_share()
            .is_some_and(|share| share >= LONG_LIVED_SURVIVING);
        match context.touched_share() {
            Some(touched) if survives && Some(touched) < self.cold_windows => AllocType::Cold,
            _ if survives => AllocType::LongLived,
            // Formats without windows miss the survivors that are freed just before exit.
            None if run_share >= LONG_LIVED_RUN_SHARE => AllocType::LongLived,
            _ if run_share >= MID_LIVED_RUN_SHARE => AllocType::MidLived,
            _ => AllocType::NotCold,
        }
    }
}
