//! The whole way from summaries and profiles to a plan.

use std::time::{Duration, Instant};

use heapsplit_graph::{AllocType, Plan, Unlisted};
use heapsplit_profile::Profile;

use crate::{Choices, Error, Estimate, Matching, Options, Outcome, Slice, Summary, choose, model};

/// A checked plan, with the reasons for it and what it is expected to gain.
#[derive(Debug)]
pub struct Decision {
    matching: Matching,
    plan: Plan,
    /// `None` if the contexts are annotations.
    choices: Option<Choices>,
    profile: Option<Profile>,
    estimate: Option<Estimate>,
    notes: Vec<String>,
    unlisted: Unlisted,
    growth_limit: Option<u64>,
    planning_time: Duration,
}

/// Chooses a heap for each context, matches its frames to calls, plans the copies, checks the plan,
/// and estimates the gain.
///
/// `summaries` are those of one program's modules. `profiles` are summed. With none, the contexts
/// are the summaries' [annotations](crate::Call::annotations).
///
/// A profile that fits no call is not an error, since a build also links programs that were never
/// profiled. Its plan is empty, and [`Decision::outcomes`] says why.
///
/// # Errors
/// If the summaries are unsound or do not link, an option is out of range, or the contexts are too
/// many for one graph.
pub fn decide(
    summaries: impl IntoIterator<Item = Summary>,
    profiles: impl IntoIterator<Item = Profile>,
    options: &Options,
) -> Result<Decision, Error> {
    let sum = profiles.into_iter().reduce(|mut sum, profile| {
        sum.merge(profile);
        sum
    });
    match sum {
        Some(profile) => Decision::from_profile(summaries.into_iter().collect(), profile, options),
        None => {
            let matching = Matching::from_annotations(summaries)?;
            Decision::planned(matching, options.unannotated(), options)
        }
    }
}

impl Decision {
    fn from_profile(
        summaries: Vec<Summary>,
        profile: Profile,
        options: &Options,
    ) -> Result<Self, Error> {
        let choices = choose(&profile, options);
        let mut matching = Matching::from_profile(summaries, &profile, &choices.types())?;
        matching.set_worths(choices.each().iter().map(|it| it.worth))?;
        matching.set_shared(
            profile
                .contexts()
                .map(|it| options.is_library || it.passes_library()),
        );
        let notes = profile.notes().chain(choices.thresholds().warnings());
        let notes = notes.collect();

        // Planning is when memory peaks, so the profile goes first unless something still needs it.
        let can_estimate = model::is_recorded(&profile);
        let profile = (can_estimate || !options.discard_profile).then_some(profile);
        let unlisted = matching.unlisted();
        let planned = Self::planned(matching, unlisted, options)?;
        let estimate = (profile.as_ref().filter(|_| can_estimate))
            .and_then(|it| choices.estimate(it, &planned.hints().collect::<Vec<_>>()));
        Ok(Self {
            choices: Some(choices),
            profile: profile.filter(|_| !options.discard_profile),
            estimate,
            notes,
            ..planned
        })
    }

    fn planned(
        mut matching: Matching,
        unlisted: Unlisted,
        options: &Options,
    ) -> Result<Self, Error> {
        let (start, size) = (Instant::now(), matching.program().size());
        let planner = options.planner(size).unlisted(unlisted);
        Ok(Self {
            plan: matching.graph_mut().plan(&planner)?,
            matching,
            choices: None,
            profile: None,
            estimate: None,
            notes: Vec::new(),
            unlisted,
            growth_limit: options.growth_limit(size),
            planning_time: start.elapsed(),
        })
    }

    /// Which copies to make, where their calls go, and which hints they pass. The
    /// [matching](Self::matching) has the ids that it uses.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Each module's part of the plan, in the order of the summaries.
    pub fn slices(&self) -> Vec<Slice> {
        self.matching.slices(&self.plan)
    }

    /// How the contexts fit the program. Its graph shows the plan's clones.
    pub fn matching(&self) -> &Matching {
        &self.matching
    }

    /// Each context's type and the reason for it, unless the contexts are annotations.
    pub fn choices(&self) -> Option<&Choices> {
        self.choices.as_ref()
    }

    /// What the plan does with each context, in the order of the [origins](Matching::origins).
    pub fn outcomes(&self) -> impl ExactSizeIterator<Item = Outcome> {
        let origins = self.matching.origins().iter();
        origins.map(|it| Outcome::of(it, &self.matching, &self.plan))
    }

    /// The hint that each context really gets, in the same order.
    pub fn hints(&self) -> impl ExactSizeIterator<Item = AllocType> {
        (self.outcomes()).map(|it| it.hint(&self.matching, &self.plan))
    }

    /// What those hints would gain on heapsplit's own heaps. `None` unless its recorder wrote the profile.
    pub fn estimate(&self) -> Option<&Estimate> {
        self.estimate.as_ref()
    }

    /// The sum of the profiles, unless there were none or it was [discarded](Options::discard_profile).
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }

    /// What the user should know about the profile and its thresholds.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What the plan assumes of the paths that no context has.
    pub fn unlisted(&self) -> Unlisted {
        self.unlisted
    }

    /// The most that copies were allowed to add to the program's size.
    pub fn growth_limit(&self) -> Option<u64> {
        self.growth_limit
    }

    /// How long it took to plan and check, for `--timings`.
    #[doc(hidden)]
    pub fn planning_time(&self) -> Duration {
        self.planning_time
    }
}
