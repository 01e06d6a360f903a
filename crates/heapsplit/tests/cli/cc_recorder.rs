//! What the recorder measures, and that it leaves a profile however the program ends.

use std::fs;
use std::sync::LazyLock;

use heapsplit_profile::{Context, Profile};

use crate::cargo::arrived;
use crate::cc::with_sources;
use crate::tools::{Folder, assert_has, repository};

/// The blocks that one call of `churn` allocates.
const CHURN: u64 = 5000;

/// A folder with the recording program, which is built only once.
fn with_program() -> Folder {
    static PROGRAM: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = with_sources("");
        folder.run("heapsplit cc --record -O2 recorded.c -o app");
        fs::read(folder.path("app")).unwrap()
    });
    let folder = with_sources("");
    folder.install("app", &PROGRAM);
    folder
}

fn allocated_in<'a>(profile: &'a Profile, function: &str) -> Vec<Context<'a>> {
    let name = |context: &Context<'_>| {
        profile.function_name(profile.frames()[context.stack()[0] as usize].function)
    };
    profile
        .contexts()
        .filter(|it| name(it) == Some(function))
        .collect()
}

fn blocks_and_bytes(profile: &Profile, function: &str) -> (u64, u64) {
    let contexts = allocated_in(profile, function);
    (
        contexts.iter().map(Context::count).sum(),
        contexts.iter().map(Context::bytes).sum(),
    )
}

fn temporaries(folder: &Folder, name: &str) -> u64 {
    blocks_and_bytes(&folder.profile(name), "temporary").0
}

#[test]
fn each_context_gets_its_own_measures() {
    let folder = with_program();
    assert_eq!(folder.run("./app measures").out, "0\n");
    let profile = folder.profile("heapsplit.profile");
    let only = |function| allocated_in(&profile, function)[0];

    let (busy, neighbour) = (only("busy"), only("neighbour"));
    assert_eq!(
        (busy.accesses(), neighbour.accesses()),
        (Some(20_000_000), Some(1))
    );
    assert!(busy.touched_share() > Some(0.9) && neighbour.touched_share() < Some(0.07));
    assert_eq!(neighbour.surviving_share(), Some(1.0));
    assert!(neighbour.lifetime_in_bytes() > Some(600_000.0) && neighbour.run_share() > Some(0.7));
    assert!(
        neighbour
            .births()
            .is_some_and(|it| it.end < 0.3 && it.end - it.start < 0.01)
    );
    assert_eq!(only("copied").accesses(), Some(8000 / 8));
    assert_eq!(blocks_and_bytes(&profile, "grown"), (10, 5500));
    assert_eq!(
        blocks_and_bytes(&profile, "temporary"),
        (5 * CHURN, 5 * CHURN * 32)
    );
    let temporaries = allocated_in(&profile, "temporary");
    assert!(
        temporaries
            .iter()
            .all(|it| it.surviving_share() == Some(0.0))
    );
    assert!(only("deep").stack().len() > 1000 && !only("deep").is_truncated());
}

#[test]
fn counts_agree_with_dhat() {
    let folder = with_program();
    folder.run("./app measures && clang -O2 -gdwarf-4 recorded.c -o plain");
    folder.run("valgrind -q --tool=dhat --dhat-out-file=dhat.json ./plain measures");
    let (ours, dhat) = (
        folder.profile("heapsplit.profile"),
        folder.profile("dhat.json"),
    );
    let count = |profile: &Profile| profile.contexts().map(|it| it.count()).sum::<u64>();
    assert_eq!(count(&ours), count(&dhat));
    // Each thread's table of thread-local storage has one more entry for the runtime's.
    assert!(ours.total_bytes().abs_diff(dhat.total_bytes()) <= 4 * 16);
}

#[test]
fn every_ending_leaves_a_profile() {
    let folder = with_program();
    let endings = [
        ("term", 143, 1),
        ("interrupt", 130, 1),
        ("exit", 3, 1),
        ("exec", 0, 1),
        ("elsewhere", 0, 1),
        ("handled", 0, 2),
        ("again", 143, 1),
        ("default", 0, 1),
        ("assert", 134, 1),
    ];
    for (ending, status, churns) in endings {
        let ran = folder.run(&format!(
            "ulimit -c 0; HEAPSPLIT_PROFILE={ending}.profile env --default-signal ./app {ending}; echo $?"
        ));
        assert_eq!(ran.out, format!("{status}\n"), "{ending}");
        assert_eq!(
            temporaries(&folder, &format!("{ending}.profile")),
            churns * CHURN,
            "{ending}"
        );
    }
}

#[test]
fn runs_and_children_add_up_even_when_they_end_together() {
    let folder = with_program();
    folder.run("for run in 1 2 3; do ./app fork & done; wait");
    let profile = folder.profile("heapsplit.profile");
    assert_eq!(blocks_and_bytes(&profile, "temporary").0, 3 * 8 * CHURN);
    assert_eq!(blocks_and_bytes(&profile, "busy"), (3, 24));
    assert_eq!(
        folder.run("ls heapsplit.profile*").out,
        "heapsplit.profile\n"
    );
}

#[test]
fn what_is_in_the_profiles_place_is_not_lost() {
    let folder = with_program();
    folder
        .run("mkdir kept && ln -s kept/real link && HEAPSPLIT_PROFILE=link ./app && test -L link");
    assert_eq!(temporaries(&folder, "kept/real"), CHURN);
    folder.run("mkfifo pipe; cat pipe >piped & exec 3>pipe; HEAPSPLIT_PROFILE=pipe ./app; exec 3>&-; wait; test -p pipe");
    assert_eq!(temporaries(&folder, "piped"), CHURN);

    folder.write("heapsplit.profile", "notes");
    assert_has(
        &folder.run("./app && mv heapsplit.profile.* beside").err,
        "is not a profile",
    );
    assert_eq!(folder.read("heapsplit.profile"), "notes");
    assert_eq!(temporaries(&folder, "beside"), CHURN);
    assert_has(
        &folder.run("HEAPSPLIT_PROFILE=no/such ./app").err,
        "cannot write",
    );
}

#[test]
fn a_write_that_fails_leaves_the_old_profile_whole() {
    let folder = with_program();
    folder.run("./app");
    let ran = folder.run("ulimit -f 0; ./app");
    assert_has(&ran.err, "cannot write");
    assert_eq!(temporaries(&folder, "heapsplit.profile"), CHURN);
    let files = folder.run("ls heapsplit.profile*").out;
    assert_eq!(files, "heapsplit.profile\n");
}

#[test]
fn a_threshold_decides_what_is_cold_in_a_recorded_profile_too() {
    let folder = Folder::new();
    folder.write("p", include_bytes!("../data/recorded-v1.profile"));
    let cold = |options| {
        folder
            .run(&format!("heapsplit show p --type cold {options}"))
            .out
    };
    assert_has(&cold(""), "1. cold: 2.9 MiB");
    assert!(!cold("--lifetime-types --cold-lifetime 1h").contains("1. cold"));
}

/// The fixture is a run of `examples/c-store`, stored by the first release.
#[test]
fn a_profile_recorded_in_version_1_opens_whole_and_takes_more_runs() {
    let folder = with_program();
    let stored = include_bytes!("../data/recorded-v1.profile");
    folder.write("heapsplit.profile", stored);
    folder.run("./app");
    let profile = folder.profile("heapsplit.profile");
    assert_eq!(blocks_and_bytes(&profile, "temporary").0, CHURN);
    let contexts = allocated_in(&profile, "buffer_new");
    let payloads = contexts.iter().find(|it| it.bytes() == 3_000_000).unwrap();
    assert_eq!(payloads.count(), 50_000);
    assert_eq!(payloads.surviving_share(), Some(1.0));
    assert!(payloads.touched_share().is_some_and(|it| it < 0.07));
    assert!(
        payloads
            .births()
            .is_some_and(|it| it.start < 0.01 && it.end > 0.98)
    );
}

#[test]
fn memory_that_a_library_or_the_kernel_uses_is_never_cold() {
    let folder = with_sources("");
    folder.run("clang -O2 -shared -fPIC reader.c -o libreader.so");
    let build =
        "-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 handed.c -L. -lreader -Wl,-rpath,. -o app";
    folder.run(&format!("heapsplit cc --record {build} && ./app"));
    let profile = folder.profile("heapsplit.profile");
    let touched = |function| allocated_in(&profile, function)[0].touched_share().unwrap();
    assert!(touched("idle") < 0.1);
    for function in [
        "reached",
        "reached_by_pointer",
        "written",
        "gathered",
        "buffer",
        "given",
    ] {
        assert!(touched(function) > 0.9, "{function}");
    }
    for options in ["", "--cold-lifetime 0s --cold-density 0.001"] {
        folder.run(&format!(
            "heapsplit cc --use heapsplit.profile --heaps all {options} {build}"
        ));
        let cold = arrived(&folder.run("HEAPSPLIT_STATS=1 ./app").err, "cold");
        assert!(
            cold == 1 << 20 || !options.is_empty() && cold < 1 << 20,
            "{cold}"
        );
    }
}

#[test]
fn a_profile_that_saw_little_of_its_process_says_so() {
    let folder = with_sources("");
    folder.run("heapsplit cc --record -O2 bundled.c -o app && ./app && ./app && HEAPSPLIT_PROFILE=all ./app malloc");
    let notes = |name| folder.profile(name).notes().collect::<String>();
    assert_has(&notes("heapsplit.profile"), " KiB of the 4");
    assert!(!notes("all").contains("saw only"), "{}", notes("all"));
    assert_has(
        &folder.run("heapsplit show heapsplit.profile 2>&1").out,
        "MALLOC=libc",
    );
    assert_has(
        &folder
            .run("heapsplit cc --use heapsplit.profile -O2 bundled.c")
            .err,
        "saw only",
    );

    // The fixture is one such run, stored by the first release that measured this.
    folder.write(
        "stored",
        include_bytes!("../data/recorded-resident-v1.profile"),
    );
    assert_has(&notes("stored"), " KiB of the 4");
}

#[test]
fn signal_is_watched_under_its_strict_name_too() {
    let folder = with_sources("");
    folder.run("heapsplit cc --record -std=c11 -O2 strict.c -o app");
    assert_eq!(
        folder.run("env --default-signal ./app; echo $?").out,
        "143\n"
    );
    assert_eq!(
        blocks_and_bytes(&folder.profile("heapsplit.profile"), "main"),
        (1, 100)
    );
}

#[test]
fn threads_share_their_totals_and_lose_none() {
    let folder = with_sources("");
    folder.run("heapsplit cc --record -O2 -pthread contexts.c -o app");
    let faults: u64 = folder
        .run("/usr/bin/time -f %R ./app")
        .err
        .trim()
        .parse()
        .unwrap();
    // A table for each thread would be read through at the end, at some 800 faults each.
    assert!(faults < 30_000, "{faults}");
    let profile = folder.profile("heapsplit.profile");
    assert_eq!(
        blocks_and_bytes(&profile, "walk"),
        (5 << 13, 64 * (5 << 13))
    );
}

#[test]
fn a_seeded_minute_of_the_soak_passes_on_every_runtime() {
    let script = repository("scripts/soak.sh");
    let on_disk = env!("CARGO_TARGET_TMPDIR");
    let ran = Folder::new().run(&format!(
        "TMPDIR='{on_disk}' '{}' 60 1 10",
        script.display()
    ));
    assert_eq!(
        ran.out.matches("resident MiB by quarter").count(),
        3,
        "{}",
        ran.out
    );
}
