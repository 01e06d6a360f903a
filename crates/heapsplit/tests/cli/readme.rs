//! The README's commands and its library example, run as they are written.

use std::fs;

use crate::cargo::row;
use crate::tools::{Folder, assert_has, repository};

/// The contents of the README's code blocks in a language.
fn blocks(language: &str) -> Vec<String> {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let fenced = readme.split("```").skip(1).step_by(2);
    let blocks = fenced.filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n'));
    blocks.map(str::to_owned).collect()
}

#[test]
fn the_commands_work_and_the_services_memory_comes_back() {
    let folder = Folder::new();
    folder.run(&format!(
        "tar -C '{}' --exclude=target --exclude=heapsplit.profile -c examples | tar -x",
        repository("").display()
    ));
    let mut printed = String::new();
    // The test command is the one that is running now, and scripts/check-install.sh tries installing.
    let is_tried_elsewhere =
        |it: &&String| *it == "scripts/test.sh\n" || it.starts_with("cargo install");
    for block in blocks("sh").iter().filter(|it| !is_tried_elsewhere(it)) {
        // Optimising would only make the example slower to build.
        let ran = folder.run(&format!(
            "set -e; unset CARGO_TARGET_DIR RUSTFLAGS; export CARGO_PROFILE_RELEASE_OPT_LEVEL=1\n{block}"
        ));
        printed += &(ran.err + &ran.out);
    }
    assert_has(&printed, "% less resident after a peak");
    let (baseline, split) = row(&printed, "after the peak");
    assert!(split < baseline / 2.0, "{printed}");
    let stats = folder.run("HEAPSPLIT_STATS=1 examples/c-store/app").err;
    assert_has(&stats, " cold: 3000000 bytes");
    folder.run("opt -passes=verify -disable-output split.ll");
    for shown in blocks("text") {
        assert_has(&printed, &shown);
    }
}

#[test]
fn a_new_crate_builds_the_library_example() {
    let folder = Folder::new();
    let library = repository("crates/heapsplit-graph");
    folder.run(&format!(
        "cargo init --quiet --vcs none --name example && cargo add --quiet --path '{}'",
        library.display()
    ));
    folder.write("src/main.rs", &blocks("rust")[0]);
    let ran = folder.run("env -u CARGO_TARGET_DIR RUSTFLAGS=-Dwarnings cargo run --quiet");
    assert_has(&ran.out, "copy 1 of buffer, which says cold");
}

/// Each is a link to the text at the root, which `cargo package` copies.
#[test]
fn every_crate_carries_the_licence_texts() {
    for folder in fs::read_dir(repository("crates")).unwrap() {
        for name in ["LICENSE-MIT", "LICENSE-APACHE"] {
            let path = folder.as_ref().unwrap().path().join(name);
            let is_same = fs::read(&path).ok() == Some(fs::read(repository(name)).unwrap());
            assert!(is_same, "link {} to ../../{name}", path.display());
        }
    }
}
