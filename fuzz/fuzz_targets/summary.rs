//! Reading a stored summary, planning it alone and beside another, and applying the slices.

#![no_main]

use std::sync::LazyLock;

use heapsplit_decide::{Error, Options, Summary, decide};
use heapsplit_fuzz::steps::{mended, store_and_apply};
use heapsplit_profile::Profile;

const PROFILE: &[u8] = include_bytes!("../../crates/heapsplit/tests/data/steps-v1/opposite.yaml");

static OTHERS: LazyLock<[Summary; 2]> = LazyLock::new(|| {
    [
        &include_bytes!("../../crates/heapsplit/tests/data/steps-v1/main.summary")[..],
        include_bytes!("../../crates/heapsplit/tests/data/steps-v1/make.summary"),
    ]
    .map(|it| Summary::from_bytes(it).expect("the fixture opens"))
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    _ = Summary::from_bytes(data);
    let Ok(summary) = Summary::from_bytes(&mended(data)) else {
        return;
    };
    let stored = summary.to_bytes();
    let again = Summary::from_bytes(&stored).expect("what was written can be read");
    assert_eq!(again.to_bytes(), stored);

    let [main, make] = &*OTHERS;
    let profile = heapsplit_profile::read(PROFILE, None).expect("the profile is well formed");
    for program in [
        &[&summary][..],
        &[main, &summary],
        &[&summary, make],
        &[&summary, &summary],
    ] {
        plan(program, None);
        plan(program, Some(profile.clone()));
    }
});

fn plan(program: &[&Summary], profile: Option<Profile>) {
    let summaries = program.iter().copied().cloned();
    match decide(summaries, profile, &Options::new()) {
        Ok(decision) => {
            assert_eq!(
                decision.hints().count(),
                decision.matching().origins().len()
            );
            decision.slices().iter().for_each(store_and_apply);
        }
        // This would mean that the plan failed its check.
        Err(error) => assert!(!matches!(error, Error::Graph(_)), "{error}"),
    }
}
