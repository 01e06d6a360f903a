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
            "{cargo} record >&2 && {cargo} build && HEAPSPLIT_STATS=1 target/heapsplit/with-c"
        ));
        assert_eq!(
            (&*ran.out, arrived(&ran.err, "cold")),
            (OUTPUT, expected),
            "{}",
            ran.err
        );
    }
}
