//! One recording, and builds of the program after edits.

use crate::cargo::{CARGO, arrived, copy_of};
use crate::cc::with_sources;
use crate::tools::{Folder, assert_has};

/// Each of the C programs has this many idle bytes, and 3,000 busy blocks beside them.
const IDLE: u64 = 5_000 * 64;
const SPLIT: &str = "--use heapsplit.profile --heaps all";

fn cold_bytes(folder: &Folder, program: &str) -> u64 {
    arrived(
        &folder.run(&format!("HEAPSPLIT_STATS=1 {program}")).err,
        "cold",
    )
}

fn recorded() -> Folder {
    let folder = with_sources("edited");
    folder.run("heapsplit cc --record -O2 main.c && ./a.out");
    folder
}

/// Returns what the build said, and the bytes that arrive in the cold heap.
fn after(folder: &Folder, edit: &str) -> (String, u64) {
    let built = folder.run(&format!(
        "rm -rf new && mkdir new && cp -r main.c include new && cd new && {edit} &&
         heapsplit cc {SPLIT} -O2 main.c"
    ));
    (built.err, cold_bytes(folder, "new/a.out"))
}

#[test]
fn hints_outlast_edits_that_leave_the_allocating_paths_alike() {
    let folder = recorded();
    for edit in [
        // A new caller around main's body, inlined or not, and the body under another entry.
        "sed -i 's/^int main.*/static void run(void) { work(); }\\nint main(void) { run(); }/' main.c",
        "sed -i 's/^int main.*/int main(int count, char **words) {\\n  if (count) work();\\n}/' main.c",
        "sed -i 's/^int main.*/__attribute__((constructor)) void start(void) { work(); }\\nint main(void) {}/' main.c",
        // A body moved into a function of its own.
        "sed -i 's/^static void work.*/static void run(void) {/; s/^int main/static void work(void) { run(); }\\n&/' main.c",
        // Functions renamed.
        "sed -i 's/load_idle/read_idle/' main.c",
        "sed -i 's/make(/grab(/' main.c",
        // A function put in between.
        "sed -i 's/= make()/= take()/; s/^__attr.*make.*/&\\nstatic long *take(void) { return make(); }/' main.c",
        // Another version of the standard library.
        "sed -i 's/^static.*store_raw(void).*/static inline void *zeros(int n) { return calloc(n, 8); }\\n\
         static inline void *store_bytes(void) {\\n  return zeros(8);\\n}/; s/store_raw/store_bytes/' include/c++/store.h",
    ] {
        let (said, cold) = after(&folder, edit);
        assert_eq!(cold, IDLE, "{edit}\n{said}");
        assert!(!said.contains("stale"), "{edit}\n{said}");
    }
}

#[test]
fn a_profile_outlasts_a_change_of_clang() {
    let folder = with_sources("edited");
    folder.run("HEAPSPLIT_CLANG=clang-19 heapsplit cc --record -O2 main.c && ./a.out");
    assert_eq!(after(&folder, "true").1, IDLE);
}

#[test]
fn new_code_gets_no_lost_contexts_hint_and_the_build_says_what_was_lost() {
    let folder = recorded();
    // Where the idle blocks were made, another function now makes busy ones.
    let edit = "sed -i 's/load_idle/load_more/; s/.*idle.at. = make.*/\\n  for (int at = 0; at < 99; at++) busy[at] = make();/' main.c";
    let (said, cold) = after(&folder, edit);
    assert_eq!(cold, 0, "{said}");
    let last_lines: Vec<_> = said.lines().rev().take(4).collect();
    assert_has(last_lines[3], "warning: the profile is stale");
    assert_has(last_lines[1], "load_idle (main.c:18)");
    assert_has(last_lines[0], "heapsplit cc --record");

    let gated = |option| format!("heapsplit cc {SPLIT} {option} -O2");
    let refusal = folder.refused(&(gated("--min-matched 90%") + " new/main.c"));
    assert_has(&refusal, "less than --min-matched");
    assert_has(&refusal, "load_idle");
    folder.run(&(gated("--min-matched 100% --min-hinted 100% --every-heap") + " main.c"));
}

#[test]
fn a_renamed_function_does_not_take_the_hint_of_the_one_whose_line_it_lands_on() {
    let edit = "sed -i 's/load_/read_/; s/^static void work.*/&\\n  \\/\\/ A remark./' main.c";
    let (said, cold) = after(&recorded(), edit);
    assert_eq!(cold, 0, "{said}");
    assert_has(&said, "the profile is stale");
}

#[test]
fn busy_memory_that_moves_to_a_cold_helper_stays_out_of_the_cold_heap() {
    let folder = with_sources("edited");
    folder.run("sed 's/busy.at. = make()/busy[at] = (long *)calloc(8, 8)/' main.c >old.c");
    folder.run("heapsplit cc --record -O2 old.c && ./a.out");
    let build = format!("heapsplit cc {SPLIT} --min-hinted 90%");
    folder.run(&format!("{build} -O2 main.c"));
    assert_eq!(cold_bytes(&folder, "./a.out"), IDLE);
    let refusal = folder.refused(&format!("{build} --every-heap -O2 main.c"));
    assert_has(&refusal, "of the long-lived bytes");
}

#[test]
fn static_functions_of_one_name_stay_apart_when_their_folder_moves() {
    for flags in ["-O2", "-O2 -funique-internal-linkage-names"] {
        let folder = with_sources("edited");
        let build = |sources: &str, mode: &str| {
            folder.run(&format!(
                "mkdir {sources} && for kind in busy idle; do
                   cp statics.c {sources}/$kind.c
                   heapsplit cc {mode} {flags} -DMAKER=make_$kind -c \"$PWD/{sources}/$kind.c\"
                 done && heapsplit cc {mode} {flags} statics.c busy.o idle.o && ./a.out"
            ))
        };
        build("here", "--record");
        build("there", SPLIT);
        assert_eq!(cold_bytes(&folder, "./a.out"), IDLE, "{flags}");
        // Once one is renamed, the other file's must not stand in for it.
        folder.run(&format!(
            "sed 's/\\<make\\>/other/' statics.c >there/idle.c &&
             heapsplit cc {SPLIT} {flags} -DMAKER=make_idle -c there/idle.c &&
             heapsplit cc {SPLIT} {flags} statics.c busy.o idle.o"
        ));
        assert!(
            [0, IDLE].contains(&cold_bytes(&folder, "./a.out")),
            "{flags}"
        );
    }
}

#[test]
fn lambdas_are_found_again_when_a_new_one_takes_their_numbers() {
    let folder = with_sources("");
    folder.run("heapsplit c++ --record -O2 lambdas.cpp && ./a.out");
    let source = folder.read("lambdas.cpp");
    let new = "int main() {\n  repeat(1, [](int at) { busy[at] = nullptr; });";
    folder.write("lambdas.cpp", source.replace("int main() {", new));
    let build = format!("heapsplit c++ {SPLIT} -O2 lambdas.cpp");
    folder.run(&build);
    assert_eq!(cold_bytes(&folder, "./a.out"), IDLE);

    // Two that trade places trade numbers, which looks just as if their calls had.
    folder.write("lambdas.cpp", source);
    let built = folder.run(&format!(
        "sed -i '/auto load_busy/{{h;d}}; /auto load_idle/G' lambdas.cpp && {build}"
    ));
    assert_eq!(cold_bytes(&folder, "./a.out"), 0);
    assert_has(&built.err, "the profile is stale");
}

#[test]
fn rust_functions_are_told_apart_without_their_hashes() {
    let folder = copy_of("crates/heapsplit/tests/data/rust-workspace");
    folder.run(&format!("{CARGO} record -p tables"));
    folder.run(
        r#"sed -i 's/0.1.0/0.1.1/' tables/Cargo.toml && sed -i 's/\.0\.0/.0.1/' {old,new}/Cargo.toml &&
           printf '[profile.release]\ndebug = true\n' >>Cargo.toml &&
           sed -i 's/^fn main() {/fn main() {\n    run();\n}\n\nfn run() {/' tables/src/main.rs"#,
    );
    // Newer compilers mangle names in the second way.
    for flags in ["[]", "['-Csymbol-mangling-version=v0']"] {
        folder.run(&format!(
            "{CARGO} build -p tables --min-matched 99% --config \"build.rustflags={flags}\""
        ));
        assert_eq!(
            cold_bytes(&folder, "target/heapsplit/tables"),
            25_000 * 64,
            "{flags}"
        );
    }
}
