//! What an operator can see of the heaps while the program runs.

use std::fs;
use std::process::Command;

use heapsplit_runtime::{Language, Runtime};

use crate::{IN_FILE, Program, succeed};

const SOURCE: &str = include_str!("figures.c");

#[test]
fn functions_give_real_figures() {
    let program = Program::build(SOURCE);
    program.pass(&["each-heap", "huge-blocks", "glibcs-functions"], &[]);
    program.pass(&["each-heap"], &[IN_FILE]);
    Program::build_on(Some(Runtime::Recorder), SOURCE, &[]).pass(&["glibcs-functions"], &[]);
}

#[test]
fn the_file_of_metrics_follows_the_server_and_not_its_children() {
    let program = Program::build(SOURCE);
    let often = ("HEAPSPLIT_METRICS_SECONDS", "1");
    program.pass(
        &["metrics"],
        &[("HEAPSPLIT_METRICS", "metrics.prom"), often],
    );
    let (text, _) = program.shell("cat metrics.prom");
    assert!(
        text.contains("# TYPE heapsplit_resident_bytes gauge\n"),
        "{text}"
    );
    assert_eq!(text.lines().filter(|it| !it.starts_with('#')).count(), 10);
    program.pass(&["own-metrics"], &[("HEAPSPLIT_METRICS", "%p.prom")]);
}

#[test]
fn a_bad_setting_for_metrics_is_named() {
    let settings = [
        ("HEAPSPLIT_METRICS", "no/such"),
        ("HEAPSPLIT_METRICS_SECONDS", "0"),
    ];
    let (out, err) = Program::build(SOURCE).run("wait-for-chores", &settings);
    assert!(
        out == "ok\n" && err.contains("no/such") && err.contains("_SECONDS must"),
        "{err}"
    );
}

#[test]
fn a_rust_program_gets_the_figures_and_the_same_limits_as_from_glibc() {
    let folder = tempfile::TempDir::new().unwrap();
    let library = concat!(env!("CARGO_MANIFEST_DIR"), "/../heapsplit-heaps/src/lib.rs");
    let rustc = |arguments: &[&str]| {
        succeed(
            Command::new("rustc")
                .arg("--edition=2024")
                .args(arguments)
                .current_dir(&folder),
        )
    };
    rustc(&["--crate-type=rlib", "--crate-name=heapsplit_heaps", library]);
    fs::write(
        folder.path().join("main.rs"),
        include_str!("programs/figures.rs"),
    )
    .unwrap();
    for (runtime, heap) in [(Runtime::Heaps, "cold"), (Runtime::Recorder, "not-cold")] {
        fs::write(
            folder.path().join("runtime.o"),
            runtime.object(Language::Rust).unwrap(),
        )
        .unwrap();
        rustc(&[
            "main.rs",
            "-L.",
            "--extern=heapsplit_heaps",
            "-Clink-args=runtime.o -lc",
        ]);
        let (out, _) = succeed(Command::new(folder.path().join("main")).current_dir(&folder));
        assert_eq!(out, format!("{heap}: 4 MiB live, 2 resident\n"));
    }
}
