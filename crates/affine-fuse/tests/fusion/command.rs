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
}

#[test]
fn help_version_and_completions() {
    let folder = folder();
    for (arguments, expected) in [
        (&["--help"][..], "Examples:"),
        (&["--version"], env!("CARGO_PKG_VERSION")),
        (&["--completions", "bash"], "--may-alias"),
    ] {
        let (status, printed, _) = affine_fuse(folder.path(), arguments);
        assert!(status == 0 && printed.contains(expected), "{printed}");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = folder();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = Command::new(env!("CARGO_BIN_EXE_affine-fuse"))
        .arg(folder.path().join("in é.mlir"))
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .status();
    assert!(status.unwrap().success());
}

/// Runs a shell script in which `$0` is the command. Returns its status and standard error.
#[cfg(target_os = "linux")]
fn shell(folder: &Path, script: &str) -> (Option<i32>, String) {
    let output = Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_affine-fuse")])
        .current_dir(folder)
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[cfg(target_os = "linux")]
#[test]
fn a_write_that_fails_or_is_killed_loses_nothing() {
    let folder = folder();
    fs::write(folder.path().join("out"), "old").unwrap();
    // Passing the limit on file size kills a process in mid-write, unless it ignores the signal.
    for (script, status, message) in [
        (
            "trap '' XFSZ; ulimit -f 0; exec \"$0\" in* -o out",
            Some(1),
            "cannot write out",
        ),
        ("ulimit -c 0; ulimit -f 0; exec \"$0\" in* -o out", None, ""),
        ("\"$0\" in* -o /dev/full", Some(1), "No space"),
        (
            "\"$0\" in* >/dev/full",
            Some(1),
            "cannot write to standard output",
        ),
        (
            "\"$0\" in* -o absent/out",
            Some(1),
            "cannot write absent/out",
        ),
    ] {
        let (found, messages) = shell(folder.path(), script);
        assert!(
            found == status && messages.contains(message),
            "{script}: {messages}"
        );
        assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"old");
    }
    shell(folder.path(), "\"$0\" in* -o /dev/stdout >>out");
    assert!(
        fs::read(folder.path().join("out"))
            .unwrap()
            .starts_with(b"old!v")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn endless_and_huge_inputs_are_refused_in_little_memory() {
    let folder = folder();
    let huge = fs::File::create(folder.path().join("huge")).unwrap();
    huge.set_len(affine_fuse::MAX_TEXT_SIZE as u64 + 1).unwrap();
    for (input, cause) in [
        ("/dev/zero", "NUL"),
        ("- </dev/zero", "NUL"),
        ("huge", "1 GiB"),
    ] {
        let (status, messages) = shell(folder.path(), &format!("ulimit -v 100000; \"$0\" {input}"));
        assert!(status == Some(1) && messages.contains(cause), "{messages}");
    }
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
