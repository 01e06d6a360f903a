//! Shared libraries and plug-ins that `heapsplit cc` builds.

use crate::cargo::arrived;
use crate::cc::with_sources;
use crate::tools::{Folder, assert_has};

pub const OUTPUT: &str = "9000000\n";
/// What the library keeps idle for itself, and what it allocates for its host to keep idle.
pub const NOTES: u64 = 20_000 * 200;
pub const HOSTS: u64 = 10_000 * 300;
const LINKED: &str = "-L. -lshelf -Wl,-rpath,.";
const USE: &str = "--use heapsplit.profile --min-hinted 99% --min-matched 99%";

fn build(folder: &Folder, mode: &str, library: &str, host: &str) -> String {
    let cc = format!("heapsplit cc {mode} -O2");
    folder
        .run(&format!(
            "{cc} -fPIC -shared {library} shelf.c -o libshelf.so && {cc} host.c {host} -o app"
        ))
        .err
}

#[track_caller]
pub fn cold_bytes(folder: &Folder) -> u64 {
    let ran = folder.run("HEAPSPLIT_STATS=1 ./app");
    assert_eq!(ran.out, OUTPUT);
    assert_eq!(
        ran.err.matches(" cold: ").count(),
        1,
        "a process has one runtime"
    );
    arrived(&ran.err, "cold")
}

#[test]
fn a_library_and_its_host_each_hint_what_they_can_tell_apart() {
    let folder = with_sources("shared");
    folder.write("exports", "{ global: shelf_*; local: *; };");
    for options in [
        "",
        "-Wl,-Bsymbolic,-z,defs,--version-script=exports",
        "-flto",
    ] {
        build(&folder, "--record", options, LINKED);
        assert_eq!(folder.run("rm -f heapsplit.profile && ./app").out, OUTPUT);
        let told = build(&folder, USE, options, LINKED);
        assert_eq!(told.matches("100.0% hinted").count(), 2, "{told}");
        assert_has(&told, "elsewhere   3.8 MiB in 1 context");
        assert_eq!(cold_bytes(&folder), NOTES + HOSTS, "{options}");
    }
    build(&folder, "--no-hints", "", LINKED);
    assert_eq!(cold_bytes(&folder), 0);
}

#[test]
fn a_plug_in_is_split_though_it_is_closed_and_opened_again() {
    let folder = with_sources("shared");
    build(&folder, "--record", "", "-DPLUG_IN");
    assert_eq!(folder.run("./app").out, OUTPUT);
    let told = build(&folder, USE, "", "-DPLUG_IN");
    assert!(!told.contains("stale"), "{told}");
    assert_eq!(cold_bytes(&folder), NOTES);
}

#[test]
fn a_library_works_in_any_host_and_only_a_recording_host_writes_a_profile() {
    let folder = with_sources("shared");
    build(&folder, "--record", "", LINKED);
    folder.run(&format!(
        "./app && mv heapsplit.profile kept && mv app recording && heapsplit cc --no-hints host.c {LINKED} -o unsplit \
         && gcc host.c {LINKED} -o foreign && gcc -DPLUG_IN host.c -o opening"
    ));
    for mode in ["--record", "--use kept"] {
        folder.run(&format!(
            "heapsplit cc {mode} -O2 -fPIC -shared shelf.c -o libshelf.so"
        ));
        for host in ["foreign", "opening", "unsplit", "recording"] {
            let ran = folder.run(&format!("rm -f heapsplit.profile && ./{host}"));
            assert_eq!(ran.out, OUTPUT, "{mode} {host}");
            assert_eq!(
                folder.path("heapsplit.profile").exists(),
                host == "recording"
            );
        }
    }
}

#[test]
fn a_librarys_symbols_keep_their_versions() {
    let folder = with_sources("shared");
    folder.write(
        "exports",
        "OLD { global: answer; local: *; }; NEW { global: answer; } OLD;",
    );
    for mode in ["--record", "--use heapsplit.profile --heaps all"] {
        let ran = folder.run(&format!(
            "heapsplit cc {mode} -O2 -fPIC -shared versions.c -Wl,--version-script=exports -o libversions.so \
             && heapsplit cc {mode} -O2 -DHOST versions.c -L. -lversions -Wl,-rpath,. && ./a.out"
        ));
        assert_eq!(ran.out, "1 2\n");
    }
}

#[test]
fn a_librarys_hint_survives_a_call_to_its_host_and_not_an_exception() {
    let folder = with_sources("shared");
    let [_, told] = ["--record", "--use heapsplit.profile"].map(|mode| {
        folder.run(&format!(
            "heapsplit c++ {mode} -O2 -fPIC -shared throwing.cpp -o libthrowing.so \
             && heapsplit c++ {mode} -O2 -DHOST throwing.cpp -L. -lthrowing -Wl,-rpath,. && ./a.out"
        ))
    });
    assert!(!told.err.contains("into libthrowing"), "{}", told.err);
    let ran = folder.run("HEAPSPLIT_STATS=1 ./a.out throw");
    assert_eq!(ran.out, "caught\n20000\n");
    // The exception itself is allocated under the hint.
    assert!(
        (NOTES..NOTES + 1000).contains(&arrived(&ran.err, "cold")),
        "{}",
        ran.err
    );
}

#[test]
fn the_archives_that_a_link_excludes_stay_hidden() {
    let folder = Folder::new();
    folder.write(
        "api.c",
        "int one(void), two(void); int api(void) { return one() + two(); }",
    );
    folder.write("part.c", "int NAME(void) { return 1; }");
    for lto in ["", "-flto"] {
        let cc = format!("heapsplit cc --record -O2 -fPIC {lto}");
        folder.run(&format!(
            "{cc} -c part.c -DNAME=one -o one.o && gcc -fPIC -c part.c -DNAME=two -o two.o && llvm-ar rc libparts.a one.o two.o"
        ));
        for (option, exported) in [
            ("=libother.a", "api one two"),
            (",ALL", "api"),
            ("=libother.a:libparts.a", "api"),
        ] {
            let names = folder.run(&format!(
                "{cc} -shared api.c libparts.a -Wl,--exclude-libs{option} && nm -Dj a.out | grep -xE 'api|one|two' | xargs"
            ));
            assert_eq!(names.out.trim(), exported, "{lto} {option}");
        }
    }
}
