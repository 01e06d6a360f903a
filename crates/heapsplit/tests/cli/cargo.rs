//! `cargo heapsplit` on real crates.

use crate::tools::{Folder, assert_has, repository};

/// The tests' own build settings must not reach the crates that they build.
pub const CARGO: &str = "env -u CARGO_TARGET_DIR -u RUSTFLAGS cargo heapsplit";

pub fn copy_of(source: &str) -> Folder {
    let folder = Folder::new();
    let source = repository(source);
    folder.run(&format!(
        "tar -C '{}' --exclude=target --exclude=heapsplit.profile -c . | tar -x",
        source.display()
    ));
    folder
}

fn service() -> Folder {
    copy_of("crates/heapsplit/tests/data/rust-service")
}

/// The bytes that arrived in a heap, from what `HEAPSPLIT_STATS` printed.
pub fn arrived(stats: &str, heap: &str) -> u64 {
    let (_, rest) = stats.split_once(&format!("heapsplit: {heap}: ")).unwrap();
    rest.split(' ').next().unwrap().parse().unwrap()
}

/// The baseline's figure and the split build's, which are the last two in a row of the comparison.
pub fn row(table: &str, label: &str) -> (f64, f64) {
    let line = table.lines().find_map(|it| it.strip_prefix(label)).unwrap();
    let mut numbers = line.rsplit(' ').filter_map(|it| it.parse().ok());
    let split = numbers.next().unwrap();
    (numbers.next().unwrap(), split)
}

#[test]
fn a_service_keeps_its_behaviour_and_its_profile_survives_an_edit() {
    const OUTPUT: &str = "caught true\nsum 16000000, C 42\nfeature true\nflags true\n";
    let folder = service();
    folder.run("mkdir .cargo");
    let flags = "build.rustflags = ['-Ctarget-cpu=x86-64-v2']\n\
                 target.x86_64-unknown-linux-gnu.linker = './my linker'\n";
    folder.write(".cargo/config.toml", flags);
    folder.run(
        r#"printf '#!/bin/sh\necho "$@" >>"$0.log"; exec cc "$@"\n' >'my linker'; chmod +x 'my linker'"#,
    );

    let recorded = folder.run(&format!("{CARGO} record -p app -F loud"));
    assert_eq!(recorded.out, OUTPUT);
    assert_has(&recorded.err, "its own #[global_allocator]");
    assert_has(&recorded.err, "fewer pages touched");
    assert_has(
        &recorded.err,
        "Next: cargo heapsplit build --package app --features=loud",
    );

    let source = folder.read("app/src/main.rs");
    let edited = source
        .replace("const RECORDS", "\n\n// An edit.\nconst RECORDS")
        .replace(
            "    let mut records",
            "    black_box(0);\n\n    let mut records",
        );
    folder.write("app/src/main.rs", edited);
    let options = "-p app -F loud --min-hinted 95% --json plan.json";
    let built = folder.run(&format!("{CARGO} build {options}"));
    assert_has(&built.err, "more instructions, on");
    // The edit changes the crate's own modules, and none of the libraries' is optimised again.
    let redone = |step: &str| built.err.split_once(step).unwrap().1.split(' ').next();
    assert_eq!(redone("Optimising app ("), redone("Preparing app ("));
    assert_has(&folder.run("heapsplit explain plan.json load").out, "cold");

    let ran = folder.run("HEAPSPLIT_STATS=1 target/heapsplit/app");
    assert_eq!(ran.out, OUTPUT);
    // The program's own allocator pads each block.
    let idle = 2 * 20_000 * 3 * (64 + 256);
    let cold = arrived(&ran.err, "cold");
    assert!((idle..idle + 1_000_000).contains(&cold), "{}", ran.err);
    assert!(!folder.path("target/release").exists());
    assert_has(&folder.read("my linker.log"), "runtime.o");
    for build in ["app", "app.recorder"] {
        let traced = folder.run(&format!("target/heapsplit/{build} trace"));
        assert_eq!(traced.out, format!("backtrace true\n{OUTPUT}"));
    }
}

#[test]
fn a_stopped_service_leaves_a_profile_under_its_own_cargo_profile() {
    let folder = service();
    let recorded = folder.run(&format!(
        "{CARGO} record --profile small -o my.profile -- serve > out &
         until grep -qs flags out || ! kill -0 $!; do sleep 0.1; done
         kill -TERM $!; wait $!"
    ));
    assert_has(&recorded.err, "build --profile small --use my.profile");
    assert!(folder.read("out").starts_with("sum "), "it must not unwind");
    let shown = folder.run("heapsplit show my.profile 2>&1").out;
    assert_has(&shown, "in 120000 blocks");
    assert!(!shown.contains("without debug info"), "{shown}");

    let before = std::fs::read(folder.path("my.profile")).unwrap();
    folder.run(&format!(
        "set -m; {CARGO} record --profile small -o my.profile -- serve > again &
         until grep -qs flags again || ! kill -0 $!; do sleep 0.1; done
         kill -KILL -- -$!; wait"
    ));
    let after = std::fs::read(folder.path("my.profile")).unwrap();
    assert!(before == after, "a killed run must leave the old profile");
}

#[test]
fn a_test_is_recorded_in_its_package_and_gains_nothing() {
    let folder = service();
    let recorded = folder.run(&format!("{CARGO} record --test blocks"));
    assert_has(&recorded.out, "1 passed");
    assert_has(&recorded.err, "no gain");
    let build = |options| {
        folder
            .run(&format!("{CARGO} build --test blocks {options}"))
            .err
    };
    assert_has(&build(""), "is left out");
    assert_has(&build("--heaps all"), "but is kept");
}

#[test]
fn the_index_example_touches_half_the_pages() {
    let folder = copy_of("examples/cold-index");
    folder.run(&format!("{CARGO} record --no-run"));
    folder.run("target/heapsplit/cold-index.recorder 20000");
    let table = folder
        .run(&format!("{CARGO} compare --pairs 1 -- 50000"))
        .out;
    let (baseline, split) = row(&table, "pages touched");
    assert!(split <= baseline / 2.0, "{table}");
    assert_has(&table, "the same in every run");
    let baseline = folder.run("HEAPSPLIT_STATS=1 target/heapsplit/cold-index.baseline 1000");
    assert_eq!(arrived(&baseline.err, "cold"), 0);
}

#[test]
fn the_batch_example_keeps_half_the_memory() {
    let folder = copy_of("examples/batch-load");
    folder.run(&format!("{CARGO} record -- 200000"));
    let table = folder
        .run(&format!(
            "{CARGO} compare --pairs 1 --json both.json --report both.html -- 300000"
        ))
        .out;
    let (baseline, split) = row(&table, "resident");
    assert!(split <= baseline / 2.0, "{table}");
    assert_has(&table, "split against ordinary");
    folder.run("heapsplit explain both.json main");
    assert_has(
        &folder.run("heapsplit explain both.json").out,
        "measured    ordinary: ",
    );
    folder.run("heapsplit show both.json --report again.html && cmp both.html again.html");
    assert_has(
        &folder.read("both.json"),
        r#""path":"target/release/batch-load""#,
    );
}

#[test]
fn mistakes_are_refused_before_anything_is_built() {
    let folder = service();
    for (arguments, message) in [
        ("build", "cargo heapsplit record"),
        ("build --no-hints --bin other", "-p app --bin app"),
        ("build --no-hints --example other", "no example `other`"),
        ("record -p other", "no package `other`"),
        ("record -p padded", "no binary"),
        (
            "record --target wasm32-wasip1",
            "only x86_64-unknown-linux-gnu",
        ),
        ("record -o nowhere/profile", "a folder that exists"),
    ] {
        assert_has(&folder.refused(&format!("{CARGO} {arguments}")), message);
    }
    assert!(!folder.path("target").exists());
    let usage = folder.attempt(&format!("{CARGO} build --bin a --test b"));
    assert_eq!(usage.code, Some(2));
    assert_has(
        &folder.run(&format!("{CARGO} completions bash")).out,
        "--no-hints",
    );
}
