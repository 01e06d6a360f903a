//! Builds Lua, SQLite and a JSON service through `heapsplit cc`, and measures the recorder's
//! slowdown, how many bytes reach their heap, the growth of the code, and the gain.
//!
//!     cargo bench -p heapsplit --bench c_programs [lua] [sqlite] [json]
//!
//! It needs Debian's nlohmann-json3-dev and iso-codes, and has cargo fetch the other sources.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use heapsplit_decide::{Options, decide};
use heapsplit_profile::AllocType;

const SOURCES: &str = r#"
[package]
name = "sources"
edition = "2024"
[lib]
path = "lib.rs"
[dependencies]
lua-src = "=551.1.1"
libsqlite3-sys = "=0.41.0"
[workspace]
"#;
const TIMED_RUNS: usize = 3;

/// A name, a language, the compiler's arguments and the program's.
const PROGRAMS: [[&str; 4]; 3] = [
    [
        "lua",
        "cc",
        r#"-I ../vendor/lua-src/lua-5.4.* ../vendor/lua-src/lua-5.4.*/*.c "$BENCHMARKS/real/run_lua.c""#,
        r#""$BENCHMARKS/c/records.lua""#,
    ],
    [
        "sqlite",
        "cc",
        r#"../vendor/libsqlite3-sys/sqlite3/sqlite3.c "$BENCHMARKS/c/run_sqlite.c""#,
        "",
    ],
    ["json", "c++", r#""$BENCHMARKS/c/json_service.cpp""#, ""],
];

fn main() {
    let work = Path::new(env!("CARGO_TARGET_TMPDIR")).join("c_programs");
    fs::create_dir_all(&work).unwrap();
    fs::write(work.join("Cargo.toml"), SOURCES).unwrap();
    shell(
        &work,
        "touch lib.rs && cargo vendor --quiet --respect-source-config",
    );
    let chosen: Vec<_> = env::args()
        .skip(1)
        .filter(|it| !it.starts_with('-'))
        .collect();
    for program in PROGRAMS
        .iter()
        .filter(|it| chosen.is_empty() || chosen.iter().any(|name| name == it[0]))
    {
        println!("== {}", program[0]);
        fs::create_dir_all(work.join(program[0])).unwrap();
        measure(&work.join(program[0]), program);
    }
}

fn measure(folder: &Path, &[_, language, sources, arguments]: &[&str; 4]) {
    let link = |options: &str, name: &str| {
        shell(
            folder,
            &format!("heapsplit {language} {options} *.o -lm -o {name} 2>&1"),
        )
    };
    shell(
        folder,
        &format!("heapsplit {language} --record -O2 -w -c {sources}"),
    );
    let mode = if language == "cc" { "gcc" } else { "g++" };
    shell(
        folder,
        &format!("clang-22 --driver-mode={mode} -O2 -flto -fuse-ld=lld *.o -lm -o native"),
    );
    link("--record", "recording");
    link("--no-hints", "baseline");
    let [native, recording, baseline] = ["native", "recording", "baseline"].map(|name| {
        let run = format!("rm -f {name}.profile; TIMEFORMAT='%U %S'; {{ time HEAPSPLIT_PROFILE={name}.profile ./{name} {arguments} >{name}.out; }} 2>&1");
        let seconds = |_| shell(folder, &run).split_whitespace().map(|it| it.parse::<f64>().unwrap()).sum();
        (0..TIMED_RUNS).map(seconds).fold(f64::MAX, f64::min)
    });
    println!(
        "CPU time: native {native:.2} s, recording {:.2}x, baseline {:.2}x",
        recording / native,
        baseline / native
    );

    print!("{}", link("--use recording.profile", "split"));
    let report = shell(
        folder,
        &format!("HEAPSPLIT_STATS=1 ./split {arguments} 2>&1 >split.out"),
    );
    shell(
        folder,
        "for name in recording baseline split; do cmp native.out $name.out || exit; done",
    );
    print_arrivals(&folder.join("recording.profile"), &report);
    let [before, after] = ["baseline", "split"].map(|name| {
        let sizes = shell(folder, &format!("size -A {name} | grep '^.text'"));
        sizes
            .split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<f64>()
            .unwrap()
    });
    println!(
        "text: {before} bytes, {:+.1}%",
        100.0 * (after / before - 1.0)
    );
    print!(
        "{}",
        shell(
            folder,
            &format!("heapsplit compare baseline split -- {arguments}")
        )
    );
}

/// Sets the runtime's count for each heap beside what the profile classes for it.
fn print_arrivals(profile: &Path, report: &str) {
    let profile = heapsplit_profile::read(&fs::read(profile).unwrap(), None).unwrap();
    let types = decide(&profile, &Options::new()).types();
    for &heap in AllocType::ALL {
        let contexts = profile.contexts().zip(&types).filter(|it| *it.1 == heap);
        let (bytes, blocks) = contexts.fold((0, 0), |(bytes, blocks), (context, _)| {
            (bytes + context.bytes(), blocks + context.count())
        });
        let (_, rest) = report.split_once(&format!("heapsplit: {heap}: ")).unwrap();
        let arrived = rest.lines().next().unwrap();
        println!("{heap}: {bytes} bytes in {blocks} blocks classed, {arrived} arrived");
    }
}

fn shell(folder: &Path, script: &str) -> String {
    let ours = Path::new(env!("CARGO_BIN_EXE_heapsplit")).with_file_name("");
    let path = env::var_os("PATH").unwrap();
    let path: Vec<PathBuf> = [ours].into_iter().chain(env::split_paths(&path)).collect();
    let output = Command::new("bash")
        .args(["-c", script])
        .current_dir(folder)
        .env("PATH", env::join_paths(path).unwrap())
        .env(
            "BENCHMARKS",
            Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benchmarks"),
        )
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{script}\n{out}{err}");
    out
}
