//! The headline figures of a run.

use std::collections::BTreeMap;
use std::fmt;

use heapsplit_decide::{Cause, Choices, Matching};
use heapsplit_graph::{AllocType, MissReason};
use heapsplit_profile::Profile;
use serde::{Deserialize, Serialize};

use crate::names::printable;
use crate::place::function_name;
use crate::remedies::cause_and_remedy;
use crate::units::{Bytes, Share, counted};
use crate::{Outlook, Run};

/// What was hinted, what it cost, and what was missed. It displays as a few lines of text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub(crate) name: String,
    pub(crate) thresholds: Option<Thresholds>,
    pub(crate) types: Vec<TypeTotal>,
    pub(crate) missed: Vec<Missed>,
    pub(crate) outvoted: Tally,
    pub(crate) growth: Growth,
    pub(crate) health: Health,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) outlook: Option<Outlook>,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub contexts: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TypeTotal {
    #[serde(rename = "type")]
    pub alloc_type: AllocType,
    pub all: Tally,
    pub hinted: Tally,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Missed {
    pub cause: Cause,
    #[serde(flatten)]
    pub tally: Tally,
    /// For the largest such context, the function in the way.
    pub detail: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Growth {
    pub copies: u64,
    pub instructions_before: u64,
    pub instructions_added: u64,
    pub lower_bound: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Health {
    pub all: Tally,
    pub matched: Tally,
    pub cut_short: Tally,
}

/// The rule by which contexts were classed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Thresholds {
    pub cold_lifetime: f64,
    pub cold_density: f64,
    /// If cold meant long-lived and touched in under some share of the run instead, that share.
    pub cold_touched: Option<f64>,
    /// The whole rule in one line.
    pub description: String,
}

impl Thresholds {
    fn of(choices: &Choices) -> Self {
        let classes = choices.thresholds();
        Self {
            cold_lifetime: classes.cold_lifetime().as_secs_f64(),
            cold_density: classes.cold_density().min(f64::MAX),
            cold_touched: classes.cold_touched_share(),
            description: choices.to_string(),
        }
    }
}

impl Tally {
    pub fn add_if(&mut self, counts: bool, bytes: u64) {
        if counts {
            self.contexts += 1;
            self.bytes = self.bytes.saturating_add(bytes);
        }
    }

    /// By bytes, or by contexts where sizes were not recorded.
    fn share_of(self, whole: Self) -> Share {
        match whole.bytes {
            0 => Share::of(self.contexts, whole.contexts),
            bytes => Share::of(self.bytes, bytes),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes {
            0 => write!(f, "{}", counted(self.contexts, "context", "contexts")),
            bytes => write!(
                f,
                "{} in {}",
                Bytes(bytes),
                counted(self.contexts, "context", "contexts")
            ),
        }
    }
}

/// Names the function that a miss is due to.
pub(crate) fn detail(matching: &Matching, reason: MissReason) -> Option<String> {
    let (MissReason::Uncopyable(function)
    | MissReason::NotEditable(function)
    | MissReason::CopyLimit(function)) = reason
    else {
        return None;
    };
    let name = function_name(matching, function);
    Some(
        matching
            .obstacle(function)
            .map_or_else(|| name.clone(), |obstacle| format!("{name}: {obstacle}")),
    )
}

impl Summary {
    /// Adds up a run.
    pub fn new(run: &Run<'_>) -> Self {
        let (matching, plan) = (run.decision.matching(), run.decision.plan());
        let mut types: BTreeMap<AllocType, (Tally, Tally)> = BTreeMap::new();
        let mut missed: BTreeMap<Cause, (Tally, u64, Option<MissReason>)> = BTreeMap::new();
        let (mut health, mut outvoted) = (Health::default(), Tally::default());
        for (origin, outcome) in matching.origins().iter().zip(run.decision.outcomes()) {
            let (bytes, is_matched) = (origin.bytes(), origin.unmatched().is_none());
            let (all, hinted) = types.entry(origin.alloc_type()).or_default();
            all.add_if(outcome.missed != Some(Cause::OtherBinary), bytes);
            hinted.add_if(
                origin.alloc_type().is_hint() && outcome.missed.is_none(),
                bytes,
            );
            outvoted.add_if(outcome.is_outvoted, bytes);
            health.all.add_if(is_matched || !origin.is_shared(), bytes);
            health.matched.add_if(is_matched, bytes);
            health
                .cut_short
                .add_if(is_matched && origin.is_cut_short(), bytes);
            if let Some(cause) = outcome.missed {
                let (tally, largest, reason) = missed.entry(cause).or_default();
                tally.add_if(true, bytes);
                if bytes >= *largest {
                    (*largest, *reason) = (bytes, outcome.planners_reason);
                }
            }
        }
        let described = |(cause, (tally, _, reason)): (_, (_, _, Option<_>))| Missed {
            cause,
            tally,
            detail: reason.and_then(|reason| detail(matching, reason)),
        };
        let mut missed: Vec<_> = missed.into_iter().map(described).collect();
        missed.sort_by_key(|it| std::cmp::Reverse((it.tally.bytes, it.tally.contexts)));
        Self {
            name: run.name.to_owned(),
            thresholds: run.decision.choices().map(Thresholds::of),
            types: types
                .into_iter()
                .map(|(alloc_type, (all, hinted))| TypeTotal {
                    alloc_type,
                    all,
                    hinted,
                })
                .collect(),
            missed,
            outvoted,
            growth: Growth {
                copies: plan.added_copies() as u64,
                instructions_before: matching.program().size(),
                instructions_added: plan.growth(),
                lower_bound: plan.lower_bound(),
            },
            health,
            outlook: run.outlook(),
            notes: run.notes(),
        }
    }

    /// Adds up a profile that has no plan. Nothing is hinted, missed or matched.
    pub(crate) fn of_profile(
        name: &str,
        profile: &Profile,
        choices: &Choices,
        outlook: Option<Outlook>,
    ) -> Self {
        let (mut types, mut health) = (BTreeMap::<_, Tally>::new(), Health::default());
        for (context, choice) in profile.contexts().zip(choices.each()) {
            types
                .entry(choice.alloc_type)
                .or_default()
                .add_if(true, context.bytes());
            health.all.add_if(true, context.bytes());
        }
        let total = |(alloc_type, all)| TypeTotal {
            alloc_type,
            all,
            hinted: Tally::default(),
        };
        Self {
            name: name.to_owned(),
            thresholds: Some(Thresholds::of(choices)),
            types: types.into_iter().map(total).collect(),
            missed: Vec::new(),
            outvoted: Tally::default(),
            growth: Growth::default(),
            health,
            outlook,
            notes: profile
                .notes()
                .chain(choices.thresholds().warnings())
                .collect(),
        }
    }

    /// For each type that asks for a hint, the share of its bytes that get it.
    pub fn shares_hinted(&self) -> impl Iterator<Item = (AllocType, Share)> {
        let asking = self
            .types
            .iter()
            .filter(|it| it.alloc_type.is_hint() && it.all.contexts > 0);
        asking.map(|it| (it.alloc_type, it.hinted.share_of(it.all)))
    }

    /// The share of cold bytes that get their hint, or of cold contexts where sizes were not
    /// recorded. With nothing cold it is 0, and if all is left to other binaries it is whole.
    pub fn cold_share_hinted(&self) -> Share {
        let cold = self
            .types
            .iter()
            .find(|total| total.alloc_type == AllocType::Cold);
        cold.map_or(Share::of(0, 0), |cold| match cold.all.contexts {
            0 => Share::of(1, 1),
            _ => cold.hinted.share_of(cold.all),
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Health {
            all,
            matched,
            cut_short,
        } = self.health;
        let origin = if self.thresholds.is_some() {
            "profile"
        } else {
            "annotations"
        };
        write!(f, "{origin:<12}{all}, {} matched", matched.share_of(all))?;
        if cut_short.contexts > 0 {
            write!(
                f,
                " ({} only in their inner frames)",
                cut_short.share_of(all)
            )?;
        }
        if let Some(thresholds) = &self.thresholds {
            write!(f, "\nthresholds  {}", thresholds.description)?;
        }
        let asking: Vec<_> = self
            .types
            .iter()
            .filter(|total| total.alloc_type.is_hint())
            .collect();
        for TypeTotal {
            alloc_type,
            all,
            hinted,
        } in asking.iter().filter(|it| it.all.contexts > 0)
        {
            write!(
                f,
                "\n{alloc_type:<12}{} hinted: {hinted}, of {all}",
                hinted.share_of(*all)
            )?;
        }
        let Growth {
            copies,
            instructions_before,
            instructions_added,
            lower_bound,
        } = self.growth;
        let share = Share::of(instructions_added, instructions_before);
        write!(
            f,
            "\ngrowth      {}, +{instructions_added} instructions ({share})",
            counted(copies, "copy", "copies")
        )?;
        write!(f, "; lower bound +{lower_bound}")?;
        for Missed {
            cause,
            tally,
            detail,
        } in &self.missed
        {
            let (what, remedy) = cause_and_remedy(*cause);
            if *cause == Cause::OtherBinary {
                write!(f, "\nelsewhere   {tally}: {what}")?;
                continue;
            }
            write!(f, "\nmissed      {tally}: {what}")?;
            detail.iter().try_for_each(|detail| {
                write!(f, "\n              largest: {}", printable(detail))
            })?;
            write!(f, "\n              remedy: {remedy}")?;
        }
        if self.outvoted.contexts > 0 {
            write!(
                f,
                "\noutvoted    {}: same stack as far more bytes of another type",
                self.outvoted
            )?;
        }
        self.outlook
            .iter()
            .try_for_each(|outlook| write!(f, "\n{outlook}"))?;
        self.notes
            .iter()
            .try_for_each(|note| write!(f, "\nnote: {note}"))?;
        match (asking.is_empty(), &self.thresholds) {
            (false, _) => Ok(()),
            (true, None) => write!(
                f,
                "\nwarning: no listed context is cold, so no hint was added"
            ),
            (true, Some(_)) if self.outlook.is_some() => write!(
                f,
                "\nwarning: no context needs another heap, so nothing is hinted"
            ),
            (true, Some(_)) => write!(
                f,
                "\nwarning: no context is cold, so nothing is hinted; `heapsplit show` says what other thresholds give"
            ),
        }
    }
}
