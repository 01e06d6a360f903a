//! The policy's thresholds, at their edges.

use std::time::Duration;

use heapsplit_profile::AllocType::{Cold, Hot, LongLived, MidLived, NotCold};
use heapsplit_profile::{Classification, Frame, Measures, Policy, ProfileBuilder};

fn classify(policy: Policy, contexts: &[Measures]) -> Classification {
    let mut builder = ProfileBuilder::new();
    for (measures, line) in contexts.iter().zip(0..) {
        let frame = builder.frame(Frame::new(1, line, 1));
        builder.add(&[frame], measures);
    }
    policy.classify(&builder.finish())
}

fn block(millis: u64, density: f64) -> Measures {
    Measures::new(1, 1000)
        .total_lifetime(Duration::from_millis(millis))
        .density(density)
}

#[test]
fn a_long_run_uses_llvms_thresholds() {
    let contexts = [
        block(200_000, 0.04),
        block(199_999, 0.0),
        block(900_000, 0.05),
        block(1, 1000.0),
        block(1, 1000.01),
    ];
    let classes = classify(Policy::new(), &contexts);
    assert_eq!(classes.types(), [Cold, NotCold, NotCold, NotCold, NotCold]);
    assert_eq!(
        classes.to_string(),
        "cold: lives at least 200 s, under 0.05 accesses per byte per second"
    );
    assert_eq!(classes.warnings().count(), 0);
    assert_eq!(
        classify(Policy::new().hot(true), &contexts).types()[3..],
        [NotCold, Hot]
    );
    assert_eq!(
        classify(Policy::new().hot(true).hot_density(10.0), &contexts).types()[3..],
        [Hot, Hot]
    );
}

#[test]
fn a_short_run_scales_them() {
    let contexts = [
        block(4000, 4.99),
        block(2000, 0.0),
        block(1999, 0.0),
        block(4000, 5.0),
    ];
    let classes = classify(Policy::new(), &contexts);
    assert_eq!(
        (classes.cold_lifetime(), classes.cold_density()),
        (Duration::from_secs(2), 5.0)
    );
    assert_eq!(classes.types(), [Cold, Cold, NotCold, NotCold]);
    assert_eq!(
        classify(Policy::new().cold_density(6.0), &contexts).types(),
        [Cold, Cold, NotCold, Cold]
    );
}

#[test]
fn under_a_second_nothing_is_cold_unless_asked() {
    let contexts = [block(999, 0.0)];
    let classes = classify(Policy::new(), &contexts);
    assert_eq!(classes.types(), [NotCold]);
    assert!(
        classes
            .warnings()
            .any(|warning| warning.contains("too short"))
    );
    let asked = classify(
        Policy::new().cold_lifetime(Duration::from_millis(500)),
        &contexts,
    );
    assert_eq!((asked.types(), asked.warnings().count()), (&[Cold][..], 0));
}

#[test]
fn recorded_survivors_and_windows_decide_lifetime_types() {
    let recorded = |bytes, share, surviving, touched| {
        Measures::new(1, bytes)
            .run_share(share)
            .surviving_bytes(surviving)
            .windows_touched(touched, 100)
    };
    let contexts = [
        recorded(1000, 0.9, 500, 19),
        recorded(1000, 0.9, 500, 20),
        recorded(1000, 0.9, 499, 1),
        recorded(1000, 0.05, 0, 1),
        recorded(1000, 0.049, 0, 1),
        recorded(2, 1.0, 2, 1),
    ];
    let classes = classify(Policy::new().lifetime_types(true), &contexts);
    assert_eq!(
        classes.types(),
        [Cold, LongLived, MidLived, MidLived, NotCold, NotCold]
    );
    assert_eq!(classify(Policy::new(), &contexts).types(), [NotCold; 6]);
}

#[test]
fn memprof_lifetimes_are_shares_of_the_longest() {
    let contexts = [
        block(10_000, 0.0),
        block(5000, 99.0),
        block(4999, 99.0),
        block(499, 99.0),
    ];
    let classes = classify(Policy::new().lifetime_types(true), &contexts);
    assert_eq!(classes.types(), [Cold, LongLived, MidLived, NotCold]);
}
