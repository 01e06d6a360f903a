//! affine-fuse beside `mlir-opt --affine-loop-fusion`: `cargo bench -p affine-fuse`.
//!
//! Add `-- programs` or `-- speed` for one table. Needs Linux and MLIR 22's tools.

#[path = "../../tests/fusion/tools.rs"]
mod tools;
#[path = "../../tests/fusion/workloads.rs"]
mod workloads;

use std::path::Path;
use std::process::Command;

use workloads::{large, nests, temporary_bytes, variants, with_driver};

const KERNEL_RUNS: usize = 30;

fn main() {
    let asked = |table: &str| std::env::args().any(|argument| argument == table);
    if !asked("speed") {
        programs();
    }
    if !asked("programs") {
        speed();
    }
}

/// The fastest call in milliseconds, and the checksum.
fn time_kernel(text: &str) -> (f64, String) {
    let output = tools::run_at(&with_driver(text, KERNEL_RUNS), "-O3").unwrap();
    let (times, checksum) = output.trim_end().rsplit_once('\n').unwrap();
    let fastest = times
        .lines()
        .map(|line| line.parse().unwrap())
        .fold(f64::INFINITY, f64::min);
    (fastest * 1e3, checksum.to_owned())
}

fn programs() {
    println!("Each cell is unfused / affine-fuse / MLIR.\n");
    println!(
        "| Program | Nests | Temporary bytes | Run time (ms) | Ours ÷ MLIR's |\n|---|--:|--:|--:|--:|"
    );
    for (name, texts) in variants() {
        let [unfused, ours, theirs] = texts.each_ref().map(|text| time_kernel(text));
        assert_eq!(ours.1, unfused.1, "{name}");
        let note = if theirs.1 == unfused.1 {
            ""
        } else {
            " (MLIR's result is wrong)"
        };
        let cell = |measure: fn(&str) -> usize| {
            texts
                .each_ref()
                .map(|text| measure(text).to_string())
                .join(" / ")
        };
        let times = format!("{:.2} / {:.2} / {:.2}", unfused.0, ours.0, theirs.0);
        println!(
            "| {name}{note} | {} | {} | {times} | {:.2} |",
            cell(nests),
            cell(temporary_bytes),
            ours.0 / theirs.0
        );
    }
    println!();
}

/// The user and system time of finished child processes, which Linux counts in 10 ms ticks.
fn children_milliseconds() -> f64 {
    let status = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = status.rsplit_once(") ").unwrap().1.split(' ');
    fields
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
        .sum()
}

/// The CPU milliseconds of one run, averaged over at least half a second, and the nests left.
fn time_tool(tool: &Path, flag: &str, input: &Path) -> (f64, usize) {
    let (start, mut runs) = (children_milliseconds(), 0.0);
    loop {
        let output = Command::new(tool).arg(flag).arg(input).output().unwrap();
        assert!(output.status.success());
        runs += 1.0;
        let elapsed = children_milliseconds() - start;
        if elapsed >= 500.0 {
            return (
                elapsed / runs,
                nests(&String::from_utf8_lossy(&output.stdout)),
            );
        }
    }
}

fn speed() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("input.mlir");
    let ours = |kind: &str, count: usize| {
        std::fs::write(&input, large(kind, count)).unwrap();
        time_tool(
            Path::new(env!("CARGO_BIN_EXE_affine-fuse")),
            "--quiet",
            &input,
        )
    };
    println!(
        "| Input | affine-fuse (ms) | mlir-opt (ms) | Ratio | Nests left, ours / MLIR's |\n|---|--:|--:|--:|--:|"
    );
    for (kind, count) in [("chain", 1600), ("siblings", 400), ("in-place", 50)] {
        let (time, left) = ours(kind, count);
        let (peer_time, peer_left) =
            time_tool(&tools::path("mlir-opt"), "--affine-loop-fusion", &input);
        println!(
            "| {kind} {count} | {time:.1} | {peer_time:.0} | {:.0} | {left} / {peer_left} |",
            peer_time / time
        );
    }
    println!(
        "\n| affine-fuse (ms) | 200 nests | 400 | 800 | 1,600 | 6,400 |\n|---|--:|--:|--:|--:|--:|"
    );
    for kind in ["chain", "siblings", "in-place"] {
        let times = [200, 400, 800, 1600, 6400].map(|count| format!("{:.1}", ours(kind, count).0));
        println!("| {kind} | {} |", times.join(" | "));
    }
}
