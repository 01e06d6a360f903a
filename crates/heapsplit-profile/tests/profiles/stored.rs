//! The `heapsplit.profile` format, and merging.

use std::time::Duration;

use heapsplit_profile::{Frame, Measures, Profile, ProfileBuilder, guid, read};

use crate::support::*;

/// Written by the first release. Every later one must read it.
pub const FORMAT_1: &[u8] = include_bytes!("../data/format-1.profile");

fn sample() -> Profile {
    let mut builder = ProfileBuilder::new();
    let (make, main) = (builder.function("_Z4makem"), builder.function("main"));
    let frames = [
        Frame::new(make, 1, 10).inlined(true),
        Frame::new(main, 2, 13),
        Frame::OUTSIDE,
    ];
    let stack = frames.map(|frame| builder.frame(frame));
    builder.locate(stack[0], "src/café.cpp", 11);
    let measures = Measures::new(4, 4096)
        .truncated(true)
        .total_lifetime(Duration::from_secs(1200))
        .density(0.25)
        .accesses(900)
        .run_share(0.75)
        .total_lifetime_in_bytes(8000)
        .surviving_bytes(1024)
        .windows_touched(8, 64);
    builder.add(&stack, &measures);
    builder.add(&stack[1..], &Measures::new(1, 16));
    builder.finish()
}

#[test]
fn format_1_holds_every_measure() {
    let profile = read(FORMAT_1, None).unwrap();
    assert_eq!(functions(&profile, 4096), "make main ?");
    let full = context_of(&profile, 4096);
    assert_eq!(
        inside(&profile, full),
        [
            (guid(b"_Z4makem"), 1, 10, true),
            (guid(b"main"), 2, 13, false)
        ]
    );
    assert_eq!(
        profile.frame_location(full.stack()[0]),
        Some(("src/café.cpp", 11))
    );
    assert_eq!(
        (full.count(), full.is_truncated(), full.accesses()),
        (4, true, Some(900))
    );
    assert_eq!(full.lifetime(), Some(Duration::from_secs(300)));
    assert_eq!(
        [
            full.density(),
            full.run_share(),
            full.lifetime_in_bytes(),
            full.surviving_share(),
            full.touched_share()
        ],
        [0.25, 0.75, 2000.0, 0.25, 0.125].map(Some)
    );
    let bare = context_of(&profile, 16);
    assert_eq!(
        (bare.lifetime(), bare.density(), bare.accesses()),
        (None, None, None)
    );
    assert_eq!(stored(&sample()), FORMAT_1);
}

#[test]
fn real_profiles_round_trip() {
    for profile in [
        MEMPROF.profile(),
        read(&VALGRIND.data, None).unwrap(),
        Profile::default(),
    ] {
        let data = stored(&profile);
        let again = read(&data, None).unwrap();
        assert_eq!(summary(&again), summary(&profile));
        assert!(again.notes().eq(profile.notes()));
        assert_eq!(stored(&again), data);
    }
}

#[test]
fn very_deep_stacks_round_trip() {
    let mut builder = ProfileBuilder::new();
    let stack = vec![builder.frame(Frame::new(1, 1, 1)); 100_000];
    builder.add(&stack, &Measures::new(1, 1));
    builder.add(&stack[1..], &Measures::new(1, 2));
    let profile = builder.finish();
    assert!(summary(&read(&stored(&profile), None).unwrap()) == summary(&profile));
}

#[test]
fn a_mean_covers_only_the_runs_that_measured_it() {
    let mut builder = ProfileBuilder::new();
    let frames = [
        Frame::OUTSIDE,
        Frame::new(guid(b"main"), 2, 13),
        Frame::new(guid(b"_Z4makem"), 1, 10).inlined(true),
    ];
    let mut stack = frames.map(|frame| builder.frame(frame));
    stack.reverse();
    builder.add(
        &stack,
        &Measures::new(4, 904).total_lifetime(Duration::from_secs(400)),
    );
    let mut profile = builder.finish();
    profile.merge(sample());

    assert_eq!(profile.contexts().len(), 2);
    assert_eq!(functions(&profile, 5000), "make main ?");
    let merged = context_of(&profile, 5000);
    assert_eq!(
        (merged.count(), merged.lifetime()),
        (8, Some(Duration::from_secs(200)))
    );
    assert_eq!(
        (merged.density(), merged.surviving_share()),
        (Some(0.25), Some(0.25))
    );
    assert_eq!(
        profile.frame_location(merged.stack()[0]),
        Some(("src/café.cpp", 11))
    );
}
