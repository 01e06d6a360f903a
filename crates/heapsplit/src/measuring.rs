//! The before-and-after table of a program's two builds.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use heapsplit_build::compare::{Memory, Meter, Outcome};
use heapsplit_report::Bytes;

use crate::files;
use crate::pipeline::progress;

const PAGE: u64 = 4096;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Measuring")]
pub(crate) struct CompareArgs {
    /// Time this many runs of each build
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    pairs: u16,
    /// Give every run this file as its standard input [default: none]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Also count instructions executed, which needs Valgrind and is slow
    #[arg(long)]
    instructions: bool,
}

/// What was measured of one build.
#[derive(Default)]
struct Side {
    seconds: Vec<f64>,
    outcomes: Vec<Outcome>,
    memory: Option<Memory>,
    /// Whether its windows were of equal CPU time, and not of equal numbers of allocations.
    by_time: bool,
    instructions: Option<u64>,
    /// The runtime's own account of its heaps.
    heaps: String,
}

impl CompareArgs {
    /// Prints the table. Fails if the builds behave differently.
    pub fn compare(
        &self,
        baseline: &dyn Fn() -> Command,
        split: &dyn Fn() -> Command,
    ) -> Result<()> {
        let [before, after] = self.measure([baseline, split])?;
        let expected = before.outcomes[0];
        let same = |side: &Side| side.outcomes.iter().all(|&it| it == expected);
        let repeats = before.outcomes.len() > 1 && same(&before);
        let verdict = match (same(&before) && same(&after), repeats) {
            (true, _) => "the same in every run",
            (false, true) => "DIFFERENT",
            (false, false) => "not compared: the baseline's own was not seen to repeat",
        };
        let table = table(&before, &after)?;
        files::print(|out| {
            writeln!(
                out,
                "{table}{:<18}{verdict}\n{}",
                "output",
                after.heaps.trim_end()
            )
        })?;
        ensure!(
            same(&after) || !repeats,
            "the split build's output or exit status differs from the baseline's"
        );
        let status = expected.status();
        let mut endings = after.outcomes.iter().map(Outcome::status);
        if let Some(failure) = endings.find(|it| status.success() && !it.success()) {
            bail!("the split build failed ({failure}), and the baseline did not");
        }
        ensure!(
            status.success(),
            "the program failed ({status}); run it by hand to see why"
        );
        Ok(())
    }

    fn measure(&self, commands: [&dyn Fn() -> Command; 2]) -> Result<[Side; 2]> {
        let meter = Meter::new(self.stdin.clone());
        let mut sides = [Side::default(), Side::default()];
        let pairs = usize::from(self.pairs);
        for pair in 0..pairs {
            progress("Timing", format_args!("pair {} of {pairs}", pair + 1));
            // Taking turns to go first evens out warm caches.
            for index in [pair % 2, 1 - pair % 2] {
                let (time, outcome) = meter.time(commands[index]())?;
                sides[index].seconds.push(time.as_secs_f64());
                sides[index].outcomes.push(outcome);
            }
        }
        progress("Measuring", "the memory of both builds");
        for (side, command) in sides.iter_mut().zip(commands) {
            side.heaps = meter.arrivals(command())?;
            side.memory = meter.memory_by_allocations(command(), &side.heaps)?;
        }
        let by_time = sides.iter().any(|it| it.memory.is_none());
        for (side, command) in sides.iter_mut().zip(commands) {
            if by_time {
                let time = Duration::from_secs_f64(median(side.seconds.clone()));
                side.memory = meter.memory_by_time(command, time)?;
                side.by_time = true;
            }
            if self.instructions {
                progress("Counting", "instructions");
                side.instructions = Some(meter.instructions(&command())?);
            }
        }
        Ok(sides)
    }
}

fn table(before: &Side, after: &Side) -> Result<String> {
    let mut table = format!(
        "{:18}{:>14}{:>14}{:>9}\n",
        "", "baseline", "split", "change"
    );
    let mut row = |label: &str, [old, new]: [String; 2], ratio: f64, note: &str| {
        writeln!(
            table,
            "{label:<18}{old:>14}{new:>14}{:>9}{note}",
            change(ratio)
        )
    };
    let memory = before.memory.zip(after.memory);
    if let Some((old, new)) = memory {
        let both = |figure: fn(&Memory) -> u64| [old, new].map(|it| figure(&it) as f64);
        let pages = both(|it| it.touched / PAGE);
        row(
            "pages touched",
            pages.map(|it| format!("{it:.0}")),
            pages[1] / pages[0],
            match before.by_time {
                true => "  (in 1/16 of the CPU time)",
                false => "  (in 1/64 of the allocations)",
            },
        )?;
        for (label, sizes) in [
            ("resident", both(|it| it.resident)),
            ("peak resident", both(|it| it.peak)),
        ] {
            row(
                label,
                sizes.map(|it| Bytes(it as u64).to_string()),
                sizes[1] / sizes[0],
                "",
            )?;
        }
    }
    if let (Some(old), Some(new)) = (before.instructions, after.instructions) {
        row(
            "instructions",
            [old, new].map(|it| it.to_string()),
            new as f64 / old as f64,
            "",
        )?;
    }
    let pairs = before.seconds.iter().zip(&after.seconds);
    let mut ratios: Vec<_> = pairs.map(|(old, new)| new / old).collect();
    ratios.sort_by(f64::total_cmp);
    let (least, most) = (change(ratios[0]), change(ratios[ratios.len() - 1]));
    let spread = format!("  (pairs: {least} to {most})");
    let seconds = [before, after].map(|side| format!("{:.3} s", median(side.seconds.clone())));
    row("CPU time", seconds, median(ratios), &spread)?;
    if after.heaps.matches(" not-cold: ").count() > 1 {
        writeln!(
            table,
            "{:<18}it starts other processes: each has its heaps below, but only the first is measured",
            "warning"
        )?;
    } else if memory.is_none() {
        writeln!(
            table,
            "{:<18}not measured: the run is too short; give it more work",
            "memory"
        )?;
    }
    Ok(table)
}

fn change(ratio: f64) -> String {
    format!("{:+.1}%", 100.0 * (ratio - 1.0))
}

/// There must be at least one value.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
