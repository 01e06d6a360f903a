//! Compares `spirv-inline` with `spirv-opt` in one run: `cargo bench -p spirv-inline`.
//!
//! Needs `glslangValidator` and `spirv-opt`. `SPIRV_OPT` names another `spirv-opt`.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

const PRELUDE: &str =
    "#version 450\nlayout(local_size_x = 8) in;\nlayout(binding = 0) buffer B { uint d[]; };\n";

/// `count` calls in one block.
fn calls(count: u32) -> String {
    let calls: String = (0..count)
        .map(|k| format!("  a = f(a + {k}u);\n"))
        .collect();
    format!(
        "{PRELUDE}uint f(uint x) {{ uint y = x * 3u; return y ^ (x >> 3); }}\n\
         void main() {{\n  uint i = gl_GlobalInvocationID.x, a = d[i];\n{calls}  d[i] = a;\n}}\n"
    )
}

/// A binary call tree, with an early return in every function.
fn tree(depth: u32) -> String {
    let level = |k: u32| {
        let below = k - 1;
        format!(
            "uint f{k}(uint x) {{\n  uint a = f{below}(x + {k}u);\n  \
             if ((a & 63u) == 1u) return a;\n  return a ^ f{below}(a >> 1);\n}}\n"
        )
    };
    let levels: String = (1..=depth).map(level).collect();
    format!(
        "{PRELUDE}uint f0(uint x) {{ if ((x & 7u) == 3u) return x + 1u; return x * 3u + 5u; }}\n\
         {levels}void main() {{ uint i = gl_GlobalInvocationID.x; d[i] = f{depth}(d[i]); }}\n"
    )
}

fn run(directory: &Path, program: impl AsRef<OsStr>, arguments: &str) -> String {
    let mut command = Command::new(program);
    command.current_dir(directory).args(arguments.split(' '));
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()
}

/// The median CPU time (user and system) of a job's child processes, in milliseconds.
fn cpu_time(runs: usize, job: impl Fn() -> String) -> f64 {
    let spent = || {
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).expect("getrusage");
        (usage.user_time() + usage.system_time()).num_microseconds()
    };
    let mut times: Vec<i64> = (0..runs)
        .map(|_| {
            let before = spent();
            job();
            spent() - before
        })
        .collect();
    times.sort_unstable();
    times[runs / 2] as f64 / 1000.0
}

fn main() {
    let scratch = tempfile::tempdir().expect("a scratch directory");
    let directory = scratch.path();
    let peer = std::env::var_os("SPIRV_OPT").unwrap_or_else(|| "spirv-opt".into());
    let size = |name: &str| fs::metadata(directory.join(name)).expect("an output").len();
    let measure = |source: String| {
        fs::write(directory.join("in.comp"), source).expect("a writable directory");
        run(directory, "glslangValidator", "-V in.comp -o in.spv");
        cpu_time(9, || {
            run(
                directory,
                env!("CARGO_BIN_EXE_spirv-inline"),
                "in.spv -o ours.spv",
            )
        })
    };

    println!("{}", run(directory, &peer, "--version"));
    println!("| Input | spirv-inline | spirv-opt | Speed-up | Output bytes | spirv-opt's |");
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, source) in [("calls 4000", calls(4000)), ("tree 13", tree(13))] {
        let ours = measure(source);
        let passes = "--merge-return --inline-entry-points-exhaustive in.spv -o peer.spv";
        let theirs = cpu_time(3, || run(directory, &peer, passes));
        run(
            directory,
            &peer,
            "--skip-validation --eliminate-dead-functions peer.spv -o peer.spv",
        );
        let (ratio, our_size, their_size) = (theirs / ours, size("ours.spv"), size("peer.spv"));
        println!(
            "| {name} | {ours:.1} ms | {theirs:.0} ms | {ratio:.0}x | {our_size} | {their_size} |"
        );
    }

    println!("\n| Input | spirv-inline | Output bytes | Time per output byte |\n|---|--:|--:|--:|");
    let growing = [4000, 16000, 64000].map(|count| (format!("calls {count}"), calls(count)));
    let deepening = [11, 13, 15].map(|depth| (format!("tree {depth}"), tree(depth)));
    for (name, source) in growing.into_iter().chain(deepening) {
        let (time, bytes) = (measure(source), size("ours.spv"));
        println!(
            "| {name} | {time:.1} ms | {bytes} | {:.1} ns |",
            time * 1e6 / bytes as f64
        );
    }
}
