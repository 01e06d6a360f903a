//! Builds a C library, as a `-sys` crate would.

use std::process::Command;

const SOURCE: &str = "int triple(int number) { return 3 * number; }\n";

fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    std::fs::write(format!("{out}/triple.c"), SOURCE).unwrap();
    let script = "cc -c -fPIC triple.c && ar rcs libtriple.a triple.o";
    let mut shell = Command::new("sh");
    let status = shell.args(["-c", script]).current_dir(&out).status();
    assert!(status.unwrap().success());
    println!("cargo::rustc-link-search=native={out}");
    println!("cargo::rustc-link-lib=static=triple");
}
