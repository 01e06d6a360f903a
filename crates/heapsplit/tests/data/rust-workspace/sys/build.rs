//! Bundles a C library, which has two of jemalloc's functions too. They must never run.

use std::process::Command;

const SOURCE: &str = "\
int seven(void) { return 7; }
void *_rjem_mallocx(unsigned long size, int flags) { __builtin_trap(); }
void _rjem_sdallocx(void *block, unsigned long size, int flags) { __builtin_trap(); }
";

fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    std::fs::write(format!("{out}/native.c"), SOURCE).unwrap();
    let script = "cc -c -fPIC native.c && ar rcs libnative.a native.o";
    let mut shell = Command::new("sh");
    let status = shell.args(["-c", script]).current_dir(&out).status();
    assert!(status.unwrap().success());
    println!("cargo::rustc-link-search=native={out}");
    println!("cargo::rustc-link-lib=static=native");
    println!("cargo::rustc-env=FLAGGED={}", cfg!(flagged));
}
