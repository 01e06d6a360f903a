//! What a profile says of each context, and a report of a profile that has no plan.

use heapsplit_decide::Choices;
use heapsplit_profile::Profile;

use crate::model::{Call, Context, Held, Model};
use crate::place::Place;
use crate::what_if::what_ifs;
use crate::{Outlook, Summary};

/// The profile's contexts as if each got its hint, and with no paths yet.
pub(crate) fn contexts(profile: &Profile, choices: &Choices) -> impl Iterator<Item = Context> {
    let falls = profile.fall_count();
    let all = (profile.contexts().zip(profile.live_bytes())).zip(choices.each());
    all.map(move |((measured, live), choice)| Context {
        lifetime: measured.lifetime().map(|it| it.as_secs_f64()),
        density: measured.density().filter(|it| it.is_finite()),
        touched: measured.touched_share(),
        worth: Some(choice.worth),
        reason: Some(choice.reason),
        held: measured.falls().and_then(|it| Held::mean(it, falls)),
        live_at_end: (falls == 0 && measured.falls().is_some()).then_some(live),
        ..Context::new(choice.alloc_type, measured.bytes())
    })
}

impl Model {
    pub fn of_profile(name: &str, profile: &Profile, choices: &Choices) -> Self {
        let call = |frame| Call {
            function: None,
            places: vec![Place::of_frame(profile, frame)],
        };
        let with_path = |(context, measured): (Context, heapsplit_profile::Context<'_>)| {
            let frames = measured.stack().iter().rev();
            let path = frames.map(|&frame| (frame as usize, 0)).collect();
            Context { path, ..context }
        };
        let outlook = Outlook::at_best(profile, choices);
        Self {
            is_profile_only: true,
            what_ifs: what_ifs(profile, choices, true),
            calls: (0..profile.frames().len() as u32).map(call).collect(),
            contexts: (contexts(profile, choices).zip(profile.contexts()))
                .map(with_path)
                .collect(),
            ..Self::empty(Summary::of_profile(name, profile, choices, outlook))
        }
    }
}
