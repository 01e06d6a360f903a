//! Random C programs with random profiles must behave the same after cloning.
//!
//! `HEAPSPLIT_SEEDS=100..200 cargo test -p heapsplit --test cli differential` runs other seeds.

mod cut;
pub mod profile;
mod programs;

use std::ops::Range;
use std::sync::LazyLock;

use fastrand::Rng;
use profile::{COLD, NOT_COLD, RandomProfile};

use crate::tools::{Folder, Ran};

const C: &str = "clang -w -I/usr/include/csmith -fdebug-info-for-profiling";

pub static TRACING_NEW: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = Folder::new();
    folder.write("new.cpp", include_str!("../../data/tracing_new.cpp"));
    folder.run("clang++ -O1 -fno-exceptions -c new.cpp");
    std::fs::read(folder.path("new.o")).unwrap()
});

#[test]
fn programs_that_call_in_every_way() {
    run_seeds(0..12, |_, rng| programs::tangled(rng));
}

#[test]
fn csmiths_programs() {
    run_seeds(0..4, programs::csmith);
}

#[derive(Debug)]
struct Outcome {
    copies: usize,
    /// The allocations that were passed the cold hint, and those of them that are not cold.
    hinted: usize,
    wrong: usize,
}

fn seeds(default: Range<u64>) -> Range<u64> {
    std::env::var("HEAPSPLIT_SEEDS").map_or(default, |text| {
        let (from, to) = text.split_once("..").expect("HEAPSPLIT_SEEDS is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    })
}

fn run_seeds(default: Range<u64>, generate: fn(&Folder, &mut Rng) -> String) {
    let seeds = seeds(default);
    let mut cloned = 0;
    for seed in seeds.clone() {
        let (folder, mut rng) = (Folder::new(), Rng::with_seed(seed));
        let setting = Setting::new(seed, &mut rng);
        println!("seed {seed}: {setting:?}");
        folder.write("program.c", generate(&folder, &mut rng));
        let outcome = compare(&folder, &setting, &mut rng);
        println!("  {outcome:?}");
        if setting.is_exact(&folder.read("program.c")) {
            assert_eq!(outcome.wrong, 0, "seed {seed}");
        }
        cloned += usize::from(outcome.copies > 0 && outcome.hinted > 0);
    }
    let count = seeds.count();
    assert!(
        cloned * 2 > count,
        "only {cloned} of {count} programs got copies and hints"
    );
}

/// How the module is built and cloned. Any twelve seeds in a row cover each level and debug mode.
#[derive(Debug)]
struct Setting {
    level: &'static str,
    /// With none, the contexts are LLVM's annotations.
    debug: Option<&'static str>,
    stack_depth: usize,
    options: &'static str,
}

impl Setting {
    fn new(seed: u64, rng: &mut Rng) -> Self {
        let levels = ["-O0", "-O1", "-O2", ["-O3", "-Os"][rng.usize(..2)]];
        let options = [
            "--min-share 100%",
            "--min-share 100% --max-growth 300%",
            "--min-share 70%",
        ];
        Self {
            level: levels[seed as usize % 4],
            debug: [Some("-g"), Some("-gmlt"), None][seed as usize % 3],
            stack_depth: rng.choice([5, 200, 200]).unwrap(),
            options: rng.choice(options).unwrap(),
        }
    }

    /// Whether the contexts say enough for no hint to be wrong. Once the module is optimised, a
    /// stack that is cut, pruned or lacks a tail call's frame can mean a path other than its own.
    fn is_exact(&self, source: &str) -> bool {
        let whole_stacks =
            self.stack_depth == 200 && self.debug.is_some() && !source.contains("musttail");
        self.options.contains("--min-share 100%") && (self.level == "-O0" || whole_stacks)
    }
}

fn build_and_run(folder: &Folder, flags: &str) -> Ran {
    folder.run(&format!(
        "{C} {flags} new.o -fuse-ld=lld -no-pie -o program && timeout 60 ./program && timeout 60 ./program again"
    ))
}

/// Runs `program.c`, and writes `p.yaml`.
fn record(folder: &Folder, setting: &Setting, rng: &mut Rng) -> (Ran, RandomProfile) {
    folder.write("new.o", &*TRACING_NEW);
    let original = build_and_run(folder, "-O0 -gmlt program.c");
    let profile = RandomProfile::new(folder, "program", &original.err, setting.stack_depth, rng);
    folder.write("p.yaml", &profile.yaml);
    (original, profile)
}

fn compare(folder: &Folder, setting: &Setting, rng: &mut Rng) -> Outcome {
    let (original, profile) = record(folder, setting, rng);
    let contexts = make_module(folder, setting);
    folder.clone_module(&format!("{contexts} {} --lower", setting.options));
    folder.run(&format!("heapsplit verify in.ll out.ll {contexts}"));
    let cloned = build_and_run(folder, &format!("{} out.ll", setting.level));
    assert_eq!(cloned.out, original.out);

    let hints = profile::hints(&cloned.err);
    let hinted: Vec<_> = hints.zip(profile.types).filter(|it| it.0 == COLD).collect();
    let is_copy = |line: &&str| line.starts_with("define") && line.contains(".memprof.");
    Outcome {
        copies: folder.read("out.ll").lines().filter(is_copy).count(),
        hinted: hinted.len(),
        wrong: hinted.iter().filter(|it| it.1 == NOT_COLD).count(),
    }
}

/// Writes `in.ll`, and returns the options that say where its contexts are.
fn make_module(folder: &Folder, Setting { level, debug, .. }: &Setting) -> &'static str {
    // A call is lowered only if it is `builtin`, as a `new` expression of C++ is.
    folder.run(&format!(
        "{C} {level} {} -Xclang -disable-llvm-passes -S -emit-llvm program.c -o - | \
         sed -E 's/call ptr @_Znwm\\([^)]*\\)/& builtin/' > in.ll",
        debug.unwrap_or("-gmlt")
    ));
    if debug.is_some() {
        folder.run(&format!("opt {level} -S in.ll -o in.ll"));
        return "--profile p.yaml";
    }
    // Only a pipeline that expects a link step keeps the annotations.
    folder.run(&format!(
        "llvm-profdata merge p.yaml -o indexed && opt -memprof-report-hinted-sizes -S in.ll -o in.ll \
         -passes='memprof-use<profile-filename=indexed>,strip,lto-pre-link<{}>'",
        &level[1..]
    ));
    ""
}
