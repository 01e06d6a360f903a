//! A heap for each context of a profile, whatever the program's code.

use std::fmt;

use heapsplit_profile::{AllocType, Classification, Profile};

use crate::choice::types;
use crate::model::{self, WORTHWHILE};
use crate::{Choice, Estimate, Heaps, Options, Reason, heaps, rule};

/// The shares of the run at which to try dividing cold survivors from busy ones. None is above the
/// first, since cold memory may be paged out.
const COLD_LINES: [f64; 5] = [0.2, 0.14, 0.1, 0.07, 0.05];

/// A heap for each context of a profile. `Display` gives the rule in one line.
#[derive(Clone, Debug)]
pub struct Choices {
    choices: Vec<Choice>,
    classes: Classification,
    is_by_falls: bool,
    not_paying: Vec<AllocType>,
    heaps: Heaps,
}

/// Gives each of the profile's contexts a type, a worth and a reason. This is the first step of
/// [`decide`](crate::decide), and needs no program.
///
/// ```
/// use heapsplit_decide::{Options, Reason, choose};
/// use heapsplit_profile::{AllocType, FallSums, Frame, Measures, ProfileBuilder};
///
/// // One fall: 90 MB of sessions go, and a catalogue of 10 MB keeps all their pages resident.
/// let (mut sessions, mut catalogue) = (FallSums::default(), FallSums::default());
/// (sessions.at_peaks, sessions.gone) = (90_000_000, 90_000_000);
/// (catalogue.at_peaks, catalogue.at_troughs) = (10_000_000, 10_000_000);
/// catalogue.pinned = 90_000_000;
///
/// let mut builder = ProfileBuilder::new();
/// let main = builder.function("main");
/// let [first, second] = [1, 2].map(|line| builder.frame(Frame::new(main, line, 0)));
/// builder.add(&[first], &Measures::new(900_000, 90_000_000).falls(sessions).watched_run(1));
/// builder.add(&[second], &Measures::new(100_000, 10_000_000).falls(catalogue));
/// let profile = builder.finish();
///
/// let choices = choose(&profile, &Options::new());
/// assert_eq!(choices.types(), [AllocType::MidLived, AllocType::NotCold]);
/// assert_eq!(choices.each()[0].reason, Reason::Falls);
/// let trough = choices.estimate(&profile, &choices.types()).unwrap().trough.unwrap();
/// assert!(trough.resident.saving() > 0.8);
/// ```
pub fn choose(profile: &Profile, options: &Options) -> Choices {
    let (classes, mut choices) = at_best_cold_line(profile, options);
    let not_paying = heaps::not_paying(profile, &choices);
    if options.heaps == Heaps::Paying {
        for choice in &mut choices {
            if not_paying.contains(&choice.alloc_type) {
                *choice = choice.without_hint(Reason::HeapLeftOut);
            }
        }
    }
    Choices {
        choices,
        classes,
        is_by_falls: profile.watched_runs() > 0 && options.has_lifetime_types(profile),
        not_paying,
        heaps: options.heaps,
    }
}

/// Moves the line between cold and busy survivors to where the fewest pages are touched. Under
/// skewed load even the keys of a table are seldom touched, only less seldom than its values.
fn at_best_cold_line(profile: &Profile, options: &Options) -> (Classification, Vec<Choice>) {
    let at = |line| {
        let classes = options.policy(profile).cold_windows(line).classify(profile);
        let choices = rule::choose(profile, options, &classes, line);
        (classes, choices)
    };
    let mut best = at(COLD_LINES[0]);
    if model::is_recorded(profile) {
        let mut least = model::touched(profile, &types(&best.1));
        for tried in COLD_LINES[1..].iter().map(|&line| at(line)) {
            let touched = model::touched(profile, &types(&tried.1));
            if touched < (1.0 - WORTHWHILE) * least {
                (best, least) = (tried, touched);
            }
        }
    }
    best
}

impl Choices {
    /// A choice for each context, in the order of [`Profile::contexts`].
    pub fn each(&self) -> &[Choice] {
        &self.choices
    }

    /// The type of each choice.
    pub fn types(&self) -> Vec<AllocType> {
        types(&self.choices)
    }

    /// The thresholds that were used, and any warnings about them. Its own types are those of the
    /// thresholds alone.
    pub fn thresholds(&self) -> &Classification {
        &self.classes
    }

    /// The heaps that some context asks for, but that are not expected to pay. They are left out,
    /// unless [`keeps_all_heaps`](Self::keeps_all_heaps).
    pub fn heaps_not_paying(&self) -> &[AllocType] {
        &self.not_paying
    }

    /// Whether [`Heaps::All`] was asked for.
    pub fn keeps_all_heaps(&self) -> bool {
        self.heaps == Heaps::All
    }

    /// What a build would gain if the profile's contexts got these `hints`. Give
    /// [`types`](Self::types) for the best case, or what a plan really delivers. A context past the
    /// end of `hints` gets none.
    ///
    /// `None` unless heapsplit's recorder wrote the profile.
    pub fn estimate(&self, profile: &Profile, hints: &[AllocType]) -> Option<Estimate> {
        model::is_recorded(profile).then(|| Estimate::new(profile, hints, &self.types()))
    }
}

impl fmt::Display for Choices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_by_falls {
            true => write!(
                f,
                "{}; mid-lived: goes in a fall; long-lived: stays",
                self.classes.without_lifetime_rule()
            ),
            false => self.classes.fmt(f),
        }
    }
}
