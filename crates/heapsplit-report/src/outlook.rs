//! What splitting is expected to gain, and what keeps memory resident without it.

use std::{fmt, io};

use heapsplit_decide::{Choices, Estimate, NoGain, Trough};
use heapsplit_graph::AllocType;
use heapsplit_profile::Profile;
use serde::{Deserialize, Serialize};

use crate::pins::{Pin, pins};
use crate::units::{Bytes, Share, counted};

const FORMAT: &str = "heapsplit-outlook";
const VERSION: u64 = 1;
/// The text lists this many pins at most, and none under the following share of all that is pinned.
const PINS_SHOWN: usize = 5;
const LEAST_PIN_SHOWN: f64 = 0.02;
/// Continues a line of the summary.
const MORE: &str = "\n            ";

/// The verdict on a recorded profile. It displays as a few lines of text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outlook {
    estimate: Estimate,
    /// Largest first.
    pins: Vec<Pin>,
    heaps_not_paying: Vec<AllocType>,
    keeps_all_heaps: bool,
}

impl Outlook {
    /// The outlook if every context gets the hint that it asks for. `None` unless our recorder
    /// wrote the profile.
    pub fn at_best(profile: &Profile, choices: &Choices) -> Option<Self> {
        let estimate = choices.estimate(profile, &choices.types())?;
        Some(Self::new(profile, choices, estimate))
    }

    pub(crate) fn new(profile: &Profile, choices: &Choices, estimate: Estimate) -> Self {
        Self {
            estimate,
            pins: pins(profile),
            heaps_not_paying: choices.heaps_not_paying().to_vec(),
            keeps_all_heaps: choices.keeps_all_heaps(),
        }
    }

    /// Writes the versioned JSON form.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Stored<'a> {
            format: &'static str,
            version: u64,
            #[serde(flatten)]
            outlook: &'a Outlook,
        }
        let stored = Stored {
            format: FORMAT,
            version: VERSION,
            outlook: self,
        };
        serde_json::to_writer(&mut out, &stored)?;
        writeln!(out)
    }

    fn write_falls(&self, f: &mut fmt::Formatter<'_>, trough: Trough) -> fmt::Result {
        writeln!(
            f,
            "falls       {}, from {} to {} live; {} more stays resident",
            counted(trough.falls, "fall", "falls"),
            Bytes(trough.live_at_peak),
            Bytes(trough.live),
            Bytes(trough.pinned),
        )?;
        let is_large =
            |it: &&Pin| f64::from(Share::of(it.pinned, trough.pinned)) >= LEAST_PIN_SHOWN;
        let shown = self.pins.iter().take(PINS_SHOWN).take_while(is_large);
        let labels = std::iter::once("pinned").chain(std::iter::repeat(""));
        (shown.zip(labels)).try_for_each(|(pin, label)| writeln!(f, "{label:<12}{pin}"))
    }

    fn write_estimate(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Estimate { touched, .. } = self.estimate;
        let percent = |saving: f64| (100.0 * saving).round();
        f.write_str("estimate    ")?;
        if touched.is_gain() {
            write!(
                f,
                "about {}% fewer pages touched",
                percent(touched.saving())
            )?;
            f.write_str(MORE)?;
        }
        match (self.estimate.no_gain, self.estimate.trough) {
            (None, Some(Trough { resident, .. })) => write!(
                f,
                "about {}% less resident after a peak: {} in place of {}",
                percent(resident.saving()),
                Bytes(resident.after),
                Bytes(resident.before)
            ),
            (Some(NoGain::Unknown) | None, _) => f.write_str(
                "this profile has no record of falls; record again to see what comes back after a peak",
            ),
            (Some(cause), _) if touched.is_gain() => {
                write!(f, "no less resident after a peak: {}", words(cause))
            }
            (Some(cause), _) => write!(f, "no gain: {}", words(cause)),
        }
    }
}

fn words(cause: NoGain) -> &'static str {
    match cause {
        NoGain::NoFall => {
            "no fall was recorded; record a peak, and let the program run on after it"
        }
        NoGain::NothingPinned => "what falls comes back with one heap too",
        NoGain::SameCalls => "what stays and what goes come from the same calls",
        NoGain::HintsMissing => "the contexts that matter missed their hints",
        _ => "the profile does not say why",
    }
}

impl fmt::Display for Outlook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(trough) = self.estimate.trough {
            self.write_falls(f, trough)?;
        }
        self.write_estimate(f)?;
        let fate = match self.keeps_all_heaps {
            true => "but is kept",
            false => "and is left out",
        };
        (self.heaps_not_paying.iter())
            .try_for_each(|it| write!(f, "{MORE}a {it} heap would not pay, {fate} (see --heaps)"))
    }
}
