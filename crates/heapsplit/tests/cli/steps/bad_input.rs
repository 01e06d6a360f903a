//! Each mistake gets an error that names the file, and costs no output.

use std::fs;

use super::{PLAN, edit, planned, summarise};
use crate::tools::{Folder, assert_has};

const APPLY: &str = "heapsplit apply make.ll slices/make.slice -o out.ll";

/// Checks that the command fails with these words, and that it adds, removes and changes no file.
#[track_caller]
fn assert_refused(folder: &Folder, command: &str, words: &str) {
    let files = || (folder.run("find . -type f -exec cksum {} + | sort")).out;
    let before = files();
    assert_has(&folder.refused(command), words);
    assert_eq!(files(), before, "{command}");
}

fn applied() -> Folder {
    let folder = planned();
    folder.run(APPLY);
    folder
}

#[test]
fn a_slice_for_another_module_or_another_version_of_its_own() {
    let folder = applied();
    assert_refused(
        &folder,
        "heapsplit apply make.ll slices/main.slice -o out.ll",
        "slices/main.slice was made for another module",
    );
    edit(&folder, "make.ll", "i64 8", "i64 9");
    let words = "slices/make.slice was made for another module, or another version of make.ll";
    assert_refused(&folder, APPLY, words);
    // The summary is out of date too.
    folder.run(PLAN);
    assert_refused(&folder, APPLY, words);
}

#[test]
fn missing_and_repeated_summaries() {
    let folder = planned();
    folder.run("mkdir other && cp make.summary other && cp make.summary twin.summary");
    folder.write("list", "main.summary\n");
    folder.write("blank", "\n");
    for (more, words) in [
        ("absent.summary", "cannot read absent.summary"),
        ("@absent", "cannot read absent"),
        ("@blank", "blank names no summary"),
        ("other", "cannot read other"),
        ("make.summary", "make.summary is given twice"),
        ("@list", "main.summary is given twice"),
        (
            "other/make.summary",
            "make.summary and other/make.summary would both",
        ),
        ("twin.summary", "in both make.summary and twin.summary"),
    ] {
        // This plan would change the slices.
        let command = format!("{PLAN} {more} --profile opposite.yaml");
        assert_refused(&folder, &command, words);
    }
}

#[test]
fn a_summary_that_is_left_out_shows_by_its_old_slice() {
    let warned = planned().run("heapsplit plan make.summary -o slices").err;
    assert_has(
        &warned,
        "warning: slices/main.slice is left from another plan",
    );
}

#[test]
fn a_program_with_no_contexts() {
    let folder = planned();
    let alone = "heapsplit plan main.summary -o alone";
    assert_refused(&folder, alone, "no !memprof annotations");
    folder.write("idle.ll", "@idle = global i32 0\n");
    summarise(&folder, "idle.ll");
    let unmatched = "heapsplit plan idle.summary --profile opposite.yaml -o alone";
    assert_refused(&folder, unmatched, "no context of the profile matches");
    folder.run(&format!(
        "{unmatched} --allow-empty && heapsplit apply idle.ll alone/idle.slice -o - | cmp - idle.ll"
    ));
}

#[test]
fn files_that_are_cut_changed_or_from_a_later_release() {
    let folder = applied();
    for (name, kind, command) in [
        ("make.summary", "summary", PLAN),
        ("slices/make.slice", "slice", APPLY),
    ] {
        let whole = fs::read(folder.path(name)).unwrap();
        let damaged = format!("{name}: this {kind} is cut short or damaged");
        for length in (0..whole.len()).step_by(9).chain([whole.len() - 1]) {
            folder.write(name, &whole[..length]);
            assert_refused(&folder, command, &damaged);
        }
        let changed = |at: usize| {
            let mut bytes = whole.clone();
            bytes[at] += 1;
            folder.write(name, bytes);
        };
        changed(whole.len() / 2);
        assert_refused(&folder, command, &damaged);
        changed(format!("heapsplit.{kind}\0").len());
        let later = "is in format 2, which this release does not read; upgrade";
        assert_refused(&folder, command, &format!("{name}: this {kind} {later}"));
    }
}

#[test]
fn files_of_the_wrong_kind() {
    let folder = applied();
    folder.run("llvm-as make.ll -o - | head -c 700 > cut.bc; head -n 6 make.ll > cut.ll");
    for (command, words) in [
        (
            "apply make.ll make.summary -o out.ll",
            "make.summary: this is not a heapsplit slice",
        ),
        (
            "apply slices/make.slice make.ll -o out.ll",
            "make.ll: this is not a heapsplit slice",
        ),
        (
            "plan slices/make.slice -o slices",
            "slices/make.slice: this is not a heapsplit summary",
        ),
        (
            "plan make.ll -o slices",
            "make.ll: this is not a heapsplit summary",
        ),
        (
            "plan make.summary -o out.ll",
            "cannot make the folder out.ll",
        ),
        ("summarise main.summary -o make.summary", "main.summary: "),
        ("summarise cut.ll -o make.summary", "cut.ll: "),
        ("summarise cut.bc -o make.summary", "cut.bc: "),
    ] {
        assert_refused(&folder, &format!("heapsplit {command}"), words);
    }
}
