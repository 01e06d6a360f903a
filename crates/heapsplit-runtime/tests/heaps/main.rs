//! The runtimes, driven by C programs. What the recorder measures needs an instrumented module, so
//! that is tested through `heapsplit cc`.

mod cold;
mod figures;
mod glibc;
mod idle;
mod names;
mod recorder;

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use heapsplit_runtime::{HEADER, LINK_ARGUMENTS, Language, Runtime, STATS_VARIABLE};
use tempfile::TempDir;

const BOTH: [Runtime; 2] = [Runtime::Heaps, Runtime::Recorder];
/// The temporary folder may be in memory, from where nothing can be paged out.
const IN_FILE: (&str, &str) = ("HEAPSPLIT_COLD_DIR", env!("CARGO_TARGET_TMPDIR"));
const PAGED_OUT: [(&str, &str); 2] = [IN_FILE, ("HEAPSPLIT_COLD_ADVICE", "pageout")];

struct Program(TempDir);

impl Program {
    fn build(source: &str) -> Self {
        Self::build_on(Some(Runtime::Heaps), source, &[])
    }

    /// With no runtime, the program gets glibc's `malloc`.
    fn build_on(runtime: Option<Runtime>, source: &str, options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let write = |name, contents: &[u8]| fs::write(folder.path().join(name), contents).unwrap();
        write("main.c", source.as_bytes());
        write("support.h", include_bytes!("support.h"));
        write("heapsplit.h", HEADER.as_bytes());
        let flags = "-O1 -fno-builtin -Wall -Wextra -Werror -I. main.c -o main";
        let mut cc = Command::new("cc");
        cc.args(flags.split(' ')).args(options);
        if let Some(runtime) = runtime {
            write("runtime.o", runtime.object(Language::C).unwrap());
            cc.arg("runtime.o");
        }
        succeed(cc.args(LINK_ARGUMENTS).current_dir(&folder));
        Self(folder)
    }

    /// Runs a shell command beside `./main`, and returns standard output and standard error.
    fn shell(&self, command: &str) -> (String, String) {
        succeed(
            Command::new("bash")
                .args(["-c", command])
                .current_dir(&self.0),
        )
    }

    /// Runs checks that must pass with no warning. They mostly sleep, so they run side by side.
    fn pass(&self, checks: &[&str], environment: &[(&str, &str)]) {
        std::thread::scope(|scope| {
            for check in checks {
                scope.spawn(move || {
                    let expected = ("ok\n".into(), String::new());
                    assert_eq!(self.run(check, environment), expected, "{check}");
                });
            }
        });
    }

    /// Returns standard output and standard error.
    fn run(&self, argument: &str, environment: &[(&str, &str)]) -> (String, String) {
        let mut command = Command::new(self.0.path().join("main"));
        succeed(
            command
                .arg(argument)
                .envs(environment.iter().copied())
                .current_dir(&self.0),
        )
    }
}

fn succeed(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(
        output.status.success(),
        "{command:?}: {}\n{out}{err}",
        output.status
    );
    (out, err)
}

fn behaviour() -> Program {
    Program::build(include_str!("behaviour.c"))
}

fn bytes_by_heap(report: &str) -> BTreeMap<&str, u64> {
    let lines = report
        .lines()
        .map(|line| line.split([':', ' ']).collect::<Vec<_>>());
    lines
        .map(|words| (words[2], words[4].parse().unwrap()))
        .collect()
}

#[test]
fn threads_share_resize_and_outlive_blocks_of_every_heap() {
    let program = Program::build(include_str!("stress.c"));
    assert_eq!(program.run("1", &[]), ("ok\n".into(), String::new()));
    assert_eq!(program.run("2", &[IN_FILE]).1, "");
    let (_, report) = program.run("3", &[(STATS_VARIABLE, "1")]);
    let arrived = bytes_by_heap(&report);
    assert!(
        arrived.len() == 5 && arrived.values().all(|&it| it > 1 << 20),
        "{report}"
    );
}

#[test]
fn heaps_share_no_page_and_keep_libcs_contracts() {
    let program = behaviour();
    for case in ["pages", "contracts", "purge", "huge-pages"] {
        assert_eq!(
            program.run(case, &[]),
            ("ok\n".into(), String::new()),
            "{case}"
        );
    }
}

#[test]
fn the_report_counts_where_blocks_arrive() {
    let program = behaviour();
    assert_eq!(program.run("moves", &[(STATS_VARIABLE, "stats.txt")]).1, "");
    let report = fs::read_to_string(program.0.path().join("stats.txt")).unwrap();
    let arrived = bytes_by_heap(&report);
    let hinted = ["cold", "hot", "mid-lived", "long-lived"].map(|heap| arrived[heap]);
    assert_eq!(hinted, [100, 0, 3_000_000, 104 + 200_000], "{report}");
}

#[test]
fn a_bad_option_is_named_and_the_program_still_runs() {
    let program = behaviour();
    for option in [
        ("HEAPSPLIT_COLD_DIR", "missing"),
        ("HEAPSPLIT_COLD_NODE", "999"),
        ("HEAPSPLIT_COLD_ADVICE", "warm"),
        ("HEAPSPLIT_IDLE_PURGE", "never"),
    ] {
        let (out, err) = program.run("pages", &[option]);
        assert!(
            out == "ok\n" && err.contains(option.0),
            "{option:?}: {out}{err}"
        );
    }
}

#[test]
fn a_rust_program_sees_only_our_own_symbols() {
    let folder = TempDir::new().unwrap();
    for runtime in [Runtime::Recorder, Runtime::Heaps] {
        let path = folder.path().join("runtime.o");
        fs::write(&path, runtime.object(Language::Rust).unwrap()).unwrap();
        let (symbols, _) = succeed(
            Command::new("nm")
                .args(["-g", "--defined-only", "-j"])
                .arg(&path),
        );
        assert!(symbols.contains("heapsplit_rust_alloc"), "{symbols}");
        assert!(
            symbols.lines().all(|it| it.starts_with("heapsplit_")),
            "{symbols}"
        );
    }
}
