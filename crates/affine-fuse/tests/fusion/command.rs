//! The command line.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::behaviour::{copy, function};

/// The exit status, standard output and standard error. Standard input is `in é.mlir`.
fn affine_fuse(folder: &Path, arguments: &[&str]) -> (i32, String, String) {
    let input = Stdio::from(fs::File::open(folder.join("in é.mlir")).unwrap());
    let output = Command::new(env!("CARGO_BIN_EXE_affine-fuse"))
        .current_dir(folder)
        .args(arguments)
        .stdin(input)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let text = function(&(copy("%a[%i]", "%b[%i]") + &copy("%b[%i]", "%c[%i]")));
    fs::write(folder.path().join("in é.mlir"), text).unwrap();
    folder
}

#[test]
fn files_and_pipes_agree() {
    let folder = folder();
    let (status, printed, messages) =
        affine_fuse(folder.path(), &["in é.mlir", "-o", "out.mlir", "--explain"]);
    assert_eq!((status, printed.as_str()), (0, ""));
    assert!(
        messages.starts_with("lines 3 and 4, producer and consumer of %b: fused at depth 1")
            && messages.contains("nests 2 -> 1")
    );
    let written = fs::read_to_string(folder.path().join("out.mlir")).unwrap();
    assert_eq!(
        affine_fuse(folder.path(), &["-", "-q"]),
        (0, written, String::new())
    );
    assert!(
        affine_fuse(folder.path(), &["-", "--graph", "dot"])
            .1
            .starts_with("digraph \"f\"")
    );
    assert!(
        affine_fuse(folder.path(), &["--completions", "bash"])
            .1
            .contains("--may-alias")
    );
}

#[test]
fn failures_have_their_status_and_leave_the_output_alone() {
    let folder = folder();
    fs::write(folder.path().join("bad.mlir"), "func.func @f() {\n  ]\n}").unwrap();
    fs::write(folder.path().join("out.mlir"), "old").unwrap();
    let (status, _, messages) = affine_fuse(folder.path(), &["bad.mlir", "-o", "out.mlir"]);
    assert!(
        status == 1 && messages.starts_with("affine-fuse: bad.mlir:2:3: "),
        "{messages}"
    );
    assert_eq!(
        fs::read_to_string(folder.path().join("out.mlir")).unwrap(),
        "old"
    );
    assert_eq!(affine_fuse(folder.path(), &["missing.mlir"]).0, 1);
    for usage in [
        &[][..],
        &["-", "--mode", "all"],
        &["-", "--max-recompute", "0.3"],
    ] {
        assert_eq!(affine_fuse(folder.path(), usage).0, 2);
    }
}

#[cfg(unix)]
#[test]
fn a_symlink_is_written_through() {
    let folder = folder();
    std::os::unix::fs::symlink("real.mlir", folder.path().join("link.mlir")).unwrap();
    // The link dangles the first time.
    for _ in 0..2 {
        assert_eq!(affine_fuse(folder.path(), &["-", "-o", "link.mlir"]).0, 0);
        assert!(folder.path().join("link.mlir").is_symlink());
        assert!(
            fs::read_to_string(folder.path().join("real.mlir"))
                .unwrap()
                .contains("affine.for")
        );
    }
}
