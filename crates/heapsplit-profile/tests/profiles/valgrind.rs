//! Valgrind's DHAT, on real runs.

use heapsplit_profile::{AllocType, Frame, Policy, read};

use crate::support::*;

#[test]
fn a_binary_gives_the_frames_that_memprof_does() {
    let memprof = MEMPROF.profile();
    for dhat in [
        VALGRIND.profile(),
        Recording::valgrind("-no-pie", &["--num-callers=100", "--read-inline-info=no"]).profile(),
    ] {
        for bytes in [100_000, 7200, 333, 777] {
            let (ours, theirs) = (context_of(&dhat, bytes), context_of(&memprof, bytes));
            assert_eq!(inside(&dhat, ours), inside(&memprof, theirs));
            assert_eq!(functions(&dhat, bytes), functions(&memprof, bytes));
            assert_eq!(ours.count(), theirs.count());
        }
        assert_eq!(functions(&dhat, 555), "inner middle make compare ? main ?");
        assert!(!has_note(&dhat, "depth limit"));
    }
}

#[test]
fn without_a_binary_frames_are_files_and_lines() {
    let profile = read(&VALGRIND.data, None).unwrap();
    let names = functions(&profile, 333);
    assert_eq!(
        names,
        format!("inner middle make {}main ?", "Tree::descend ".repeat(4))
    );
    let survivor = context_of(&profile, 100_000);
    let places: Vec<_> = inside(&profile, survivor)
        .iter()
        .map(|&(_, line, column, inline)| (line, column, inline))
        .collect();
    let absolute = Frame::ABSOLUTE_LINE;
    assert_eq!(
        places,
        [
            (12, absolute, true),
            (14, absolute, true),
            (17, absolute, false),
            (53, absolute, false)
        ]
    );
    assert_eq!(
        profile.frame_location(survivor.stack()[0]),
        Some(("workload.cpp", 12))
    );
    assert!(has_note(&profile, "--binary"));
}

#[test]
fn saving_habits_make_no_difference() {
    let clean = str::from_utf8(&VALGRIND.data).unwrap();
    let result = |text: &str| stored(&read(text.as_bytes(), None).unwrap());
    for saved in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("\n{}", clean.trim_end()),
    ] {
        assert_eq!(result(&saved), result(clean));
    }
}

#[test]
fn survivors_are_long_lived() {
    let profile = VALGRIND.profile();
    let survivor = context_of(&profile, 100_000);
    assert_eq!(survivor.surviving_share(), Some(1.0));
    assert!(survivor.accesses().unwrap() >= 100_000 / 8);
    let classes = Policy::new().lifetime_types(true).classify(&profile);
    let type_of = |bytes| {
        classes.types()[profile
            .contexts()
            .position(|context| context.bytes() == bytes)
            .unwrap()]
    };
    assert_eq!(
        [type_of(100_000), type_of(7200)],
        [AllocType::LongLived, AllocType::NotCold]
    );
}

#[test]
fn cut_stacks_are_noted() {
    let profile = Recording::valgrind("", &[]).profile();
    let cut = profile.contexts().filter(|context| context.is_truncated());
    assert_eq!(
        cut.map(|context| context.bytes()).collect::<Vec<_>>(),
        [6000]
    );
}

#[test]
fn another_build_is_refused() {
    assert_refused(
        &VALGRIND.data,
        Some(&MEMPROF.binary),
        "not the one that was profiled",
    );
}

#[test]
fn it_merges_with_memprof() {
    let mut profile = MEMPROF.profile();
    profile.merge(VALGRIND.profile());
    assert_eq!(context_of(&profile, 14_400).count(), 200);
    assert_eq!(context_of(&profile, 200_000).surviving_share(), Some(1.0));
}
