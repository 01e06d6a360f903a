//! affine-fuse beside `mlir-opt --affine-loop-fusion`: `cargo bench -p affine-fuse`.
//!
//! Add `-- programs` or `-- speed` for one table. Needs Linux and MLIR 22's tools.

#[path = "../../tests/fusion/tools.rs"]
mod tools;
#[path = "../../tests/fusion/workloads.rs"]
mod workloads;

use std::path::Path;
use std::process::Command;

use workloads::{checksums, large, nests, temporary_bytes, variants, with_driver};

const ROUNDS: usize = 10;

fn main() {
    let asked = |table: &str| std::env::args().any(|argument| argument == table);
    if !asked("speed") {
        programs();
    }
    if !asked("programs") {
        speed();
    }
}

/// The fastest call of each version, in milliseconds of CPU time. The versions take turns, and
/// each is called twice running so that it can find the caches as it left them.
fn time_kernels([first, second]: [&str; 2], flags: &[&str]) -> [f64; 2] {
    const TURNS: [usize; 4] = [0, 0, 1, 1];
    let output = tools::run_at(&with_driver(&[first, second], &TURNS, ROUNDS), flags).unwrap();
    let mut fastest = [f64::INFINITY; 2];
    for (line, &version) in output.lines().zip(&TURNS.repeat(ROUNDS)) {
        fastest[version] = fastest[version].min(line.parse::<f64>().unwrap() / 1e3);
    }
    fastest
}

fn programs() {
    println!(
        "| Program | Nests | Temporary bytes | Unfused (ms) | Ours | MLIR's \
         | Unfused, `-O3` (ms) | Ours | MLIR's |\n|---|{}",
        "--:|".repeat(8)
    );
    let mut ratios: Vec<[f64; 4]> = Vec::new();
    for (name, texts) in variants() {
        let [unfused, ours, theirs] = texts.each_ref().map(|text| checksums(text));
        assert_eq!(ours, unfused, "{name}");
        let note = if theirs == unfused {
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
        print!(
            "| {name}{note} | {} | {} |",
            cell(nests),
            cell(temporary_bytes)
        );
        let [plain, optimised] = [&[][..], &["-O3"]].map(|flags| {
            // Each has a process of its own, since a wrong result would spoil the other's data.
            let [ours, theirs] = [1, 2].map(|k| time_kernels([&texts[0], &texts[k]], flags));
            let ratios = [ours, theirs].map(|[unfused, fused]| fused / unfused);
            print!(" {:.2} | {:.2} | {:.2} |", ours[0], ratios[0], ratios[1]);
            ratios
        });
        println!();
        ratios.push([plain[0], plain[1], optimised[0], optimised[1]]);
    }
    let summary = |title: &str, of: fn(Vec<f64>) -> f64| {
        let [a, b, c, d] = [0, 1, 2, 3].map(|k| of(ratios.iter().map(|row| row[k]).collect()));
        println!("| **{title}** | | | | {a:.2} | {b:.2} | | {c:.2} | {d:.2} |");
    };
    summary("Geometric mean", |all| {
        all.iter().product::<f64>().powf(1.0 / all.len() as f64)
    });
    summary("Worst", |all| all.into_iter().fold(0.0, f64::max));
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
