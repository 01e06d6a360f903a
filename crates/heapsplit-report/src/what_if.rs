//! What other thresholds would give. Each set of flags is really tried, by the code that a build
//! runs, so the page's sliders cannot promise anything else.

use std::collections::BTreeMap;
use std::time::Duration;

use heapsplit_decide::{Choices, Heaps, Options, Reason, choose};
use heapsplit_graph::AllocType;
use heapsplit_profile::Profile;
use serde::{Deserialize, Serialize};

use crate::summary::Tally;
use crate::units::rounded;

/// The multiples of the run's own lifetime and density to try.
type Factors = (&'static [f64], &'static [f64]);
const MANY: Factors = (
    &[0.01, 0.1, 0.3, 1.0, 1.5, 2.0],
    &[0.01, 0.1, 1.0, 10.0, 100.0, 1000.0],
);
/// Each try classes every context, so a profile with more than the next number gets fewer.
const FEW: Factors = (&[0.1, 1.0, 1.5], &[0.1, 1.0, 10.0]);
const MOST_CONTEXTS_FOR_MANY: usize = 20_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct WhatIf {
    /// In seconds.
    pub cold_lifetime: f64,
    pub cold_density: f64,
    /// These replace the run's classifying options.
    pub flags: String,
    /// The contexts that would ask for each type.
    pub types: BTreeMap<AllocType, Tally>,
    /// The estimate for after a peak, if every hint is delivered.
    pub resident: Option<u64>,
}

/// By rising lifetime, and then by rising density. There are none if no access was counted.
pub(crate) fn what_ifs(profile: &Profile, choices: &Choices, can_estimate: bool) -> Vec<WhatIf> {
    if profile.contexts().all(|it| it.density().is_none()) {
        return Vec::new();
    }
    let (own, is_small) = (
        choices.thresholds(),
        profile.contexts().len() <= MOST_CONTEXTS_FOR_MANY,
    );
    let factors = if is_small { MANY } else { FEW };
    let lifetimes = multiples(
        1000.0 * own.cold_lifetime().as_secs_f64(),
        factors.0,
        f64::ceil,
    );
    let densities = multiples(own.cold_density(), factors.1, |it| it);
    let (options, other_flags) = kept_options(choices);
    let try_with = |millis: f64, cold_density: f64| {
        let lifetime = Duration::from_millis(millis as u64);
        let options = options.clone().cold_lifetime(lifetime);
        let tried = choose(profile, &options.cold_density(cold_density));
        let (hints, mut types) = (tried.types(), BTreeMap::<_, Tally>::new());
        for (context, &hint) in profile.contexts().zip(&hints) {
            types.entry(hint).or_default().add_if(true, context.bytes());
        }
        let estimate = can_estimate.then(|| tried.estimate(profile, &hints));
        let time = match lifetime.subsec_millis() {
            0 => format!("{}s", lifetime.as_secs()),
            _ => format!("{}ms", lifetime.as_millis()),
        };
        WhatIf {
            cold_lifetime: lifetime.as_secs_f64(),
            cold_density,
            flags: format!("--cold-lifetime {time} --cold-density {cold_density}{other_flags}"),
            types,
            resident: estimate.and_then(|it| Some(it?.trough?.resident.after)),
        }
    };
    let pairs = (lifetimes.iter()).flat_map(|&it| densities.iter().map(move |&other| (it, other)));
    pairs.map(|it| try_with(it.0, it.1)).collect()
}

fn multiples(value: f64, factors: &[f64], round: fn(f64) -> f64) -> Vec<f64> {
    let all = factors.iter().map(|factor| round(rounded(factor * value)));
    let mut multiples: Vec<_> = all.filter(|it| it.is_finite()).collect();
    multiples.dedup();
    multiples
}

/// The options that keep the run's other heaps, and their flags. A cold threshold by itself selects
/// LLVM's rule, which has no lifetime heaps.
fn kept_options(choices: &Choices) -> (Options, String) {
    let (mut options, mut flags) = (Options::new(), String::new());
    let is_by_lifetime = |it: &heapsplit_decide::Choice| {
        it.reason != Reason::Thresholds
            || matches!(it.alloc_type, AllocType::MidLived | AllocType::LongLived)
    };
    if choices.each().iter().any(is_by_lifetime) {
        options = options.lifetime_types(true);
        flags += " --lifetime-types";
    }
    if let Some(density) = choices.thresholds().hot_density() {
        options = options.hot(true).hot_density(density);
        flags += &format!(" --hot --hot-density {density}");
    }
    if choices.keeps_all_heaps() {
        options = options.heaps(Heaps::All);
    }
    (options, flags)
}
