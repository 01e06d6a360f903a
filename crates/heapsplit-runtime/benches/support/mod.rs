//! Building a benchmark's C program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use heapsplit_runtime::{LINK_ARGUMENTS, Language, Runtime};

/// Compiles `source` in `folder`, on a runtime or else on glibc's `malloc`.
pub fn build(folder: &Path, source: &str, runtime: Option<Runtime>) -> PathBuf {
    let name = if runtime.is_some() { "ours" } else { "glibc" };
    fs::write(folder.join("main.c"), source).unwrap();
    let mut cc = Command::new("cc");
    cc.args(["-O2", "main.c", "-o", name]);
    if let Some(runtime) = runtime {
        fs::write(
            folder.join("runtime.o"),
            runtime.object(Language::C).unwrap(),
        )
        .unwrap();
        cc.arg("runtime.o").args(LINK_ARGUMENTS);
    }
    assert!(cc.current_dir(folder).status().unwrap().success());
    folder.join(name)
}
