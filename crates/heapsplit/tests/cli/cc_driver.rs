//! Command lines and build systems that `heapsplit cc` must read as clang does.

use crate::cc::with_sources;
use crate::tools::{Folder, assert_has, repository};

const CC: &str = "heapsplit cc --record -O1";

fn two_sources() -> Folder {
    let folder = Folder::new();
    folder.write(
        "m.c",
        "void *make(void); int main(void) { return !make(); }",
    );
    folder.write("k.c", "void *malloc(unsigned long); void *volatile kept; void *make(void) { return kept = malloc(4096); }");
    folder
}

#[test]
fn every_spelling_of_a_build_gives_a_recorder() {
    let folder = two_sources();
    folder.run(&format!(
        "{CC} -c m.c k.c && ar rc libk.a k.o && echo 'INPUT(k.o)' >in.ld"
    ));
    for arguments in [
        "m.c k.c -Xlinker -E",
        "m.o k.o -Xlinker -S",
        "m.c k.c -I -E",
        "-flto=auto -ffat-lto-objects m.c k.o",
        "-fno-lto -flto=thin m.c k.c",
        "-g -g0 m.c k.c",
        "m.o in.ld",
        "m.c k.c -x assembler-with-cpp /dev/null -Wa,--noexecstack",
        "m.o -L. -Wl,--whole-archive,--library=k,--no-whole-archive -rdynamic",
        "m.o -L. -Wl,--whole-archive,-Bstatic,--library,k,-Bdynamic,--no-whole-archive",
        "@<(echo m.c k.c)",
        "@<(echo -- m.c k.c)",
    ] {
        let build = format!("rm -f heapsplit.profile && {CC} {arguments} && ./a.out");
        let shown = folder.run(&format!("{build} && heapsplit show heapsplit.profile"));
        assert_has(&shown.out, "k.c:1");
    }
}

#[test]
fn c_that_links_rusts_shims_is_still_split_as_c() {
    let folder = Folder::new();
    let example = repository("crates/heapsplit-decide/examples/toy_compiler");
    folder.run(&format!("cp '{}'/shop.* .", example.display()));
    folder.write(
        "shim.c",
        "#include <stdlib.h>
         void *__rdl_alloc(size_t size) { return malloc(size); }
         __attribute__((used)) void *__rust_alloc(size_t size) { return __rdl_alloc(size); }",
    );
    folder.run("heapsplit cc --use shop.profile -O1 shop.c shim.c");
    let arrived = folder.run("HEAPSPLIT_STATS=1 ./a.out").err;
    assert_has(&arrived, &format!("mid-lived: {} ", 180_000 * 256));
}

#[test]
fn what_a_build_cannot_honour_is_named() {
    let folder = two_sources();
    for (flag, cause) in [
        ("-fsanitize=realtime", "needs its own malloc"),
        ("-fsanitize=scudo", "needs its own malloc"),
        ("-femulated-tls", "-femulated-tls is not supported"),
    ] {
        assert_has(&folder.refused(&format!("{CC} {flag} m.c k.c")), cause);
    }
    let built = folder.run(&format!("{CC} -g -gsplit-dwarf m.c k.c"));
    assert_has(&built.err, "-gsplit-dwarf has no effect");
}

#[test]
fn objects_suit_tools_that_cannot_read_their_bitcode() {
    let folder = two_sources();
    folder.run(&format!(
        "{CC} -c m.c k.c && readelf --symbols k.o | grep -w make"
    ));
    folder.run("llvm-ar-16 rcs libk.a k.o && llvm-nm-16 --print-armap libk.a | grep 'make in k.o'");
    let built = folder.run(&format!("{CC} m.o libk.a && ./a.out"));
    assert!(!built.err.contains("libk.a"), "{}", built.err);
    folder.run(&format!(
        "{CC} -r m.o k.o -o both.o; {CC} both.o && ./a.out"
    ));
}

#[test]
fn objects_whose_bitcode_is_out_of_date_are_linked_as_machine_code() {
    let folder = two_sources();
    folder.write(
        "g.c",
        "void *grab(void); int main(void) { return !grab(); }",
    );
    folder.write("e.c", "int extra;");
    folder.run(&format!("{CC} -c m.c k.c g.c e.c"));
    for (making, inputs) in [
        ("objcopy --redefine-sym make=grab k.o new.o", "g.o new.o"),
        (
            "llvm-objcopy-22 --redefine-sym make=grab k.o new.o",
            "g.o new.o",
        ),
        (
            "ld -r k.o e.o -o new.o && ar rcT libk.a m.o new.o",
            "-L. -lk",
        ),
    ] {
        let built = folder.run(&format!("{making} && {CC} {inputs} && ./a.out"));
        assert_has(&built.err, "new.o");
    }
    let assembled = folder.run(&format!("{CC} -fno-integrated-as -c k.c"));
    assert_eq!(assembled.err, "");
}

#[test]
fn a_shared_library_is_optimised_as_a_whole() {
    let folder = two_sources();
    folder.run(&format!(
        "{CC} -fPIC -fvisibility=hidden -c k.c && {CC} -shared k.o -o k.so && ! nm k.so | grep -w make"
    ));
}

#[test]
fn the_library_that_clang_loads_is_used_with_no_rust_in_reach() {
    let folder = two_sources();
    let path = "PATH=$(dirname \"$(command -v heapsplit)\"):/usr/bin";
    let doctor = folder.attempt(&format!("{path} HEAPSPLIT_CLANG=clang-19 heapsplit doctor"));
    assert_has(&doctor.out, "libLLVM: LLVM 19");
    folder.run(&format!("{path} HOME=$PWD {CC} m.c k.c && ./a.out"));
}

#[test]
fn a_function_whose_assembly_defines_a_label_is_not_copied() {
    let folder = with_sources("edited");
    folder.run(r#"sed -i 's|{ return store_new|{ __asm__("/* a probe */ here: nop"); return store_new|' main.c"#);
    folder.run(&format!("{CC} main.c && ./a.out"));
    let built =
        folder.run("heapsplit cc --use heapsplit.profile --heaps all -O1 main.c && ./a.out");
    assert_has(&built.err, "cannot be copied");
}
