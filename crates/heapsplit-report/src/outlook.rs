//! What splitting is expected to gain, and what keeps memory resident without it.

use std::{fmt, io};

use heapsplit_decide::{Choices, Estimate, NoGain, Trough};
use heapsplit_graph::AllocType;
use heapsplit_profile::Profile;
use serde::{Deserialize, Serialize};

use crate::changes::Changes;
use crate::comparison::Comparison;
use crate::history::{HeapTotal, History, heap_totals};
use crate::model::is_default;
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
    pub(crate) estimate: Estimate,
    /// Largest first.
    pub(crate) pins: Vec<Pin>,
    heaps_not_paying: Vec<AllocType>,
    keeps_all_heaps: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) heaps: Vec<HeapTotal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timeline: Option<History>,
    /// How many sampled blocks the figures are estimated from, or 0 if every block was counted.
    #[serde(default, skip_serializing_if = "is_default")]
    samples: u64,
}

impl Outlook {
    /// The outlook if every context gets the hint that it asks for. `None` unless our recorder
    /// wrote the profile.
    pub fn at_best(profile: &Profile, choices: &Choices) -> Option<Self> {
        let hints = choices.types();
        let estimate = choices.estimate(profile, &hints)?;
        Some(Self::new(profile, choices, &hints, estimate))
    }

    pub(crate) fn new(
        profile: &Profile,
        choices: &Choices,
        hints: &[AllocType],
        estimate: Estimate,
    ) -> Self {
        let heaps = heap_totals(profile, hints);
        Self {
            timeline: History::new(profile, hints, &heaps, estimate.trough),
            heaps,
            samples: profile.samples(),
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
    pub fn write_json(&self, out: impl io::Write) -> io::Result<()> {
        self.write_json_with(None, None, out)
    }

    pub(crate) fn write_json_with(
        &self,
        comparison: Option<&Comparison>,
        changes: Option<&Changes>,
        mut out: impl io::Write,
    ) -> io::Result<()> {
        #[derive(Serialize)]
        struct Stored<'a> {
            format: &'static str,
            version: u64,
            #[serde(flatten)]
            outlook: &'a Outlook,
            #[serde(skip_serializing_if = "Option::is_none")]
            comparison: Option<&'a Comparison>,
            #[serde(skip_serializing_if = "Option::is_none")]
            changes: Option<&'a Changes>,
        }
        let stored = Stored {
            format: FORMAT,
            version: VERSION,
            outlook: self,
            comparison,
            changes,
        };
        serde_json::to_writer(&mut out, &stored)?;
        writeln!(out)
    }

    /// The pins that are worth a place in a summary.
    pub(crate) fn large_pins(&self) -> &[Pin] {
        let all = self.estimate.trough.map_or(0, |it| it.pinned);
        let is_large = |it: &&Pin| f64::from(Share::of(it.pinned, all)) >= LEAST_PIN_SHOWN;
        &self.pins[..self.pins.iter().take_while(is_large).count()]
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
        let shown = self.large_pins().iter().take(PINS_SHOWN);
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
            (Some(NoGain::Unknown) | None, _) => f.write_str(why_no_gain(NoGain::Unknown)),
            (Some(cause), _) if touched.is_gain() => {
                write!(f, "no less resident after a peak: {}", why_no_gain(cause))
            }
            (Some(cause), _) => write!(f, "no gain: {}", why_no_gain(cause)),
        }
    }
}

pub(crate) fn why_no_gain(cause: NoGain) -> &'static str {
    match cause {
        NoGain::Unknown => {
            "this profile has no record of falls; record again to see what comes back after a peak"
        }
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
