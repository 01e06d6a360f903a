//! The types that a policy gave, with the thresholds behind them.

use std::fmt;
use std::time::Duration;

use super::lifetimes::MID_LIVED_RUN_SHARE;
use crate::{AllocType, Context};

/// A type for each context. `Display` gives one line with the thresholds used.
#[derive(Clone, Debug)]
pub struct Classification {
    pub(super) types: Vec<AllocType>,
    pub(super) cold_lifetime: Duration,
    pub(super) cold_density: f64,
    pub(super) hot_density: Option<f64>,
    pub(super) lifetime_types: bool,
    pub(super) cold_windows: f64,
    /// Whether windows, not lifetime and density, decide what is cold.
    pub(super) by_windows: bool,
    pub(super) longest: Duration,
    pub(super) scaled: bool,
    pub(super) too_short: bool,
    pub(super) has_densities: bool,
}

impl Classification {
    /// The types, in the order of [`Profile::contexts`](crate::Profile::contexts).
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

    /// The same line as `Display` gives, for a caller that has its own rule for lifetimes.
    pub fn without_lifetime_rule(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write_thresholds(f))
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
    pub(super) fn by_density(&self, context: Context<'_>) -> AllocType {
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

    fn write_thresholds(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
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
        Ok(())
    }
}

impl fmt::Display for Classification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_thresholds(f)?;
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
