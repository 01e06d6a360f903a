//! Profiles whose stacks span a program and a shared library.

use crate::tools::{Folder, assert_has};

const CLANG: &str = "clang++ -O1 -gdwarf-4 -fdebug-info-for-profiling -fPIC -fno-omit-frame-pointer \
                     -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls";
const LINKED: &str = "-pie ./libshelf.so";
const BOTH: &str = "--binary app --binary libshelf.so";
const THRESHOLDS: &str = "--cold-lifetime 200ms --cold-density 10";

fn built(flags: &str, linking: &str) -> Folder {
    let folder = Folder::new();
    folder.write("shelf.cpp", include_str!("../data/shelf.cpp"));
    folder.write("user.cpp", include_str!("../data/shelf_user.cpp"));
    let clang = format!("{CLANG} {flags} -fuse-ld=lld -Wl,--build-id");
    folder.run(&format!(
        "{clang} -shared shelf.cpp -o libshelf.so && {clang} user.cpp {linking} -o app"
    ));
    folder
}

fn profiled(linking: &str) -> Folder {
    let folder = built("-fmemory-profile", linking);
    folder.run("./app && mv memprof.profraw.* raw");
    folder
}

/// The named functions on the stack of the library's idle block.
#[track_caller]
fn idle_stack(folder: &Folder, arguments: &str) -> String {
    folder.run(&format!("heapsplit merge {arguments} -o merged"));
    let profile = folder.profile("merged");
    let idle = (profile.contexts()).find(|it| it.bytes() == 4001 * it.count());
    let idle = idle.unwrap();
    let names = idle.stack().iter().filter_map(|&it| {
        let name = profile.function_name(profile.frames()[it as usize].function)?;
        Some(if name.contains("block") {
            "block"
        } else {
            name
        })
    });
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn frames_of_both_are_named_however_they_were_linked() {
    for linking in [LINKED, "-no-pie ./libshelf.so", "-pie -DPLUGIN"] {
        let folder = profiled(linking);
        for (binaries, stack) in [
            (BOTH, "block shelve main"),
            ("--binary .", "block shelve main"),
            ("--binary app", "main"),
            ("--binary libshelf.so", "block shelve"),
        ] {
            let found = idle_stack(&folder, &format!("raw {binaries}"));
            assert_eq!(found, stack, "{linking} {binaries}");
        }
    }
}

#[test]
fn each_module_gets_its_hints() {
    let folder = profiled(LINKED);
    folder.write("counting_new.cpp", include_str!("../data/counting_new.cpp"));
    let profile = format!("--profile raw {BOTH} {THRESHOLDS}");
    for module in ["shelf", "user"] {
        folder.run(&format!("{CLANG} -S -emit-llvm {module}.cpp -o in.ll"));
        folder.clone_module(&format!("{profile} --lower"));
        let verdict = folder.run(&format!(
            "heapsplit verify in.ll out.ll {profile} && cp out.ll {module}.ll"
        ));
        assert_has(&verdict.out, "0 wrong and 0 missed");
    }
    folder.run(&format!(
        "heapsplit graph in.ll {profile} && heapsplit explain in.ll {profile}"
    ));
    let ran = folder.run(
        "clang++ -w -fPIC -shared shelf.ll -o libsplit.so &&
         clang++ -w user.ll counting_new.cpp ./libsplit.so -o split && ./split",
    );
    let expected = format!("4001 cold\n4002 cold\n{}", "2001 busy\n".repeat(3));
    assert_eq!(ran.err, expected);
}

#[test]
fn the_driver_finds_files_and_folders_from_a_subfolder() {
    let folder = profiled(LINKED);
    let ran = folder.run(&format!(
        "mkdir kept sub && mv app kept && cd sub && {CLANG} -shared ../shelf.cpp -o plain.so &&
         heapsplit c++ --use raw --binary kept --binary libshelf.so {THRESHOLDS} \
         -O1 ../user.cpp ./plain.so -o split && ./split"
    ));
    // The library's idle block counts for the call that enters it, beside the program's own.
    assert_has(&ran.err, "hinted: 7.8 KiB in 2 contexts");
    assert!(!ran.err.contains("warning"), "{}", ran.err);
}

#[test]
fn a_binary_that_does_not_fit_is_named() {
    let folder = profiled(LINKED);
    folder.run(&format!(
        "mkdir empty && {CLANG} -shared shelf.cpp -Wl,--build-id -o other.so &&
         {CLANG} -shared shelf.cpp -Wl,--build-id=none -o bare.so"
    ));
    for (binaries, file, remedy) in [
        ("app --binary other.so", "other.so", "the very build"),
        (". --binary other.so", "other.so", "leave it out"),
        ("other.so", "other.so", "the very build"),
        ("app --binary bare.so", "bare.so", "--build-id"),
        ("empty", "no file in empty", "the very build"),
    ] {
        let message = folder.refused(&format!("heapsplit show raw --binary {binaries}"));
        assert_has(&message, file);
        assert_has(&message, remedy);
    }
}

#[test]
fn a_stripped_library_is_named_by_its_debug_file() {
    let folder = profiled(LINKED);
    folder.run("mkdir kept && objcopy --only-keep-debug libshelf.so kept/any && strip libshelf.so");
    let ran = folder.run(&format!("heapsplit show raw {BOTH}"));
    assert_has(&ran.err, "warning: libshelf.so has no debug info");
    for debug in ["kept", "kept/any"] {
        let stack = idle_stack(&folder, &format!("raw {BOTH} --binary {debug}"));
        assert_eq!(stack, "block shelve main");
    }
}

#[test]
fn a_binary_need_fit_only_one_of_the_profiles() {
    let folder = profiled(LINKED);
    folder.run(&format!(
        "{CLANG} -fmemory-profile -Wl,--build-id -DPLUGIN user.cpp -o host &&
         ./host && mv memprof.profraw.* second"
    ));
    for command in ["merge raw second -o merged", "show raw --against second"] {
        folder.run(&format!("heapsplit {command} {BOTH} --binary host"));
    }
}

#[test]
fn dhat_places_each_binary() {
    let folder = built("", LINKED);
    folder.run("valgrind -q --tool=dhat --dhat-out-file=dhat.json ./app");
    let stack = idle_stack(&folder, &format!("dhat.json {BOTH}"));
    assert_eq!(stack, "block shelve main");
    folder.run("echo 'int f() { return 1; }' >other.c && clang -g -shared other.c -o other.so");
    let message = folder.refused(&format!(
        "heapsplit show dhat.json {BOTH} --binary other.so"
    ));
    assert_has(&message, "other.so matches no code");
}

#[test]
fn jemallocs_libraries_are_known_by_name() {
    let folder = built("", LINKED);
    folder.run(
        "LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true,lg_prof_sample:0,lg_prof_interval:0 ./app &&
         cat $(ls -S jeprof.*.heap | head -1) >dump &&
         mkdir kept && mv app kept/renamed && mv libshelf.so kept/libshelf.so.1",
    );
    let ran = folder.run("heapsplit show dump --binary kept/libshelf.so.1 --binary kept/renamed");
    assert_has(&ran.out, "shelf.cpp:");
    assert_has(&ran.out, "user.cpp:");
}
