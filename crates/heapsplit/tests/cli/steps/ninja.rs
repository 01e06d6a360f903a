//! The Ninja example builds, and an edit runs only the steps that it must.

use super::edit;
use crate::tools::{Folder, repository};

/// Builds, and returns the steps that ran, sorted.
fn build(folder: &Folder) -> Vec<String> {
    let printed = folder.run("NINJA_STATUS='> ' ninja -j2").out;
    let steps = printed.lines().filter_map(|it| it.strip_prefix("> "));
    let mut steps: Vec<_> = steps.map(str::to_owned).collect();
    steps.sort();
    steps
}

#[test]
fn an_edit_recompiles_only_what_it_must() {
    let folder = Folder::new();
    let example = repository("examples/ninja");
    folder.run(&format!(
        "tar -C '{}' --exclude=build -c . | tar -x",
        example.display()
    ));
    let run = || folder.run("build/app").out;
    build(&folder);
    assert_eq!(run(), "served 100 requests\n4096 cold bytes, 6400 others\n");
    assert_eq!(build(&folder), [""; 0]);

    // `main` calls a copy in this module, and is not compiled again.
    edit(&folder, "buffer.cpp", "'.'", "'-'");
    let steps = [
        "apply build/buffer.bc",
        "compile build/buffer.split.bc",
        "link build/app",
        "optimise buffer.cpp",
        "plan",
        "summarise build/buffer.bc",
    ];
    assert_eq!(build(&folder), steps);
    assert_eq!(build(&folder), [""; 0]);

    edit(
        &folder,
        "profile.yaml",
        "TotalSize: 4096",
        "TotalSize: 8192",
    );
    assert_eq!(build(&folder), ["plan"]);
    assert_eq!(build(&folder), [""; 0]);
    assert_eq!(run(), "served 100 requests\n4096 cold bytes, 6400 others\n");
}
