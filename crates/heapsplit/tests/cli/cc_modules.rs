//! Programs of several modules, in the shapes that ThinLTO makes hard.

use crate::cargo::arrived;
use crate::cc::with_sources;
use crate::tools::{Folder, assert_has};

pub const OUTPUT: &str = "8004000\n";
/// 500 blocks by each of eight ways.
pub const IDLE_BYTES: u64 = 500 * (8 * 1000 + 255);
pub const INPUTS: &str = "main.o blocks.o turns.o first.o second.o libways.a";

/// The objects of `tests/data/cc/modules`, and a profile of their program.
pub fn recorded(compiler: &str, flags: &str) -> Folder {
    let folder = with_sources("modules");
    let cc = format!("{compiler} heapsplit cc --record {flags}");
    folder.run(&format!(
        "{cc} -c main.c blocks.c turns.c archived.c && {cc} -c -DUNUSED archived.c -o unused.o \
         && {cc} -c twins.cpp -o first.o && {cc} -c -DSECOND twins.cpp -o second.o \
         && llvm-ar rc libways.a unused.o archived.o && {cc} {INPUTS} -o recorder"
    ));
    assert_eq!(folder.run("./recorder").out, OUTPUT);
    folder
}

#[track_caller]
pub fn assert_split(folder: &Folder, program: &str) {
    let ran = folder.run(&format!("HEAPSPLIT_STATS=1 ./{program}"));
    assert_eq!((&*ran.out, arrived(&ran.err, "cold")), (OUTPUT, IDLE_BYTES));
}

#[test]
fn every_way_across_modules_gets_the_hints_of_one_module() {
    for (compiler, flags, modules) in [
        ("", "-O2", " of 6 modules"),
        ("", "-O0 -g", " of 6 modules"),
        ("", "-O3 -flto=thin -fPIC -rdynamic", " of 6 modules"),
        ("HEAPSPLIT_CLANG=clang-19", "-O2", " of 6 modules"),
        ("", "-O2 -flto", "with its hints\n"),
    ] {
        let folder = recorded(compiler, flags);
        let link = format!("{compiler} heapsplit cc --use heapsplit.profile {flags} {INPUTS}");
        assert_has(
            &folder.run(&format!("HEAPSPLIT_CACHE_SIZE=0 {link}")).err,
            modules,
        );
        assert_split(&folder, "a.out");
    }
}

#[test]
fn objects_for_full_lto_for_thinlto_and_from_clang_itself_link_together() {
    let folder = recorded("", "-O2");
    folder.run(
        "heapsplit cc --record -O2 -flto -c blocks.c \
         && clang -O2 -gmlt -fdebug-info-for-profiling -flto=thin -c turns.c",
    );
    folder.run(&format!(
        "heapsplit cc --use heapsplit.profile -O2 {INPUTS}"
    ));
    assert_split(&folder, "a.out");
}

#[test]
fn code_that_nothing_calls_any_more_is_left_out() {
    let folder = recorded("", "-O2");
    folder.run(&format!(
        "heapsplit cc --no-hints -O2 -Wl,--gc-sections {INPUTS}"
    ));
    let symbols = folder.run("nm a.out").out;
    // It is inlined into main.c, and what else blocks.c has is still needed.
    assert!(!symbols.contains(" imported\n"));
    assert_has(&symbols, " ping\n");
}

#[test]
fn archives_may_stand_in_a_group() {
    let folder = recorded("", "-O2");
    let grouped = INPUTS.replace("libways.a", "-Wl,--start-group libways.a -Wl,--end-group");
    folder.run(&format!(
        "echo 'int spare;' | gcc -c -xc - -o spare.o && llvm-ar r libways.a spare.o \
         && heapsplit cc --use heapsplit.profile -O2 {grouped}"
    ));
    assert_split(&folder, "a.out");
}

#[test]
fn only_a_part_of_a_program_may_ask_for_whole_program_vtables() {
    let folder = Folder::new();
    let shape =
        "struct Shape { virtual int sides() { return 3; } }; Shape *volatile shape = new Shape;";
    folder.write(
        "main.cpp",
        format!("{shape} int other(); int main() {{ return shape->sides() - other(); }}"),
    );
    folder.write(
        "other.cpp",
        format!("namespace {{ {shape} }} int other() {{ return shape->sides(); }}"),
    );
    let whole = "-flto -fwhole-program-vtables -fvisibility=hidden";
    folder.run(&format!(
        "heapsplit c++ --no-hints -O2 -c other.cpp && heapsplit c++ --no-hints -O2 {whole} main.cpp other.o && ./a.out"
    ));
}
