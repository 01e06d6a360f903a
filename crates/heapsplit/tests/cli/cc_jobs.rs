//! A build's jobs: their cache, and how many run at once.

use crate::cc_modules::{INPUTS, assert_split, recorded};
use crate::tools::{Folder, assert_has};

/// The command that links `output` with a cache of its own, and with `variables`.
pub fn link(variables: &str, output: &str) -> String {
    format!(
        "HEAPSPLIT_CACHE=cache {variables} heapsplit cc --use heapsplit.profile -O2 {INPUTS} -o {output}"
    )
}

/// Links again, and checks that the program is `first`, byte for byte.
#[track_caller]
fn link_the_same(folder: &Folder, variables: &str) -> String {
    folder
        .run(&format!("{} && cmp first again", link(variables, "again")))
        .err
}

fn built() -> Folder {
    let folder = recorded("", "-O2");
    assert_has(
        &folder.run(&link("", "first")).err,
        "Optimising first (6 of 6 modules)",
    );
    folder
}

#[test]
fn only_what_an_edit_touches_is_done_again() {
    let folder = built();
    let again = link_the_same(&folder, "");
    assert!(!again.contains("modules"), "{again}");

    folder.run(
        "sed -i 's/(size), size)/(size), 1)/' archived.c && heapsplit cc --record -O2 -c archived.c \
         && llvm-ar r libways.a archived.o",
    );
    let edited = folder.run(&link("", "edited")).err;
    assert_eq!(edited.matches("(1 of 6 modules)").count(), 2, "{edited}");
    assert_split(&folder, "edited");

    let other_level = folder.run(&(link("", "other") + " -O1")).err;
    assert_has(&other_level, "Optimising other (6 of 6 modules)");
}

#[test]
fn the_program_is_the_same_whatever_the_jobs_and_the_cache() {
    let folder = built();
    for jobs in [1, 5] {
        let made = link_the_same(
            &folder,
            &format!("HEAPSPLIT_CACHE_SIZE=0 HEAPSPLIT_JOBS={jobs}"),
        );
        assert_has(&made, "6 of 6 modules");
    }
    for damage in [
        "truncate -s 100 $entry",
        ": >$entry",
        "printf x | dd of=$entry bs=1 seek=200 conv=notrunc 2>/dev/null",
        "cp ../../first.o $entry",
    ] {
        folder.run(&format!("cd cache/* && for entry in *; do {damage}; done"));
        assert_has(&link_the_same(&folder, ""), "hints (6 of 6 modules)");
    }
    folder.run("cd cache/* && set -- * && cp $1 $2 && rm $3");
    link_the_same(&folder, "");
    assert!(!link_the_same(&folder, "").contains("modules"));

    folder.write("file", "");
    assert_has(
        &link_the_same(&folder, "HEAPSPLIT_CACHE=file"),
        "the results are not cached",
    );
}

#[test]
fn builds_that_run_together_or_are_killed_leave_the_cache_sound() {
    let folder = built();
    let [one, other] = ["one", "other"].map(|it| link("HEAPSPLIT_CACHE_SIZE=30k", it));
    folder.run(&format!(
        "rm -r cache; {one} & {other} && wait $! && cmp first one && cmp first other"
    ));
    let size: u64 = folder
        .run("cat cache/*/* | wc -c")
        .out
        .trim()
        .parse()
        .unwrap();
    assert!((1..=30 << 10).contains(&size), "{size}");

    for entries in [1, 5, 9] {
        folder.run(&format!(
            "rm -r cache; mkdir -p scratch; set -m; {} &
             until (($(ls cache/* 2>/dev/null | wc -l) >= {entries})) || ! kill -0 $!; do :; done
             kill -KILL -- -$!; wait",
            link("TMPDIR=scratch", "killed")
        ));
        link_the_same(&folder, "");
    }
}

#[test]
fn no_more_jobs_run_at_once_than_are_allowed() {
    let folder = recorded("", "-O2");
    folder.install(
        "counter",
        b"#!/bin/sh\ntouch running/$$; sleep 0.2; ls running | wc -l >>counts; rm running/$$; exec \"$@\"\n",
    );
    let counted = link("HEAPSPLIT_CACHE_SIZE=0 HEAPSPLIT_LAUNCHER=./counter", "$@");
    folder.write("Makefile", format!("all: a b\na b:\n\t+{counted}\n"));
    let alone = counted.replace("$@", "a");
    for (command, most) in [
        (format!("HEAPSPLIT_JOBS=1 {alone}"), 1),
        (format!("{alone} -flto=thin -flto-jobs=4"), 4),
        ("make -B -j3".into(), 3),
    ] {
        let counts = folder.run(&format!(
            "mkdir -p running; : >counts; {command} >&2 && sort -n counts | tail -1"
        ));
        assert_eq!(counts.out, format!("{most}\n"), "{command}");
    }
}

#[test]
fn a_terminal_gets_a_bar_and_a_setting_that_makes_no_sense_is_named() {
    let folder = recorded("", "-O2");
    let shown = folder
        .run(&format!(
            "TERM=xterm script -qec '{}' /dev/null",
            link("", "a")
        ))
        .out;
    assert_has(&shown, "] 0/6");
    for variable in [
        "HEAPSPLIT_JOBS",
        "HEAPSPLIT_CACHE_SIZE",
        "HEAPSPLIT_LAUNCHER",
    ] {
        assert_has(
            &folder.refused(&link(
                &format!("HEAPSPLIT_CACHE=new {variable}=plenty"),
                "a",
            )),
            variable,
        );
    }
}
