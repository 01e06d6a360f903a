//! Puts `heapsplit clone` beside LLVM's pass on generated programs: hints, growth, time, memory.
//!
//! `cargo bench -p heapsplit --bench beside_llvm [-- quality|speed|scale]`. It needs Debian's
//! `llvm-22` and `time`.

mod program;

use std::fs::{self, File};
use std::io::BufWriter;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use program::{Program, Shape};
use tempfile::TempDir;

const FUNCTIONS: usize = 20_000;
const LLVM_PASS: &str = "memprof-context-disambiguation -supports-hot-cold-new -S";

struct Bench(TempDir);

fn main() -> Result<()> {
    let chosen: Vec<_> = std::env::args()
        .skip(1)
        .filter(|it| !it.starts_with('-'))
        .collect();
    let bench = Bench(TempDir::new()?);
    type Part = fn(&Bench) -> Result<()>;
    let parts: [(&str, Part); 3] = [
        ("quality", Bench::quality),
        ("speed", Bench::speed),
        ("scale", Bench::scale),
    ];
    let wanted = |name: &str| chosen.is_empty() || chosen.iter().any(|it| it == name);
    parts
        .iter()
        .filter(|(name, _)| wanted(name))
        .try_for_each(|(_, part)| part(&bench))
}

/// Each mode's name, its module, and the commands of LLVM and of heapsplit.
fn modes() -> [(&'static str, &'static str, [String; 2]); 2] {
    let commands = |module, llvm, ours| {
        [
            format!("opt -passes={llvm}{LLVM_PASS} {module} -o out.ll"),
            format!("heapsplit clone {module} {ours} -o out.ll"),
        ]
    };
    [
        (
            "profile",
            "plain.ll",
            commands(
                "plain.ll",
                "'memprof-use<profile-filename=indexed>',",
                "--profile indexed",
            ),
        ),
        (
            "annotated",
            "annotated.ll",
            commands("annotated.ll", "", ""),
        ),
    ]
}

impl Bench {
    fn quality(&self) -> Result<()> {
        println!(
            "| Shape | Input | Tool | Cold hinted | Busy hinted cold | Unprofiled busy hinted cold | Added instructions |\n|---|---|---|--:|--:|--:|--:|"
        );
        for (name, shape) in [
            ("plain", Shape::Plain),
            ("recursive", Shape::Recursive),
            ("indirect", Shape::Indirect),
        ] {
            let program = Program::random(shape, 500, 1);
            self.prepare(&program)?;
            (program.unprofiled(2)).write_stored_profile(self.create("unprofiled")?)?;
            for (mode, module, commands) in modes() {
                for (tool, command) in ["LLVM", "heapsplit"].iter().zip(commands) {
                    self.run(&command)?;
                    let [cold, busy] = self.hinted_cold(module, "indexed")?;
                    let [_, unprofiled] = self.hinted_cold(module, "unprofiled")?;
                    let added = self.instructions("out.ll")? - self.instructions(module)?;
                    println!(
                        "| {name} | {mode} | {tool} | {cold} | {busy} | {unprofiled} | {added} |"
                    );
                }
            }
        }
        Ok(())
    }

    fn speed(&self) -> Result<()> {
        println!("\n| Input | LLVM | heapsplit | Speed | Memory |\n|---|--:|--:|--:|--:|");
        self.prepare(&Program::random(Shape::Recursive, FUNCTIONS, 1))?;
        for (mode, module, [llvm, ours]) in modes() {
            let (llvm, ours) = (self.measure(&llvm)?, self.measure(&ours)?);
            let (speed, memory) = (llvm.seconds / ours.seconds, ours.mebibytes / llvm.mebibytes);
            println!(
                "| {mode}, {} MB | {llvm} | {ours} | {speed:.1}× | {memory:.2} |",
                self.megabytes(module)?
            );
        }
        Ok(())
    }

    fn scale(&self) -> Result<()> {
        println!(
            "\n| Program | Annotated module | From annotations | From the profile |\n|---|--:|--:|--:|"
        );
        type Make = fn() -> Program;
        let programs: [(&str, Make); 4] = [
            ("20,000 functions", || {
                Program::random(Shape::Recursive, FUNCTIONS, 1)
            }),
            ("200,000 functions", || {
                Program::random(Shape::Recursive, 10 * FUNCTIONS, 1)
            }),
            ("chain of 100,000 functions", || {
                Program::chain(100_000, false)
            }),
            ("recursion 100,000 deep", || Program::chain(100_000, true)),
        ];
        for (name, make) in programs {
            let program = make();
            program.write_module(false, self.create("plain.ll")?)?;
            program.write_stored_profile(self.create("indexed")?)?;
            program.write_module(true, self.create("annotated.ll")?)?;
            drop(program);

            let [profile, annotated] = modes().map(|(_, _, [_, ours])| self.measure(&ours));
            println!(
                "| {name} | {} MB | {} | {} |",
                self.megabytes("annotated.ll")?,
                annotated?,
                profile?
            );
        }
        Ok(())
    }

    fn create(&self, name: &str) -> Result<BufWriter<File>> {
        Ok(BufWriter::new(File::create(self.0.path().join(name))?))
    }

    /// Has LLVM index the profile and annotate the module.
    fn prepare(&self, program: &Program) -> Result<()> {
        program.write_module(false, self.create("plain.ll")?)?;
        program.write_profile(self.create("profile.yaml")?)?;
        self.run("llvm-profdata merge profile.yaml -o indexed")?;
        self.run("opt -passes='memprof-use<profile-filename=indexed>' -S plain.ll -o annotated.ll")
            .map(drop)
    }

    fn run(&self, command: &str) -> Result<String> {
        let ours = std::path::Path::new(env!("CARGO_BIN_EXE_heapsplit")).with_file_name("");
        let path = format!(
            "{}:/usr/lib/llvm-22/bin:{}",
            ours.display(),
            std::env::var("PATH")?
        );
        let output = Command::new("sh")
            .args(["-c", command])
            .env("PATH", path)
            .current_dir(self.0.path())
            .output()?;
        ensure!(
            output.status.success(),
            "{command}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The shares of a profile's cold and busy bytes that the last output hints cold.
    fn hinted_cold(&self, module: &str, profile: &str) -> Result<[String; 2]> {
        let verdict = self.run(&format!(
            "heapsplit verify {module} out.ll --profile {profile} --top 0 || true"
        ))?;
        let share = |prefix: &str| {
            let line = verdict.lines().find(|line| line.starts_with(prefix));
            let word = line.and_then(|line| line.split(' ').find(|word| word.ends_with('%')));
            word.map(str::to_owned).context("no verdict")
        };
        Ok([share("cold")?, share("not-cold")?])
    }

    /// Counts what is left after dead functions are dropped.
    fn instructions(&self, module: &str) -> Result<i64> {
        Ok(self
            .run(&format!(
                "opt -passes=globaldce -S {module} | grep -c '^  [%a-z]'"
            ))?
            .trim()
            .parse()?)
    }

    fn megabytes(&self, name: &str) -> Result<u64> {
        Ok(fs::metadata(self.0.path().join(name))?.len() / 1_000_000)
    }

    /// The fastest of three runs.
    fn measure(&self, command: &str) -> Result<Cost> {
        let mut best = Cost {
            seconds: f64::INFINITY,
            mebibytes: 0.0,
        };
        for _ in 0..3 {
            let printed = self.run(&format!(
                "/usr/bin/time -f '%U %S %M' -o figures {command} && cat figures"
            ))?;
            let figures: Vec<f64> = printed
                .split_whitespace()
                .map(str::parse)
                .collect::<Result<_, _>>()?;
            if figures[0] + figures[1] < best.seconds {
                best = Cost {
                    seconds: figures[0] + figures[1],
                    mebibytes: figures[2] / 1024.0,
                };
            }
        }
        Ok(best)
    }
}

/// CPU time and peak memory.
struct Cost {
    seconds: f64,
    mebibytes: f64,
}

impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:.2} s, {:.0} MiB", self.seconds, self.mebibytes)
    }
}
