//! What a hinted allocation costs beside a plain one, on the same heaps.
//!
//!     cargo bench -p heapsplit-runtime

use std::fs;
use std::process::Command;

use heapsplit_runtime::{LINK_ARGUMENTS, Language, Runtime};

fn main() {
    let folder = tempfile::TempDir::new().unwrap();
    let runtime = Runtime::Heaps.object(Language::C).unwrap();
    fs::write(folder.path().join("runtime.o"), runtime).unwrap();
    fs::write(folder.path().join("main.c"), include_str!("hint_cost.c")).unwrap();
    let mut build = Command::new("cc");
    build
        .args(["-O2", "main.c", "runtime.o"])
        .args(LINK_ARGUMENTS);
    for mut command in [build, Command::new(folder.path().join("a.out"))] {
        assert!(command.current_dir(&folder).status().unwrap().success());
    }
}
