//! Hashes, pinned to values from LLVM 22, and names.

use heapsplit_profile::{base_name, demangle, guid, stack_id};

#[test]
fn hashes_are_llvms() {
    assert_eq!(guid(b"main"), 0xdb95_6436_e78d_d5fa);
    assert_eq!(stack_id(guid(b"main"), 2, 13), 15_025_054_523_792_398_438);
}

#[test]
fn only_clone_suffixes_are_stripped() {
    for name in [
        "f",
        "f.llvm.123",
        "f.part.0.llvm.9A",
        "f.cold",
        "f.cold.1",
        "f.isra.0.memprof.2",
    ] {
        assert_eq!(base_name(name), "f");
    }
    for name in [
        "f.__uniq.123",
        "f.1",
        ".cold",
        "cold",
        "f.omp_outlined",
        "_ZN1a4b..c3addE",
        "",
    ] {
        assert_eq!(base_name(name), name);
    }
    assert_eq!(base_name("f.__uniq.123.llvm.4"), "f.__uniq.123");
}

#[test]
fn names_are_demangled() {
    for (mangled, readable) in [
        ("f", "f"),
        ("_Z4makem", "make(unsigned long)"),
        ("_ZN4Tree4growEv.memprof.2", "Tree::grow().memprof.2"),
        ("_ZL5churnv.__uniq.1234", "churn()"),
        ("_ZN3app4load17h0123456789abcdefE", "app::load"),
        ("_RNvCs1234_3app4load", "app::load"),
    ] {
        assert_eq!(demangle(mangled), readable);
    }
}

#[test]
fn a_name_of_exponential_length_stays_mangled() {
    // Each parameter is a pair of the one before.
    let doubling = |levels: u32| -> String {
        let pair = |level| {
            let before = char::from_digit(level, 36).unwrap().to_ascii_uppercase();
            format!("S_IS{before}_S{before}_E")
        };
        format!("_Z1f1PIiiE{}", (0..levels).map(pair).collect::<String>())
    };
    assert_eq!(
        demangle(&doubling(1)),
        "f(P<int, int>, P<P<int, int>, P<int, int> >)"
    );
    assert_eq!(demangle(&doubling(35)), doubling(35));
}
