//! Bitcode in and out.

use crate::tools::{Folder, assert_has, repository};

fn folder() -> Folder {
    let folder = Folder::new();
    let example = std::fs::read(repository("examples/annotated/service.ll"));
    folder.write("in.ll", example.unwrap());
    folder.run("llvm-as in.ll -o in.data");
    folder
}

#[test]
fn bitcode_is_known_by_content_and_gives_the_same_result_as_text() {
    let folder = folder();
    let from_text = folder.run("heapsplit clone in.ll -o text.bc").err;
    assert_eq!(folder.run("heapsplit clone in.data -o same").err, from_text);
    folder.run("heapsplit clone - -o out.ll < in.data");
    assert_has(&folder.read("out.ll"), r#""memprof"="cold""#);
    for bitcode in ["text.bc", "same"] {
        assert_has(
            &folder.run(&format!("llvm-dis < {bitcode}")).out,
            ".memprof.1",
        );
        let verdict = folder.run(&format!("heapsplit verify in.data {bitcode}"));
        assert_has(&verdict.out, "0 wrong and 0 missed");
    }
    assert_has(&folder.run("heapsplit graph in.data").out, "main");
    assert_has(&folder.run("heapsplit explain in.data main").out, "cold");
}

#[test]
fn damaged_bitcode_and_a_missing_library_are_named() {
    let folder = folder();
    folder.run("head -c 400 in.data > cut.bc");
    assert_has(
        &folder.refused("heapsplit graph cut.bc"),
        "cut.bc: LLVM cannot read",
    );
    let message = folder.refused("HEAPSPLIT_LIBLLVM=./none.so heapsplit graph in.data");
    assert_has(&message, "cannot use ./none.so as libLLVM");
}
