//! Decisions and estimates on made-up profiles.

use std::ops::Range;
use std::time::Duration;

use heapsplit_decide::{Estimate, Heaps, NoGain, Options, Reason, choose};
use heapsplit_profile::AllocType::{Cold, LongLived, MidLived, NotCold};
use heapsplit_profile::{FallSums, Frame, Measures, Policy, Profile, ProfileBuilder};

const MB: u64 = 1_000_000;

/// One run with so many falls.
fn profile(falls: u64, contexts: impl IntoIterator<Item = Measures>) -> Profile {
    let mut builder = ProfileBuilder::new();
    for (line, measures) in (0..).zip(contexts) {
        let frame = builder.frame(Frame::new(1, line, 0));
        builder.add(&[frame], &measures);
    }
    builder.add(&[0], &Measures::new(0, 0).watched_run(falls));
    builder.finish()
}

/// Busy blocks, with these megabytes at the peak, at the trough, and pinned.
fn held(at_peak: u64, at_trough: u64, pinned: u64) -> Measures {
    let mut sums = FallSums::default();
    (sums.at_peaks, sums.at_troughs, sums.pinned) = (at_peak * MB, at_trough * MB, pinned * MB);
    if 2 * at_trough < at_peak {
        (sums.gone, sums.pinned_by_stragglers) = (sums.at_peaks - sums.at_troughs, sums.pinned);
    }
    Measures::new(at_peak * MB / 100, at_peak * MB).falls(sums)
}

/// Blocks that stay to the end of a run with no fall.
fn kept(bytes: u64, size: u64, windows: u64, births: Range<f64>) -> Measures {
    Measures::new(bytes / size, bytes)
        .run_share(0.8)
        .surviving_bytes(bytes)
        .windows_touched(windows, 32)
        .births(births)
        .falls(FallSums::default())
}

fn best_case(profile: &Profile) -> Estimate {
    let choices = choose(profile, &Options::new());
    choices.estimate(profile, &choices.types()).unwrap()
}

fn reasons(profile: &Profile, options: &Options) -> Vec<Reason> {
    let choices = choose(profile, options);
    choices.each().iter().map(|it| it.reason).collect()
}

#[test]
fn what_falls_goes_apart_and_the_rest_needs_no_heap() {
    let profile = profile(1, [held(90, 0, 0), held(10, 10, 90)]);
    let choices = choose(&profile, &Options::new());
    assert_eq!(choices.types(), [MidLived, NotCold]);
    assert_eq!(choices.heaps_not_paying(), [LongLived]);
    assert_eq!(choices.each()[1].reason, Reason::HeapLeftOut);
    let all = choose(&profile, &Options::new().heaps(Heaps::All));
    assert_eq!(all.types(), [MidLived, LongLived]);
}

#[test]
fn worth_is_the_bytes_held_at_a_peak() {
    let mut sums = FallSums::default();
    sums.at_peaks = 4 * MB;
    let churning = Measures::new(MB, 5000 * MB).falls(sums);
    let choices = choose(&profile(4, [churning, held(360, 0, 0)]), &Options::new());
    let worths: Vec<_> = choices.each().iter().map(|it| it.worth).collect();
    assert_eq!(worths, [MB, 90 * MB]);
}

#[test]
fn a_context_whose_stragglers_would_pin_the_others_stays_out() {
    let profile = profile(1, [held(80, 0, 0), held(10, 1, 85)]);
    let expected = [Reason::Falls, Reason::Stragglers];
    assert_eq!(reasons(&profile, &Options::new()), expected);
    assert!(best_case(&profile).trough.unwrap().resident.saving() > 0.8);
}

#[test]
fn the_estimate_follows_the_hints_that_are_delivered() {
    let profile = profile(1, [held(45, 0, 0), held(45, 0, 0), held(10, 10, 90)]);
    let choices = choose(&profile, &Options::new());
    let after = |hints: &[_]| {
        let trough = choices.estimate(&profile, hints).unwrap().trough.unwrap();
        trough.resident.after / MB
    };
    assert_eq!(after(&[MidLived, MidLived]), 13);
    assert_eq!(after(&[MidLived]), 58);
    assert_eq!(after(&[]), 103);
    let missed = choices.estimate(&profile, &[]).unwrap();
    assert_eq!(missed.no_gain, Some(NoGain::HintsMissing));
}

#[test]
fn survivors_pin_only_blocks_of_like_size() {
    let mut sums = FallSums::default();
    (sums.at_peaks, sums.at_troughs) = (50 * MB, 28 * MB);
    let buffers = Measures::new(50, 50 * MB).falls(sums);
    let profile = profile(1, [held(20, 0, 0), held(2, 2, 20), buffers]);
    assert_eq!(choose(&profile, &Options::new()).types()[0], MidLived);
    let resident = best_case(&profile).trough.unwrap().resident;
    assert_eq!((resident.before - resident.after) / MB, 20);
}

#[test]
fn runs_that_were_not_watched_are_worth_what_they_hold_too() {
    let unwatched = Measures::new(MB, 1000 * MB).run_share(0.001);
    let choices = choose(&profile(1, [held(90, 0, 0), unwatched]), &Options::new());
    assert_eq!(choices.each()[1].worth, MB);
}

#[test]
fn each_lack_of_a_gain_has_its_own_cause() {
    for (falls, contexts, cause) in [
        (0, vec![kept(MB, 64, 32, 0.0..1.0)], NoGain::NoFall),
        (1, vec![held(100, 10, 90)], NoGain::SameCalls),
        (1, vec![held(100, 60, 40)], NoGain::SameCalls),
        (
            1,
            vec![held(90, 0, 0), held(10, 10, 0)],
            NoGain::NothingPinned,
        ),
    ] {
        let profile = profile(falls, contexts);
        assert_eq!(best_case(&profile).no_gain, Some(cause));
        let types = choose(&profile, &Options::new()).types();
        assert!(types.iter().all(|it| !it.is_hint()), "{cause:?}");
    }
}

#[test]
fn only_blocks_of_like_size_and_age_share_pages() {
    let saving = |idle_size, idle_births| {
        let busy = kept(10 * MB, 64, 32, 0.0..0.2);
        let profile = profile(0, [busy, kept(70 * MB, idle_size, 1, idle_births)]);
        // Even then it can be paged out.
        assert_eq!(choose(&profile, &Options::new()).types()[1], Cold);
        best_case(&profile).touched.saving()
    };
    assert!((0.8..0.9).contains(&saving(64, 0.0..0.2)));
    assert!(saving(64, 0.2..0.4) < 0.03);
    assert!(saving(640, 0.0..0.2) < 0.03);
}

#[test]
fn only_the_smallest_contexts_are_negligible_however_many_the_others_are() {
    let many = (0..5000).map(|_| kept(20_000, 100, 1, 0.0..0.1));
    let profile = profile(0, many.chain([kept(100, 100, 1, 0.0..0.1)]));
    let reasons = reasons(&profile, &Options::new());
    assert_eq!(reasons[..5000], [Reason::Idle; 5000]);
    assert_eq!(reasons[5000], Reason::Negligible);
}

#[test]
fn a_threshold_selects_llvms_rule_and_lifetime_types_bring_falls_back() {
    let profile = profile(1, [held(90, 0, 0), held(10, 10, 90)]);
    let options = Options::new().cold_lifetime(Duration::from_secs(1));
    assert_eq!(reasons(&profile, &options), [Reason::Thresholds; 2]);
    assert_eq!(
        reasons(&profile, &options.lifetime_types(true))[0],
        Reason::Falls
    );
}

#[test]
fn another_tools_profile_is_classed_by_the_policy() {
    let mut builder = ProfileBuilder::new();
    for (line, (seconds, density)) in (0..).zip([(300, 0.0), (300, 9.0), (30, 9.0), (0, 9.0)]) {
        let frame = builder.frame(Frame::new(1, line, 0));
        let measures = Measures::new(1, MB).total_lifetime(Duration::from_secs(seconds));
        builder.add(&[frame], &measures.density(density));
    }
    let profile = builder.finish();
    for lifetime_types in [false, true] {
        let choices = choose(&profile, &Options::new().lifetime_types(lifetime_types));
        let policy = Policy::new().lifetime_types(lifetime_types);
        assert_eq!(choices.types(), policy.classify(&profile).types());
        assert!(choices.each().iter().all(|it| it.worth == MB));
        assert!(choices.estimate(&profile, &choices.types()).is_none());
    }
}
