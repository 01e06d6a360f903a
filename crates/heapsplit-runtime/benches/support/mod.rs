//! Building a benchmark's C program, and reading its result.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use heapsplit_runtime::{LINK_ARGUMENTS, Language, Runtime};

/// Compiles `source` in `folder`, on a runtime or else on glibc's `malloc`.
pub fn build(folder: &Path, source: &str, runtime: Option<Runtime>) -> PathBuf {
    let Some(runtime) = runtime else {
        return build_with(folder, source, "glibc", &[]);
    };
    let object = runtime.object(Language::C).unwrap();
    fs::write(folder.join("runtime.o"), object).unwrap();
    build_with(folder, source, "ours", &["runtime.o"])
}

pub fn build_with(folder: &Path, source: &str, name: &str, arguments: &[&str]) -> PathBuf {
    fs::write(folder.join("main.c"), source).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-O2", "main.c", "-o", name])
        .args(arguments)
        .args(LINK_ARGUMENTS);
    assert!(cc.current_dir(folder).status().unwrap().success());
    folder.join(name)
}

/// The one number that a program prints.
pub fn figure_from(command: &mut Command) -> f64 {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout)
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}
