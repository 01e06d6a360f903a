//! Giving each context a type, apart from how it was read.

use std::fmt;
use std::time::Duration;

use crate::{AllocType, Context, Profile};

// LLVM's thresholds.
const COLD_LIFETIME: Duration = Duration::from_secs(200);
const COLD_DENSITY: f64 = 0.05;
const HOT_DENSITY: f64 = 1000.0;

const SHORTEST_USEFUL_RUN: Duration = Duration::from_secs(1);
/// MemProf's clock tick, which bounds how far the density is scaled.
const TICK: Duration = Duration::from_millis(1);

// The lifetime rule's thresholds, all shares.
const MIN_WEIGHT: f64 = 0.001;
const MID_LIVED_RUN_SHARE: f64 = 0.05;
const LONG_LIVED_RUN_SHARE: f64 = 0.5;
const LONG_LIVED_SURVIVING: f64 = 0.5;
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
    /// default. It matters only with [`lifetime_types`](Self::lifetime_types).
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
        let mut result = Classification {
            types: Vec::new(),
            cold_lifetime: self.cold_lifetime.unwrap_or(scaled_lifetime),
            cold_density: self.cold_density.unwrap_or(scaled_density),
            hot_density: self.hot.then_some(self.hot_density.unwrap_or(HOT_DENSITY)),
            lifetime_types: self.lifetime_types,
            cold_windows: self.cold_windows.unwrap_or(COLD_WINDOWS),
            by_windows: self.lifetime_types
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
        let lifetime_rule = self
            .lifetime_types
            .then(|| LifetimeRule::new(profile, longest, result.cold_windows));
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

/// Keeps survivors apart from temporaries.
struct LifetimeRule {
    /// Stands in for the run's length in formats that do not record it.
    longest: Duration,
    min_weight: f64,
    cold_windows: f64,
}

impl LifetimeRule {
    fn new(profile: &Profile, longest: Duration, cold_windows: f64) -> Self {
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

    fn refine(&self, context: Context<'_>, by_density: AllocType) -> AllocType {
        match (by_density, context.touched_share()) {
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
            Some(touched) if survives && touched < self.cold_windows => AllocType::Cold,
            _ if survives => AllocType::LongLived,
            // Formats without windows miss the survivors that are freed just before exit.
            None if run_share >= LONG_LIVED_RUN_SHARE => AllocType::LongLived,
            _ if run_share >= MID_LIVED_RUN_SHARE => AllocType::MidLived,
            _ => AllocType::NotCold,
        }
    }
}

/// A type for each context. `Display` gives one line with the thresholds used.
#[derive(Clone, Debug)]
pub struct Classification {
    types: Vec<AllocType>,
    cold_lifetime: Duration,
    cold_density: f64,
    hot_density: Option<f64>,
    lifetime_types: bool,
    cold_windows: f64,
    /// Whether windows, not lifetime and density, decide what is cold.
    by_windows: bool,
    longest: Duration,
    scaled: bool,
    too_short: bool,
    has_densities: bool,
}

impl Classification {
    /// The types, in the order of [`Profile::contexts`].
    pub fn types(&self) -> &[AllocType] {
        &self.types
    }

    /// The shortest mean lifetime of a cold context.
    pub fn cold_lifetime(&self) -> Duration {
        self.cold_lifetime
    }

    /// The accesses per byte per second that a cold context stays under.
    pub fn cold_density(&self) -> f64 {
        self.cold_density
    }

    /// The accesses per byte per second that a hot context exceeds, if hot contexts were asked for.
    pub fn hot_density(&self) -> Option<f64> {
        self.hot_density
    }

    /// The longest mean lifetime of any context.
    pub fn longest_lifetime(&self) -> Duration {
        self.longest
    }

    /// If cold was decided by how much of the run a context was touched in, and not by lifetime
    /// and density, the share that it had to stay under.
    pub fn cold_touched_share(&self) -> Option<f64> {
        self.by_windows.then_some(self.cold_windows)
    }

    /// Why nothing could be cold, if so, a sentence each.
    pub fn warnings(&self) -> impl Iterator<Item = String> + use<> {
        let longest = rounded(self.longest.as_secs_f64());
        let warning = if self.types.is_empty() {
            Some("the profile holds no allocations".to_owned())
        } else if self.by_windows {
            None
        } else if !self.has_densities {
            let text = "without access counts nothing is cold; ask for lifetime types, or record with MemProf or Valgrind";
            (!self.lifetime_types).then(|| text.to_owned())
        } else if self.too_short {
            Some(format!(
                "the run is too short to tell what is cold: no context lives longer than \
                 {longest} s; record for over a second, or set --cold-lifetime"
            ))
        } else if self.cold_lifetime > self.longest {
            Some(format!(
                "nothing is cold: no context lives longer than {longest} s; lower --cold-lifetime"
            ))
        } else {
            None
        };
        warning.into_iter()
    }

    /// LLVM's rule. It compares 32-bit floats, so that values on a threshold fall the same way.
    fn by_density(&self, context: Context<'_>) -> AllocType {
        let Some(density) = context.density().map(|density| density as f32) else {
            return AllocType::NotCold;
        };
        let lives_long = context
            .lifetime()
            .is_some_and(|mean| mean >= self.cold_lifetime);
        if !self.too_short && lives_long && density < self.cold_density as f32 {
            AllocType::Cold
        } else if self.hot_density.is_some_and(|hot| density > hot as f32) {
            AllocType::Hot
        } else {
            AllocType::NotCold
        }
    }
}

impl fmt::Display for Classification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let longest = rounded(self.longest.as_secs_f64());
        if self.by_windows {
            let share = rounded(100.0 * self.cold_windows);
            write!(
                f,
                "cold: long-lived, and touched in under {share}% of the run"
            )?;
        } else if self.too_short {
            write!(
                f,
                "cold: nothing, since the longest lifetime is only {longest} s"
            )?;
        } else {
            let lifetime = rounded(self.cold_lifetime.as_secs_f64());
            let density = rounded(self.cold_density);
            write!(
                f,
                "cold: lives at least {lifetime} s, under {density} accesses per byte per second"
            )?;
            if self.scaled {
                write!(f, " (scaled to a longest lifetime of {longest} s)")?;
            }
        }
        if let Some(density) = self.hot_density {
            write!(
                f,
                "; hot: over {} accesses per byte per second",
                rounded(density)
            )?;
        }
        if self.lifetime_types {
            write!(
                f,
                "; long-lived: survives the run; mid-lived: lives {}% of it",
                100.0 * MID_LIVED_RUN_SHARE
            )?;
        }
        Ok(())
    }
}

/// `value` to four significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}
