//! Runs `heapsplit plan` on the summaries of a million generated functions, and on a tenth of that.
//!
//! `cargo bench -p heapsplit --bench plan_at_scale`. It needs Debian's `time`, and fails if the
//! large plan takes 4 GiB, or more than 12 times as long as the small one.

mod program;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::{Result, ensure};
use program::Program;
use tempfile::TempDir;

const MODULES: [usize; 2] = [500, 5_000];
const ROUNDS: usize = 3;
const MOST_MEBIBYTES: f64 = 4096.0;
const MOST_SLOWDOWN: f64 = 12.0;

struct Cost {
    /// Of CPU time, the kernel's included.
    seconds: f64,
    mebibytes: f64,
    /// What the command printed.
    printed: String,
}

fn main() -> Result<()> {
    let folders = [generate(MODULES[0])?, generate(MODULES[1])?];
    // The sizes take turns, so that a busy spell of the machine slows both.
    let mut costs = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (folder, costs) in folders.iter().zip(&mut costs) {
            costs.push(plan(folder)?);
        }
    }
    let [small, large] = costs.map(|mut costs| {
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        costs.swap_remove(ROUNDS / 2)
    });
    for (modules, cost) in MODULES.iter().zip([&small, &large]) {
        let (seconds, mebibytes) = (cost.seconds, cost.mebibytes);
        println!(
            "{modules} modules: {seconds:.2} s, {mebibytes:.0} MiB\n{}",
            cost.printed
        );
    }
    let slowdown = large.seconds / small.seconds;
    println!("ten times the program takes {slowdown:.1} times as long");
    ensure!(
        large.mebibytes < MOST_MEBIBYTES,
        "the limit is {MOST_MEBIBYTES} MiB"
    );
    ensure!(
        slowdown <= MOST_SLOWDOWN,
        "the limit is {MOST_SLOWDOWN} times"
    );
    Ok(())
}

/// Writes the summaries, a list of them and the profile.
fn generate(modules: usize) -> Result<TempDir> {
    let (folder, program) = (TempDir::new()?, Program::random(modules));
    let (mut list, mut bytes) = (String::new(), 0);
    for module in 0..modules {
        let (name, summary) = (
            format!("m{module}.summary"),
            program.summary(module).to_bytes(),
        );
        bytes += summary.len();
        fs::write(folder.path().join(&name), summary)?;
        list += &(name + "\n");
    }
    fs::write(folder.path().join("list"), list)?;
    let (profile, file) = (
        program.profile(),
        File::create(folder.path().join("profile"))?,
    );
    let mut out = BufWriter::new(file);
    profile.write(&mut out)?;
    out.flush()?;
    let frames: usize = profile.contexts().map(|it| it.stack().len()).sum();
    let contexts = profile.contexts().len();
    println!(
        "{modules} modules: {} MB of summaries, {contexts} contexts of {} frames on average",
        bytes / 1_000_000,
        frames / contexts
    );
    Ok(folder)
}

/// Plans into an empty folder, so that every slice is written.
fn plan(folder: &TempDir) -> Result<Cost> {
    let output = Command::new("/usr/bin/time")
        .args([
            "-f",
            "%U %S %M",
            "-o",
            "figures",
            env!("CARGO_BIN_EXE_heapsplit"),
        ])
        .args("plan @list --profile profile --min-hinted 95% -o slices".split(' '))
        .current_dir(folder)
        .output()?;
    let printed = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "{printed}");
    fs::remove_dir_all(folder.path().join("slices"))?;
    let figures = fs::read_to_string(folder.path().join("figures"))?;
    let figures: Vec<f64> = figures
        .split_whitespace()
        .map(str::parse)
        .collect::<Result<_, _>>()?;
    Ok(Cost {
        seconds: figures[0] + figures[1],
        mebibytes: figures[2] / 1024.0,
        printed,
    })
}
