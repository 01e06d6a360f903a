//! Rust and C in one process: a `cdylib` in a C program, and C in a Rust program.

use crate::cargo::{CARGO, arrived, copy_of};
use crate::cc_shared::{HOSTS, NOTES, OUTPUT, cold_bytes};
use crate::tools::{Folder, assert_has, repository};

fn workspace() -> Folder {
    let folder = copy_of("crates/heapsplit/tests/data/rust-mixed");
    let sources = repository("crates/heapsplit/tests/data/cc/shared");
    folder.run(&format!("cp '{}'/*.c .", sources.display()));
    folder
}

#[test]
fn a_cdylib_is_split_on_its_hosts_heaps_and_works_in_any_other() {
    let folder = workspace();
    let linked = "-O2 host.c -L. -lshelf -Wl,-rpath,.";
    assert_has(
        &folder.refused(&format!("{CARGO} record --lib")),
        "--no-run",
    );
    folder.run(&format!(
        "{CARGO} record -p shelf --lib --no-run && cp target/heapsplit/libshelf.so.recorder libshelf.so \
         && heapsplit cc --record {linked} -o app && ./app && gcc -DPLUG_IN host.c -o foreign"
    ));
    assert_eq!(folder.run("./foreign").out, OUTPUT);
    folder.run(&format!(
        "{CARGO} build -p shelf --lib --min-hinted 99% && cp target/heapsplit/libshelf.so . \
         && heapsplit cc --use heapsplit.profile {linked} -o app"
    ));
    assert_eq!(cold_bytes(&folder), NOTES + HOSTS);
    assert_eq!(folder.run("./foreign").out, OUTPUT);
}

#[test]
fn c_that_clang_compiles_is_split_with_the_rust_around_it() {
    let folder = workspace();
    let rusts = 10_000 * 100;
    for (compiler, expected) in [("clang-22", rusts + NOTES + HOSTS), ("gcc", rusts)] {
        let cargo = format!("CC={compiler} {CARGO}");
        let ran = folder.run(&format!(
            "{cargo} record -p with-c >&2 && {cargo} build -p with-c && HEAPSPLIT_STATS=1 target/heapsplit/with-c"
        ));
        assert_eq!(
            (&*ran.out, arrived(&ran.err, "cold")),
            (OUTPUT, expected),
            "{}",
            ran.err
        );
    }
}

#[test]
fn a_rust_host_gives_up_libcs_malloc_only_when_told_of_its_plug_ins() {
    let folder = workspace();
    // GNU ld links here, with an option that lld lacks. The host also depends on a crate that is a cdylib.
    folder.run("mkdir .cargo");
    folder.write(
        ".cargo/config.toml",
        "build.rustflags = ['-Clinker-features=-lld', '-Clink-arg=-Wl,--start-group,--hash-size=1021,--end-group']",
    );
    let cargo = format!("CC='env clang-22' {CARGO}");
    folder.write(
        "deep.c",
        "#include <stdlib.h>\n#include <string.h>\nvoid shelf_load(void) { free(strdup(\"\")); }",
    );
    let plain = folder.run(&format!(
        "gcc -fno-builtin -shared -fPIC deep.c -o libshelf.so && {cargo} build -p host --no-hints && target/heapsplit/host deep"
    ));
    assert_has(&plain.err, "pass --plug-ins");
    assert_has(&plain.err, "what CC=env clang-22 compiles is not split");

    let library = "-O2 -fPIC -shared shelf.c -o libshelf.so";
    let ran = folder.run(&format!(
        "heapsplit cc --record {library} && {cargo} record -p host --plug-ins \
         && heapsplit cc --use heapsplit.profile {library} && {cargo} build -p host --plug-ins \
         && HEAPSPLIT_STATS=1 target/heapsplit/host"
    ));
    // This host never reads the keys either.
    assert_eq!(
        arrived(&ran.err, "cold"),
        NOTES + 20_000 * 64,
        "{}",
        ran.err
    );
}
