use super::figures::Build;
use super::stored::Comparison;
use super::table;
use super::verdict::judge;

const STEADY: [f64; 3] = [1.0, 1.0, 1.0];

/// A build whose sizes are in MiB.
fn build(name: &str, peak: u64, after_peak: u64, cpu_seconds: &[f64]) -> Build {
    Build {
        name: name.to_owned(),
        path: name.to_owned(),
        peak_bytes: peak << 20,
        after_peak_bytes: after_peak << 20,
        resident_bytes: after_peak << 20,
        touched_pages: None,
        instructions: None,
        cpu_seconds: cpu_seconds.to_vec(),
        timeline: vec![(0.0, 0); 100],
        heaps: Vec::new(),
        failure: None,
    }
}

/// The verdict on some builds beside one that peaks at 400 MiB and stays there.
fn beside_old(others: &[Build]) -> String {
    let verdict = judge(&[&[build("old", 400, 400, &STEADY)], others].concat());
    format!("{}; {}", verdict.summary, verdict.reasons.join("; "))
}

#[test]
fn a_gain_without_a_loss_is_shipped() {
    assert_eq!(
        beside_old(&[build("new", 404, 80, &[0.9, 1.2, 1.1])]),
        "ship new; new against old: 80% less memory after the peak"
    );
}

#[test]
fn noise_is_neither_a_gain_nor_a_loss() {
    for cpu_seconds in [&[0.8, 0.9, 1.01][..], &[0.5, 0.5]] {
        assert_eq!(
            beside_old(&[build("new", 390, 410, cpu_seconds)]),
            "keep old: no other build is better; new against old: no difference beyond noise"
        );
    }
}

#[test]
fn a_gain_with_a_loss_is_left_to_the_user() {
    assert_eq!(
        beside_old(&[build("new", 400, 80, &[1.1, 1.2, 1.3])]),
        "keep old, unless the gain of new is worth its cost; \
         new against old: 80% less memory after the peak, but 20% more CPU time"
    );
}

#[test]
fn a_later_build_must_beat_the_best_before_it() {
    let of = |a, b| beside_old(&[build("a", 400, a, &STEADY), build("b", 400, b, &STEADY)]);
    assert!(of(200, 80).starts_with("ship b;"));
    assert!(of(80, 200).starts_with("ship a;"));
    assert!(of(80, 79).starts_with("ship a;"));
}

#[test]
fn pages_are_set_against_the_first_build_that_has_a_count() {
    let counted = |name, pages| Build {
        touched_pages: Some(pages),
        ..build(name, 400, 400, &STEADY)
    };
    let verdict = beside_old(&[counted("baseline", 1000), counted("split", 250)]);
    assert!(verdict.starts_with("ship split;"), "{verdict}");
    assert!(
        verdict.ends_with("75% fewer pages touched (than baseline)"),
        "{verdict}"
    );
}

#[test]
fn a_build_that_fails_is_never_shipped() {
    let failed = Build {
        failure: Some("new failed".into()),
        ..build("new", 10, 10, &STEADY)
    };
    assert!(beside_old(&[failed]).starts_with("keep old"));
}

#[test]
fn the_released_format_still_holds_a_whole_comparison() {
    let stored = include_str!("../../../heapsplit/tests/data/comparison-v1.json");
    let comparison: Comparison = serde_json::from_str(stored).unwrap();
    assert_eq!(
        serde_json::to_value(&comparison).unwrap(),
        serde_json::from_str::<serde_json::Value>(stored).unwrap()
    );
    let text = table::render(&comparison);
    assert!(
        text.contains("ship small") && text.contains("instructions"),
        "{text}"
    );
}
