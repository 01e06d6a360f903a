//! The rule that gives each context a type: what falls goes apart from what stays.

use heapsplit_profile::{AllocType, Classification, Context, FallSums, Profile};

use crate::model::bytes_per_run;
use crate::{Choice, Options, Reason};

/// The smallest contexts get no hint while together they hold under this share of what the heap
/// holds after a peak. No floor applies to one context, since a large heap may have only small ones.
const NEGLIGIBLE: f64 = 0.01;
/// A context that allocates this many times what it holds at the troughs is making temporaries,
/// even if there are always some of them.
const MOST_TURNOVER: u64 = 100;
/// A context stays if this share of its bytes outlasts the run. Blocks that `realloc` builds up
/// leave several dead ones for each that is kept.
const LEAST_SURVIVING: f64 = 0.1;

/// A choice for each context. `classes` stands for those that were not watched for falls, and says
/// what is hot or past a threshold. `cold_line` is the share of the run that a cold context is
/// touched in less than.
pub(crate) fn choose(
    profile: &Profile,
    options: &Options,
    classes: &Classification,
    cold_line: f64,
) -> Vec<Choice> {
    let rule = Rule {
        falls: profile.fall_count().max(1),
        runs: profile.watched_runs(),
        has_lifetime_types: options.has_lifetime_types(profile),
        cold_line: (!options.has_cold_threshold()).then_some(cold_line),
    };
    let classed = profile.contexts().zip(classes.types());
    let mut choices: Vec<_> = classed.map(|(it, &class)| rule.choose(it, class)).collect();
    drop_negligible(&mut choices, NEGLIGIBLE * rule.settled_bytes(profile));
    choices
}

struct Rule {
    /// At least 1, to take means with.
    falls: u64,
    /// Those that were watched for falls.
    runs: u64,
    has_lifetime_types: bool,
    /// `None` if the thresholds say what is cold.
    cold_line: Option<f64>,
}

impl Rule {
    fn choose(&self, context: Context<'_>, class: AllocType) -> Choice {
        let is_past_threshold =
            class == AllocType::Hot || class == AllocType::Cold && self.cold_line.is_none();
        let (alloc_type, reason) = match context.falls() {
            Some(sums) if self.has_lifetime_types && !is_past_threshold => {
                self.by_falls(context, sums)
            }
            _ => (class, Reason::Thresholds),
        };
        let at_peak = context.falls().unwrap_or_default().at_peaks / self.falls;
        let worth = match self.runs {
            0 => context.bytes(),
            _ => at_peak.max(self.mean_bytes(context)),
        };
        Choice {
            alloc_type,
            worth,
            reason,
        }
    }

    fn by_falls(&self, context: Context<'_>, sums: FallSums) -> (AllocType, Reason) {
        let surviving = context.surviving_share().unwrap_or(0.0);
        let is_idle = (context.touched_share().zip(self.cold_line)).is_some_and(|it| it.0 < it.1);
        if sums.mostly_goes() {
            // A few stragglers can keep the pages of every context that falls with them.
            match sums.fallen() > sums.pinned_by_stragglers {
                true => (AllocType::MidLived, Reason::Falls),
                false => (AllocType::NotCold, Reason::Stragglers),
            }
        } else if surviving >= 0.5 && is_idle {
            // With fewer survivors, its temporaries could make busy ones look idle.
            (AllocType::Cold, Reason::Idle)
        } else if sums.gone > sums.at_peaks / self.falls / 2 {
            // Sessions outlast many small falls, such as those of batches, before their own.
            (AllocType::NotCold, Reason::FallsSometimes)
        } else if surviving >= LEAST_SURVIVING
            || sums.at_troughs > context.watched_bytes() / MOST_TURNOVER
        {
            (AllocType::LongLived, Reason::Stays)
        } else {
            (AllocType::NotCold, Reason::Temporary)
        }
    }

    fn mean_bytes(&self, context: Context<'_>) -> u64 {
        (bytes_per_run(context, self.runs) * context.run_share().unwrap_or(0.0)) as u64
    }

    /// What the heap holds at a trough, or on average if it never falls.
    fn settled_bytes(&self, profile: &Profile) -> f64 {
        let has_falls = profile.fall_count() > 0;
        let held = |context: Context<'_>| match context.falls() {
            Some(sums) if has_falls => sums.at_troughs / self.falls,
            Some(_) => self.mean_bytes(context),
            None => 0,
        };
        profile.contexts().map(|it| held(it) as f64).sum()
    }
}

/// Takes the hints of the smallest contexts, up to a total worth of `allowance`. Contexts whose
/// worth has as many binary digits go together, so that like contexts are treated alike.
fn drop_negligible(choices: &mut [Choice], allowance: f64) {
    let is_ours = |it: &Choice| it.alloc_type.is_hint() && it.reason != Reason::Thresholds;
    let digits = |it: &Choice| (u64::BITS - it.worth.leading_zeros()) as usize;
    let mut totals = [0.0; u64::BITS as usize + 1];
    for choice in choices.iter().filter(|it| is_ours(it)) {
        totals[digits(choice)] += choice.worth as f64;
    }
    let mut left = allowance;
    let fits = |total: &&f64| {
        left -= **total;
        left >= 0.0
    };
    let least_digits = totals.iter().take_while(fits).count();
    for choice in choices.iter_mut() {
        if is_ours(choice) && digits(choice) < least_digits {
            *choice = choice.without_hint(Reason::Negligible);
        }
    }
}
