//! `cargo heapsplit` in a workspace with bundled C, allocators of its own and cargo's own flags.

use serde_json::Value;

use crate::cargo::{CARGO, arrived, copy_of};
use crate::tools::{Folder, assert_has};

fn workspace() -> Folder {
    copy_of("crates/heapsplit/tests/data/rust-workspace")
}

fn output(is_flagged: bool) -> String {
    format!("sum 6000000, aligned true, refused true\nC 7, flagged {is_flagged}\n")
}

#[test]
fn two_binaries_keep_their_profiles_and_a_wrapper_keeps_its_budget() {
    let folder = workspace();
    let recorded = folder.run(&format!("{CARGO} record --workspace --bin budget -j 1"));
    assert_eq!(recorded.out, output(false));
    assert_has(&recorded.err, "budget::Budget; it keeps running");
    assert_has(&recorded.err, "in place of jemalloc");
    // As a release without files for each binary left it.
    folder.run("rm heapsplit.budget.profile");
    folder.run(&format!("{CARGO} record -p tables --append"));
    folder.run("cmp heapsplit.profile heapsplit.tables.profile");
    assert!(
        !folder
            .run("heapsplit show heapsplit.profile")
            .out
            .contains("budget")
    );

    let options = "--workspace --frozen -q --heaps all --min-matched 99% --message-format json";
    let built = folder.run(&format!("{CARGO} build {options}"));
    assert!(!built.err.contains("Finished") && !built.err.contains("Generating"));
    let messages = built
        .out
        .lines()
        .map(|it| serde_json::from_str::<Value>(it).unwrap());
    let executables = messages.filter_map(|it| it["executable"].as_str().map(str::to_owned));
    let expected = ["budget", "tables"].map(|it| folder.path("target/heapsplit").join(it));
    assert!(executables.map(std::path::PathBuf::from).eq(expected));

    folder.run(&format!("{CARGO} build -p budget --no-hints"));
    for (build, cold) in [
        ("budget", 0),
        ("budget.baseline", 0),
        ("budget.split", 5_000 * 256),
    ] {
        let ran = folder.run(&format!("HEAPSPLIT_STATS=1 target/heapsplit/{build}"));
        assert_eq!((arrived(&ran.err, "cold"), ran.out), (cold, output(false)));
    }
}

#[test]
fn build_scripts_get_the_flags_that_cargo_would_give_them() {
    let folder = workspace();
    let flags = "--config \"build.rustflags=['--cfg','flagged']\"";
    let debug =
        "--config profile.release.debug=1 --config \"profile.release.split-debuginfo='packed'\"";
    // With a target named, cargo keeps the flags from build scripts.
    for (target, is_flagged) in [("", true), ("--target x86_64-unknown-linux-gnu", false)] {
        let built = folder.run(&format!(
            "{CARGO} build --no-hints -v -p budget -F arena {flags} {debug} {target}"
        ));
        assert_has(&built.err, "Running `");
        assert_has(&built.err, "-Csplit-debuginfo=packed has no effect");
        assert_has(&built.err, "it keeps running, so nothing is split");
        assert_eq!(
            folder.run("target/heapsplit/budget").out,
            output(is_flagged)
        );
    }

    // The sampler sees an allocator that our heaps cannot stand in for.
    let sampled = folder.run(&format!("{CARGO} record --sampled -o sampled -p budget -F arena {flags} {debug} --target x86_64-unknown-linux-gnu"));
    assert_eq!(sampled.out, output(false));
    let shown = folder.run("heapsplit show sampled --top 1 --full").out;
    assert_has(&shown, "budget::make at ");
    assert!(
        !shown.contains("__rust_alloc") && !shown.contains("sampler"),
        "{shown}"
    );
}
