//! C programs that lean on tail calls, the linker, libraries or the allocator in unusual ways.

use crate::cargo::arrived;
use crate::cc::with_sources;
use crate::tools::{Folder, assert_has};

/// Returns the split program's account of its heaps.
fn record_and_split(folder: &Folder, compiler: &str, arguments: &str) -> String {
    let build = |mode| format!("heapsplit {compiler} {mode} {arguments}");
    let [record, split] = ["--record", "--use heapsplit.profile --heaps all"].map(build);
    let steps = format!("rm -f heapsplit.profile && {record} && ./a.out && {split}");
    (folder.run(&format!("{steps} && HEAPSPLIT_STATS=1 ./a.out"))).err
}

#[test]
fn endless_tail_calls_grow_neither_the_stack_nor_the_profile() {
    let folder = with_sources("");
    let expected = folder.run("clang -O2 tail_calls.c && ./a.out").out;
    let [_, split] = ["--record", "--use heapsplit.profile --heaps all"].map(|mode| {
        let ran = folder.run(&format!(
            "heapsplit cc {mode} -O2 tail_calls.c && HEAPSPLIT_STATS=1 ./a.out"
        ));
        assert_eq!(ran.out, expected, "{mode}");
        ran.err
    });
    // With the temporaries that `asprintf` makes, its blocks cannot be cold.
    assert!(arrived(&split, "long-lived") >= 20_000 * 200, "{split}");
    let profile = folder.path("heapsplit.profile").metadata().unwrap();
    assert!(profile.len() < 10_000);
}

#[test]
fn busy_memory_that_no_load_shows_is_not_cold() {
    let folder = with_sources("");
    folder.run("clang -O2 -shared -fPIC counters.c -o libcounters.so");
    for way in ["-DTHROUGH_POINTER=0", "-DTHROUGH_POINTER=1"] {
        let build = format!("-O2 -mavx2 {way} unseen.c -L. -lcounters -Wl,-rpath,.");
        let stats = record_and_split(&folder, "cc", &build);
        assert_eq!(arrived(&stats, "cold"), 0, "{stats}");
        assert!(arrived(&stats, "long-lived") > 6_000_000, "{stats}");
    }
}

#[test]
fn strings_behind_a_long_chain_of_tail_calls_are_cold_unless_libstdcxx_reads_them() {
    let folder = with_sources("");
    for links in [2, 8, 40] {
        let build = format!("-O2 -DLINKS={links} forwarding.cpp");
        let stats = record_and_split(&folder, "c++", &build);
        // Past fifteen calls the two kinds cannot be told apart, so neither is cold.
        let expected = if links < 15 { 10_000 * 101 } else { 0 };
        assert_eq!(arrived(&stats, "cold"), expected, "{stats}");
    }
}

#[test]
fn the_links_options_keep_their_meaning() {
    let folder = with_sources("");
    folder.write("exports", "{ global: never_called; local: *; };");
    for options in [
        "-Wl,--version-script=exports",
        "-Wl,--version-script=exports -rdynamic",
        "-static",
        "-DHUGE_ARRAYS -mcmodel=medium",
    ] {
        for mode in ["--record", "--no-hints"] {
            let build = format!("heapsplit cc {mode} -O2 linking.c {options} && ./a.out");
            assert_eq!(folder.run(&build).out, "42 0\n", "{mode} {options}");
        }
    }
    folder.run("heapsplit cc --no-hints -c linking.c");
    folder.run("heapsplit cc --no-hints linking.o -Wl,--dependency-file=needs");
    let needs = folder.read("needs");
    assert!(
        needs.starts_with("a.out:") && needs.contains("linking.o") && !needs.contains("heapsplit-"),
        "{needs}"
    );
}

#[test]
fn memory_that_is_refilled_is_not_given_back_each_time() {
    let folder = with_sources("");
    folder.run("heapsplit cc --no-hints -O2 refill.c");
    for size in [1 << 20, 256] {
        let faults: u64 = folder
            .run(&format!("./a.out {size}"))
            .out
            .trim()
            .parse()
            .unwrap();
        // Giving it all back would take 512,000.
        assert!(faults < 100_000, "{faults} for blocks of {size} bytes");
    }
}

#[test]
fn a_split_build_that_fails_is_reported_though_the_output_varies() {
    let folder = with_sources("");
    folder.run(r"printf '#!/bin/sh\necho $$\n' >good; printf '#!/bin/sh\nexit 3\n' >bad; chmod +x good bad");
    assert_has(
        &folder.refused("heapsplit compare good bad --pairs 2"),
        "bad failed (exit status: 3), and good did not",
    );
}
