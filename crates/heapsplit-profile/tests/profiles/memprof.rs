//! MemProf's three formats, on real runs.

use std::process::Command;

use heapsplit_profile::{Binary, Frame, guid, read};

use crate::support::*;

#[track_caller]
fn assert_agrees_with_llvm(recording: &Recording, raw: &[u8]) {
    let ours = summary(&read(raw, Some(&recording.binary)).unwrap());
    let (_, yaml) = recording.through_llvm(raw, &[]);
    assert!(ours.len() >= 6);
    assert_eq!(ours, summary(&read(&yaml, None).unwrap()));
}

#[test]
fn the_workload_passes_its_linter() {
    run(Command::new("clang-tidy-22").args([
        "--quiet",
        "--checks=clang-analyzer-*",
        "--warnings-as-errors=*",
        WORKLOAD,
        "--",
    ]));
}

#[test]
fn raw_stacks_are_the_programs() {
    let profile = MEMPROF.profile();
    assert_eq!(functions(&profile, 100_000), "inner middle make main ?");
    assert_eq!(functions(&profile, 7200), "inner middle make churn main ?");
    assert_eq!(functions(&profile, 777), "inner middle make worker ?");
    assert_eq!(
        functions(&profile, 333),
        format!("inner middle make {}main ?", "Tree::descend ".repeat(4))
    );
    // The runtime wraps `qsort`, and makes one comparison of its own.
    assert!(functions(&profile, 2 * 555).starts_with("inner middle make compare ?"));
    assert_eq!(context_of(&profile, 7200).count(), 100);

    let survivor = context_of(&profile, 100_000);
    assert!(survivor.lifetime().unwrap().as_millis() >= 49);
    assert_eq!(
        profile.frames()[survivor.stack()[2] as usize],
        Frame::new(guid(b"_Z4makem"), 1, 17)
    );
    assert_eq!(
        profile.frame_location(survivor.stack()[2]),
        Some((WORKLOAD, 17))
    );
}

#[test]
fn gaps_are_counted_and_noted() {
    let profile = MEMPROF.profile();
    assert!(has_note(&profile, "outside the binary"));
    let cut = profile.contexts().filter(|context| context.is_truncated());
    assert_eq!(
        cut.map(|context| context.bytes()).collect::<Vec<_>>(),
        [6000]
    );
    assert!(has_note(&profile, "depth limit"));
}

#[test]
fn every_format_agrees_with_llvm() {
    let expected = summary(&MEMPROF.profile());
    for version in [
        "--memprof-version=2",
        "--memprof-version=3",
        "--memprof-version=4",
    ] {
        for schema in ["--memprof-full-schema=false", "--memprof-full-schema"] {
            let (indexed, yaml) = MEMPROF.through_llvm(&MEMPROF.data, &[version, schema]);
            assert_eq!(
                summary(&read(&indexed, None).unwrap()),
                expected,
                "{version} {schema}"
            );
            assert_eq!(
                summary(&read(&yaml, None).unwrap()),
                expected,
                "{version} {schema}"
            );
        }
    }
}

#[test]
fn other_builds_agree_with_llvm() {
    for flags in ["-g -gz -pie", "-gdwarf-4 -O0 -no-pie", "-g -flto -pie"] {
        let recording = Recording::memprof(flags);
        assert_agrees_with_llvm(&recording, &recording.data);
    }
}

/// Rewrites a version 5 dump in an older layout.
fn downgrade(raw: &[u8], version: usize) -> Vec<u8> {
    let (blocks, stacks) = (word(raw, 32), word(raw, 40));
    let mut out = raw[..blocks + 8].to_vec();
    let mut offset = blocks + 8;
    for _ in 0..word(raw, blocks) {
        let buckets = word(raw, offset + 140) & 0xffff_ffff;
        if version == 3 {
            out.extend(&raw[offset..offset + 140]);
        } else {
            out.extend(&raw[offset..offset + 152]);
            out.extend(1_u64.to_le_bytes().repeat(buckets));
        }
        offset += 152 + 2 * buckets;
    }
    out.resize(out.len().next_multiple_of(8), 0);
    let stacks_offset = out.len();
    out.extend(&raw[stacks..]);
    for (offset, value) in [(8, version), (16, out.len()), (40, stacks_offset)] {
        set_word(&mut out, offset, value);
    }
    out
}

#[test]
fn histograms_and_older_versions_agree_with_llvm() {
    let recording = Recording::memprof(&format!("{DEBUG_INFO} -mllvm -memprof-histogram"));
    assert!(recording.data.len() > MEMPROF.data.len() + 100_000 / 4);
    assert_agrees_with_llvm(&recording, &recording.data);
    for version in [3, 4] {
        assert_agrees_with_llvm(&recording, &downgrade(&recording.data, version));
    }
}

#[test]
fn concatenated_dumps_are_summed() {
    let twice = MEMPROF.data.repeat(2);
    let profile = read(&twice, Some(&MEMPROF.binary)).unwrap();
    assert_eq!(profile.total_bytes(), 2 * MEMPROF.profile().total_bytes());
    assert_eq!(context_of(&profile, 14_400).count(), 200);
    assert_agrees_with_llvm(&MEMPROF, &twice);
}

#[test]
fn a_binary_names_an_indexed_profile() {
    let mut profile = read(&MEMPROF.through_llvm(&MEMPROF.data, &[]).0, None).unwrap();
    assert_eq!(functions(&profile, 100_000), "? ? ? ?");
    profile.add_names(&MEMPROF.binary);
    assert_eq!(functions(&profile, 100_000), "inner middle make main");
}

#[test]
fn unfit_binaries_are_refused() {
    assert_refused(&MEMPROF.data, None, "--binary");
    assert_refused(&MEMPROF.data, Some(&VALGRIND.binary), "its build id is");
    for (flags, cause) in [
        ("-g0", "no debug info"),
        ("-g -Wl,--build-id=none", "no build id"),
    ] {
        let recording = Recording::memprof(flags);
        assert_refused(&recording.data, Some(&recording.binary), cause);
    }
    assert!(
        Binary::open(WORKLOAD.as_ref())
            .unwrap_err()
            .to_string()
            .contains("ELF")
    );
}

#[test]
fn bare_line_tables_give_absolute_lines() {
    let profile = Recording::memprof("-gmlt").profile();
    let frame = profile.frames()[context_of(&profile, 100_000).stack()[2] as usize];
    assert_eq!(
        (frame.line_offset, frame.column),
        (17, Frame::ABSOLUTE_LINE)
    );
    assert!(has_note(&profile, "-fdebug-info-for-profiling"));
}
