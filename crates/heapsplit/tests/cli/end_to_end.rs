//! A C++ program, profiled by LLVM's runtime, must pass the cold hint for exactly its cold contexts.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::tools::{Folder, assert_has};

const SOURCE: &str = include_str!("../data/archive.cpp");
const DEBUG: &str = "-gmlt -fdebug-info-for-profiling";
const THRESHOLDS: &str = "--cold-lifetime 1s --cold-density 10";

/// The instrumented binary, its raw profile and its output.
static PROFILED: LazyLock<(Vec<u8>, Vec<u8>, String)> = LazyLock::new(|| {
    let folder = Folder::new();
    folder.write("archive.cpp", SOURCE);
    folder.run(&format!(
        "clang++ -O2 {DEBUG} -fmemory-profile -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
         -fno-optimize-sibling-calls -fuse-ld=lld -no-pie -Wl,--build-id archive.cpp -o instrumented"
    ));
    let output = folder.run("./instrumented && mv memprof.profraw.* raw").out;
    let read = |name| std::fs::read(folder.path(name)).unwrap();
    (read("instrumented"), read("raw"), output)
});

fn profiled(source: &str) -> Folder {
    let folder = Folder::new();
    folder.write("archive.cpp", source);
    folder.write("counting_new.cpp", include_str!("../data/counting_new.cpp"));
    folder.write("instrumented", &PROFILED.0);
    folder.write("raw", &PROFILED.1);
    folder
}

/// Links and runs a module, and returns the sizes that were hinted cold.
#[track_caller]
fn cold_sizes(folder: &Folder, module: &str) -> BTreeSet<u32> {
    let ran = folder.run(&format!(
        "clang++ -w -O1 {module} counting_new.cpp -o split && ./split"
    ));
    assert_eq!(ran.out, PROFILED.2);
    assert_eq!(ran.err.lines().count(), 3 + 3 * 12);
    ran.err
        .lines()
        .filter_map(|line| line.strip_suffix(" cold")?.parse().ok())
        .collect()
}

fn archived() -> BTreeSet<u32> {
    [4001, 4002, 4003].into()
}

#[test]
fn from_llvms_annotations_and_through_llvms_lowering() {
    let folder = profiled(SOURCE);
    folder.run(&format!(
        "llvm-profdata merge raw --profiled-binary instrumented -o indexed && \
         clang++ -O2 {DEBUG} -Xclang -disable-llvm-passes -S -emit-llvm archive.cpp -o - | \
         opt -passes='memprof-use<profile-filename=indexed>' -memprof-report-hinted-sizes \
         -memprof-ave-lifetime-cold-threshold=1 -memprof-lifetime-access-density-cold-threshold=10 -S -o in.ll"
    ));
    assert_has(&folder.clone_module(""), "100.0% hinted");
    assert!(
        !folder.read("out.ll").contains("!memprof") && !folder.read("out.ll").contains("!callsite")
    );
    folder.run(
        "opt -passes='instcombine<no-verify-fixpoint>' -optimize-hot-cold-new out.ll -o lowered.bc",
    );
    assert_eq!(cold_sizes(&folder, "lowered.bc"), archived());
}

#[test]
fn from_the_raw_profile_however_the_module_was_built() {
    let folder = profiled(SOURCE);
    for compiler in [
        "clang++ -O0",
        "clang++ -O2 -g",
        "clang++-16 -O2",
        "clang++-19 -O1 -g",
    ] {
        folder.run(&format!(
            "{} -S -emit-llvm archive.cpp -o in.ll",
            compiler.replacen(' ', &format!(" {DEBUG} "), 1)
        ));
        let profile = format!("--profile raw --binary instrumented {THRESHOLDS}");
        // Each clang reads its own IR, and verifies it too.
        let clang = compiler.split(' ').next().unwrap();
        folder.run(&format!(
            "heapsplit clone in.ll -o out.ll {profile} --lower && {clang} -w -O1 -c out.ll"
        ));
        assert_eq!(cold_sizes(&folder, "out.o"), archived(), "{compiler}");
        assert_has(
            &folder
                .run(&format!("heapsplit verify in.ll out.ll {profile}"))
                .out,
            "0 wrong and 0 missed",
        );
    }
}

#[test]
fn from_a_stale_profile() {
    let edited = format!("\n\nint unrelated() {{ return 1; }}\n{SOURCE}")
        .replace("  File file;\n", "  File file;\n\n  std::fflush(stdout);\n")
        .replace("  return new char", "\n\n  return new char")
        .replace("    sum += use(buffer", "\n    sum += use(buffer");
    let folder = profiled(&edited);
    folder.run(&format!(
        "clang++ -O2 {DEBUG} -S -emit-llvm archive.cpp -o in.ll"
    ));
    folder.clone_module(&format!(
        "--profile raw --binary instrumented {THRESHOLDS} --lower"
    ));
    assert_eq!(cold_sizes(&folder, "out.ll"), archived());
}

#[test]
fn from_valgrinds_dhat_with_and_without_the_binary() {
    let folder = profiled(SOURCE);
    folder.run(&format!(
        "clang++ -O1 -gdwarf-4 -fdebug-info-for-profiling -fno-optimize-sibling-calls archive.cpp -o plain && \
         valgrind -q --tool=dhat --dhat-out-file=dhat.json ./plain && clang++ -O2 {DEBUG} -S -emit-llvm archive.cpp -o in.ll"
    ));
    for binary in ["--binary plain", ""] {
        folder.clone_module(&format!(
            "--profile dhat.json {binary} --cold-lifetime 300us --cold-density 10 --lower"
        ));
        assert_eq!(cold_sizes(&folder, "out.ll"), archived(), "with `{binary}`");
    }
}
