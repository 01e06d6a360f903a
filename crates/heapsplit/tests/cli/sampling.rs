//! `heapsplit record`: ordinary builds, sampled.

use heapsplit_profile::{AllocType, Profile};

use crate::cargo::arrived;
use crate::cc::with_sources;
use crate::tools::{Folder, assert_has, repository};

// What `sampled.c` allocates.
pub const SESSIONS: u64 = 100_000 * 600;
pub const ITEMS: u64 = SESSIONS / 5;
const PAGES: u64 = 8000 * 4000;

pub fn built(compiler: &str) -> Folder {
    let folder = with_sources("");
    folder.run(&format!("{compiler} -O2 -pthread sampled.c -o app"));
    folder
}

/// Sampled figures are held to over five standard deviations.
#[track_caller]
pub fn assert_about(found: u64, expected: u64, interval: u64) {
    let deviation = (expected as f64 * interval as f64).sqrt();
    assert!(
        (found.abs_diff(expected) as f64) < 5.5 * deviation,
        "{found} is not about {expected}"
    );
}

fn bytes_through(profile: &Profile, function: &str) -> u64 {
    let contexts = profile.contexts();
    let found = contexts.filter(|it| {
        it.stack()
            .iter()
            .any(|&it| profile.readable_name(it) == function)
    });
    found.map(|it| it.bytes()).sum()
}

#[track_caller]
fn assert_sessions(folder: &Folder, file: &str, runs: u64) {
    assert_about(
        bytes_through(&folder.profile(file), "session"),
        runs * SESSIONS,
        64 << 10,
    );
}

/// Splits by the profile, and returns the bytes that arrive in a heap.
pub fn split(folder: &Folder, options: &str, steps: &str, heap: &str) -> u64 {
    let build = format!("heapsplit cc {options} -O2 -pthread sampled.c -o split");
    arrived(
        &folder
            .run(&format!("{build} && HEAPSPLIT_STATS=1 ./split {steps}"))
            .err,
        heap,
    )
}

#[test]
fn any_compilers_build_shows_what_pins_memory_and_drives_a_split() {
    for compiler in ["gcc -g", "clang -g -no-pie", "clang -g1"] {
        let folder = built(compiler);
        let ran = folder.run("heapsplit record -- ./app rise fall rest");
        assert_eq!(ran.out, "started\n");
        assert_has(&ran.err, "from item  sampled.c:34");
        assert_has(&ran.err, "% less resident after a peak");
        assert_sessions(&folder, "heapsplit.profile", 1);
        let falls = folder.profile("heapsplit.profile");
        let pinned = falls
            .contexts()
            .filter_map(|it| it.falls())
            .map(|it| it.pinned);
        assert!(pinned.sum::<u64>() > SESSIONS * 2 / 3, "{}", ran.err);
        assert_eq!(
            split(&folder, "--use heapsplit.profile", "rise", "mid-lived"),
            SESSIONS,
            "{compiler}"
        );
    }
}

#[test]
fn gccs_names_for_cpp_functions_are_found_in_clangs_build() {
    let folder = with_sources("");
    let ran = folder.run(
        "g++ -O2 -g1 spelled.cpp && heapsplit record -- ./a.out &&
         heapsplit c++ --use heapsplit.profile --min-matched 99% -O2 spelled.cpp && HEAPSPLIT_STATS=1 ./a.out",
    );
    assert_eq!(arrived(&ran.err, "mid-lived"), SESSIONS);
}

#[test]
fn only_blocks_that_were_seen_to_be_idle_are_cold() {
    let folder = built("clang -g");
    folder.run("heapsplit record -- ./app load work");
    assert_eq!(
        split(&folder, "--use heapsplit.profile", "load", "cold"),
        PAGES
    );

    // A child may use them, though its parent never writes again. On jemalloc they are not seen.
    folder.run(
        "heapsplit record -o forked -- ./app load work fork-and-die & LD_PRELOAD=libjemalloc.so.2 heapsplit record -- ./app load-mixed work; wait",
    );
    for file in ["forked", "heapsplit.profile"] {
        let profile = folder.profile(file);
        let options = heapsplit_decide::Options::new().heaps(heapsplit_decide::Heaps::All);
        assert!(
            !heapsplit_decide::choose(&profile, &options)
                .types()
                .contains(&AllocType::Cold)
        );
    }
}

#[test]
fn watching_a_buffer_does_not_make_its_unused_pages_resident() {
    let folder = built("gcc -g");
    let [alone, sampled] = ["", "heapsplit record --"].map(|prefix| {
        let out = folder.run(&format!("{prefix} ./app reserve")).out;
        out.lines().nth(1).unwrap().parse::<u64>().unwrap()
    });
    // About 900 buffers are watched. Their pages would be 54 MB, and their edges are up to 11 MB.
    assert!(sampled < alone + 20_000, "{sampled} KiB, from {alone}");
}

#[test]
fn threads_children_other_programs_and_plugins_are_followed() {
    let folder = built("gcc -g");
    let plugin = repository("scripts/soak/plugin.c");
    folder.run(&format!(
        "cc -g -shared -fPIC '{}' -o plugin.so",
        plugin.display()
    ));
    let ran = folder.run("heapsplit record -- sh -c './app thread plugin handler && ./app rise fork rise && exec ./app leave'");
    assert_eq!(ran.out, "started\n".repeat(4));
    assert_sessions(&folder, "heapsplit.profile", 4);
    let profile = folder.profile("heapsplit.profile");
    assert_about(bytes_through(&profile, "plugin_allocate"), ITEMS, 64 << 10);
    assert!(bytes_through(&profile, "allocate_in_handler") > 0);
    assert_eq!(profile.watched_runs(), 4);
}

#[test]
fn another_allocator_keeps_serving_and_its_operator_new_is_seen() {
    let folder = Folder::new();
    folder.write(
        "new.cpp",
        r#"#include <cstdio>
           extern "C" unsigned long sallocx(void *, int);
           char *volatile kept;
           int main() { for (int n = 0; n < 100000; n++) kept = new char[600]; printf("%lu", sallocx(kept, 0)); }"#,
    );
    let ran = folder.run("g++ -O2 -g new.cpp -l:libjemalloc.so.2 && heapsplit record -- ./a.out");
    assert_eq!(ran.out, "640");
    assert_about(
        bytes_through(&folder.profile("heapsplit.profile"), "main"),
        SESSIONS,
        64 << 10,
    );
}

#[test]
fn the_programs_status_and_signals_are_its_own() {
    let folder = built("gcc -g");
    assert_eq!(
        folder.attempt("heapsplit record -- ./app rise fail").code,
        Some(7)
    );
    let ran = folder.run(
        "heapsplit record --append -- ./app rise rest wait &
         until [[ -e waiting ]]; do sleep 0.1; done
         touch heapsplit.profile.request; while [[ -e heapsplit.profile.request ]]; do sleep 0.1; done
         cp heapsplit.profile asked; kill -HUP $!; wait $!; echo $?",
    );
    assert_eq!(ran.out, "129\n");
    assert_sessions(&folder, "asked", 2);

    let ran = folder.attempt(
        "TMPDIR=$PWD XDG_CACHE_HOME=/proc/$$/cwd heapsplit record -- ./app daemon rise rest",
    );
    assert_has(&ran.err, "left processes running");
    assert_has(
        &folder.run("heapsplit show heapsplit-*/samples").out,
        "session at sampled.c:33",
    );
}

#[test]
fn a_killed_server_leaves_what_it_last_wrote_with_either_recorder() {
    let folder = built("gcc -g");
    folder.run("heapsplit record --library sampler.so && heapsplit cc --record -O2 -pthread sampled.c -o exact");
    for (program, file) in [
        ("LD_PRELOAD=./sampler.so ./app", "heapsplit.samples"),
        ("./exact", "heapsplit.profile.*.running"),
    ] {
        folder.run(&format!(
            "HEAPSPLIT_EVERY_SECONDS=0.2 {program} rise fall wait & trap 'kill -9 $!' EXIT
             for _ in $(seq 600); do heapsplit show {file} 2>&1 | grep '1 fall' && break; sleep 0.1; done"
        ));
        folder.run(&format!("heapsplit merge {file} {file} -o sum"));
        assert_eq!(folder.profile("sum").fall_count(), 2, "{program}");
        assert_about(
            bytes_through(&folder.profile("sum"), "session") / 2,
            SESSIONS,
            64 << 10,
        );
    }
    // A run that ends is added once, and leaves no snapshot.
    folder.run("rm *.running; HEAPSPLIT_EVERY_SECONDS=0.1 ./exact rise rest && ! ls *.running");
    assert_eq!(
        bytes_through(&folder.profile("heapsplit.profile"), "session"),
        SESSIONS
    );
}

#[test]
fn the_sampler_and_the_heaps_run_under_valgrind() {
    let folder = built("gcc -gdwarf-4");
    folder.run(
        "heapsplit record --library sampler.so && LD_PRELOAD=./sampler.so valgrind --tool=none ./app rise &&
         heapsplit merge heapsplit.samples -o sum &&
         heapsplit cc --no-hints -s -pthread sampled.c && valgrind --tool=none ./a.out rise fall",
    );
    assert_sessions(&folder, "sum", 1);
}

#[test]
fn the_program_keeps_its_one_thread_its_small_stacks_and_its_descriptors() {
    let folder = built("gcc -g");
    let ran = folder.run(
        "heapsplit record --library sampler.so && export LD_PRELOAD=./sampler.so &&
         HEAPSPLIT_SAMPLES=app/folder ./app reuse-stderr rise rest alone small-stack && cat data",
    );
    assert_eq!((&*ran.out, &*ran.err), ("started\n", ""));
    folder.run("trap '' PIPE; heapsplit record -- sh -c './app rise; kill -PIPE $$'");
}

#[test]
fn a_write_that_fails_is_only_a_warning() {
    let folder = built("gcc -g");
    folder.run("heapsplit record --library sampler.so");
    for obstacle in ["ulimit -f 0", "export HEAPSPLIT_SAMPLES=app/folder"] {
        let ran = folder.run(&format!(
            "{obstacle}; LD_PRELOAD=./sampler.so ./app rise rest"
        ));
        assert_eq!((&*ran.out, ran.err.lines().count()), ("started\n", 1));
        assert_has(&ran.err, "cannot write samples in");
    }
}

#[test]
fn symbols_are_found_by_build_id_or_their_lack_is_named() {
    let folder = built("gcc -g");
    folder.run(
        "heapsplit record --library sampler.so && LD_PRELOAD=./sampler.so ./app rise fall rest &&
         mkdir kept && cp app kept/whole && objcopy --only-keep-debug app kept/app.debug",
    );
    let line = "from item  sampled.c:34";
    for (change, options, said, warned) in [
        ("strip -g app", "", "from item\n", "has no line tables"),
        ("strip app", "", "from app+0x", "is stripped"),
        ("true", "--binary kept/app.debug", line, ""),
        (
            "objcopy --add-gnu-debuglink=kept/app.debug app",
            "--binary kept",
            line,
            "",
        ),
        (
            "gcc -g -O1 -pthread sampled.c -o app",
            "",
            "from app+0x",
            "has changed since",
        ),
        ("rm app", "--binary kept/whole", line, ""),
    ] {
        let ran = folder.run(&format!(
            "{change} && heapsplit show heapsplit.samples {options}"
        ));
        assert_has(&ran.out, said);
        assert_has(&ran.out, "% less resident");
        assert_has(&ran.err, warned);
        assert_eq!(
            ran.err.contains("warning"),
            !warned.is_empty(),
            "{change}: {}",
            ran.err
        );
    }
    let message = folder.refused("heapsplit show heapsplit.samples --binary sampler.so");
    assert_has(&message, "its build id is");
}

#[test]
fn a_program_that_cannot_be_sampled_is_refused_with_the_remedy() {
    let folder = built("gcc -g");
    folder.run("gcc -static -w sampled.c -pthread -o static 2>&1; heapsplit cc --no-hints -pthread sampled.c -o own");
    for (program, cause) in [
        ("./static", "linked statically"),
        ("./own", "a malloc of its own"),
        ("./app", "with no samples"),
        ("./absent", "No such file"),
    ] {
        assert_has(
            &folder.refused(&format!("heapsplit record -- {program}")),
            cause,
        );
    }
    assert_has(
        &folder.run("heapsplit record -- ./app handler").err,
        "too few to tell",
    );
}

#[test]
fn the_samplers_stored_file_still_opens() {
    let folder = Folder::new();
    folder.write("old.samples", include_bytes!("../data/sampled-v1.samples"));
    let ran = folder.run("heapsplit show old.samples");
    assert_has(&ran.out, "1 fall, from");
    assert_has(&ran.err, "/app is not here");
}
