//! C and C++ builds through `heapsplit cc`, and `heapsplit doctor`.

use crate::cargo::{arrived, copy_of, row};
use crate::tools::{Folder, assert_has};

/// A folder with a copy of `tests/data/cc/PROJECT`.
pub fn with_sources(project: &str) -> Folder {
    copy_of(&format!("crates/heapsplit/tests/data/cc/{project}"))
}

/// Runs a split program, and returns its output and the bytes in its cold and long-lived heaps.
fn run_split(folder: &Folder, program: &str) -> (String, [u64; 2]) {
    let ran = folder.run(&format!("HEAPSPLIT_STATS=1 {program}"));
    let bytes = ["cold", "long-lived"].map(|heap| arrived(&ran.err, heap));
    (ran.out, bytes)
}

#[test]
fn a_make_project_is_split_and_compared() {
    let folder = copy_of("examples/c-store");
    let make = |options: &str| {
        folder
            .run(&format!(
                "make clean && make -j3 CC='heapsplit cc {options}'"
            ))
            .err
    };
    let expected = folder.run("make -s CC=clang && ./app").out;
    assert_has(&make("--record"), "--use heapsplit.profile");
    assert_has(&folder.read("main.d"), "store.h");
    assert_eq!(folder.run("./app").out, expected);

    make("--no-hints");
    assert_eq!(run_split(&folder, "./app"), (expected.clone(), [0, 0]));
    folder.run("mv app baseline && sed -i '1i /* An edit after recording. */' store.c");
    assert_has(
        &make("--use heapsplit.profile --heaps paying"),
        "fewer pages touched",
    );
    let (output, [cold, _]) = run_split(&folder, "./app");
    assert_eq!((output, cold), (expected, 50_000 * 60));

    let table = folder
        .run("heapsplit compare baseline app --pairs 2 -- 1000")
        .out;
    assert_has(&table, "the same in every run");
    // It allocates nearly all its blocks in its first moments.
    assert_has(&table, "of the CPU time");
    assert_has(&table, "heapsplit: cold: 3000000 bytes");
}

#[test]
fn a_cmake_project_with_a_static_library_is_split() {
    let folder = with_sources("cmake");
    let build = |name: &str, options: &str| {
        let compilers = format!("CC='heapsplit cc {options}' CXX='heapsplit c++ {options}'");
        let configure = format!(
            "cmake -G Ninja -B {name} -DCMAKE_BUILD_TYPE=Release -DCMAKE_NINJA_FORCE_RESPONSE_FILE=1"
        );
        folder
            .run(&format!("{compilers} {configure} && cmake --build {name}"))
            .out
    };
    let expected = "early\nopened\n3996000000\nclosed\nlate\n";
    assert_has(
        &build("record", "--record"),
        "libjournal.a(native.c.o), libstdc++",
    );
    assert_eq!(folder.run("record/app").out, expected);
    build("split", "--use heapsplit.profile");
    let (output, [cold, _]) = run_split(&folder, "split/app");
    assert_eq!(output, expected);
    // libstdc++ allocates 2 MB for the entries, and their vector doubles up to 256 KiB.
    assert!((2_500_000..2_550_000).contains(&cold), "{cold}");
}

#[test]
fn a_scope_reaches_a_library_and_nothing_else() {
    let folder = with_sources("");
    folder.run("clang++ -O2 -shared -fPIC library.cpp -o libvisit.so");
    let build = |options: &str| {
        folder
            .run(&format!(
                "heapsplit c++ {options} -O2 scopes.cpp -L. -lvisit -Wl,-rpath,. -o app"
            ))
            .err
    };
    assert_has(&build("--record"), "libvisit.so");
    folder.run("./app");
    build("--use heapsplit.profile --heaps all");
    let (output, [cold, long_lived]) = run_split(&folder, "./app");
    assert_eq!(output, "done\n");
    // The library keeps 800 blocks and throws 100 exceptions. One leak would add 100,000 bytes.
    assert!(
        (800_000..830_000).contains(&(cold + long_lived)),
        "{cold} {long_lived}"
    );
}

#[test]
fn llvms_raw_profile_drives_tcmallocs_hints_or_our_heaps() {
    let folder = with_sources("");
    folder.run(
        "clang++ -O2 -gmlt -fdebug-info-for-profiling -fmemory-profile -fno-omit-frame-pointer \
           -fuse-ld=lld -no-pie -Wl,--build-id keeper.cpp -o profiled && ./profiled \
         && mv memprof.profraw.* raw && clang++ -shared -fPIC hot_cold_new.cpp -o libtcmalloc.so",
    );
    let build = |options: &str| {
        let profile = "--use raw --binary profiled --cold-lifetime 100ms";
        folder.run(&format!("heapsplit c++ {profile} {options} -O2 keeper.cpp -L. -ltcmalloc -Wl,-rpath,. -o app")).err
    };
    build("--tcmalloc");
    assert_eq!(
        folder.run("HEAPSPLIT_STATS=1 ./app 2>&1").out,
        "400000 cold\n"
    );
    assert_has(&build(""), "replaces -ltcmalloc");
    let (_, [cold, _]) = run_split(&folder, "./app");
    assert_eq!(cold, 400_000);
}

#[test]
fn it_behaves_as_a_compiler_in_every_mode() {
    let folder = copy_of("examples/c-store");
    let cc = |arguments: &str| folder.run(&format!("heapsplit cc --record -Werror {arguments}"));
    for arguments in [
        "--version",
        "-dumpmachine",
        "-E buffer.c",
        "-MM main.c",
        "-O2 -S buffer.c -o -",
        "-fsyntax-only main.c",
    ] {
        assert_eq!(
            cc(arguments).out,
            folder.run(&format!("clang {arguments}")).out
        );
    }
    assert_has(
        &folder.run("heapsplit cc --record --version").out,
        "clang version",
    );
    assert_has(&folder.run("heapsplit cc --version").out, "heapsplit 0.");
    assert_has(&cc("-Wl,--version").out, "LLD");
    folder.write("my flags", "-c -O1 -g0\r\nbuffer.c store.c");
    cc("'@my flags'");
    folder.run("ar rcS libwhole.a buffer.o store.o && ar rcST libthin.a buffer.o store.o");
    for inputs in [
        "-Wl,--whole-archive libwhole.a -Wl,--no-whole-archive",
        "-static -L. -lthin",
    ] {
        cc(&format!("{inputs} -x c - -o 'my app' <main.c"));
        assert_eq!(folder.run("'./my app' 1").out, "50000 7\n");
    }
    assert_has(
        &folder.run("heapsplit show heapsplit.profile").out,
        "buffer_new",
    );

    folder.write("conftest.c", "int main(void) { return 0; }");
    let probe = folder.run("heapsplit cc --use missing.profile conftest.c && ./a.out");
    assert_eq!(probe.err, "");
    folder.run("cp conftest.c tool.c");
    assert_has(
        &folder
            .run("heapsplit cc --use heapsplit.profile tool.c && ./a.out")
            .err,
        "warning: no context",
    );
    assert_has(&cc("-fno-lto tool.c").err, "no input of a.out is bitcode");
}

#[test]
fn unusual_control_flow_keeps_its_meaning() {
    let folder = with_sources("");
    let expected = folder.run("clang -O2 control_flow.c && ./a.out").out;
    for level in ["-O0", "-O2 -g"] {
        for mode in ["--record", "--use heapsplit.profile"] {
            let build = format!("heapsplit cc {mode} {level} control_flow.c && ./a.out");
            assert_eq!(folder.run(&build).out, expected, "{mode} {level}");
        }
    }
}

#[test]
fn the_header_gives_hints_by_hand() {
    let folder = Folder::new();
    folder.write(
        "main.c",
        "#include <heapsplit.h>\nint main(void) { return !heapsplit_malloc(123, HEAPSPLIT_COLD); }",
    );
    folder.run("heapsplit cc --record main.c && ./a.out && heapsplit c++ --no-hints -x c++ main.c");
    assert_eq!(run_split(&folder, "./a.out").1, [123, 0]);
    assert_has(
        &folder.run("heapsplit cc --print-header").out,
        "heapsplit_realloc",
    );
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    let folder = copy_of("examples/c-store");
    let refused = |arguments: &str| folder.refused(&format!("heapsplit cc {arguments}"));
    assert_eq!(folder.attempt("heapsplit cc -c main.c").code, Some(2));
    folder.run("heapsplit cc --record -c main.c store.c && clang -c buffer.c");
    assert_has(
        &refused("--use absent.profile main.o store.o buffer.c"),
        "absent.profile",
    );
    assert_has(
        &refused("--no-hints main.o"),
        "undefined symbol: store_load",
    );
    assert_has(
        &refused("--record -fsanitize=address main.o store.o buffer.c"),
        "sanitizer",
    );
    folder.write(
        "own.c",
        "void *malloc(unsigned long size) { return (void *)size; }",
    );
    assert_has(
        &refused("--record main.o store.o buffer.c own.c"),
        "its own malloc",
    );
}

#[test]
fn the_doctor_names_what_is_missing() {
    let folder = Folder::new();
    let healthy = folder.run("heapsplit doctor").out;
    assert!(
        healthy.contains("ok       lld") && !healthy.contains("missing"),
        "{healthy}"
    );
    let bare = folder.attempt("ours=$(command -v heapsplit) && PATH=. \"$ours\" doctor");
    assert_eq!(bare.code, Some(1));
    assert_has(&bare.out, "apt install clang-22");
    assert_has(&bare.out, "install Rust with rustup");
}

#[test]
fn a_program_that_keeps_allocating_is_measured_by_its_allocations() {
    let folder = Folder::new();
    // Each block of 64 KiB is filled once, so 640 of them put 160 pages in each window.
    folder.write(
        "main.c",
        "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n\
         int main(void) {\n\
           int blocks = 0;\n\
           if (scanf(\"%d\", &blocks) != 1) return 1;\n\
           while (blocks--) {\n\
             memset(malloc(65536), 1, 65536);\n\
             for (volatile int work = 0; work < 200000; work++) {}\n\
           }\n\
         }",
    );
    folder.write("input", "640");
    folder.run("heapsplit cc --no-hints main.c -o app");
    let table = (folder.run("heapsplit compare app app --pairs 1 --stdin input")).out;
    assert_has(&table, "of the allocations");
    let (before, after) = row(&table, "pages touched");
    assert!(
        [before, after].iter().all(|it| (150.0..300.0).contains(it)),
        "{table}"
    );
    assert_has(
        &folder.refused("heapsplit compare app app --pairs 1"),
        "the program failed",
    );
}
