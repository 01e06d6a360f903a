//! The command line: streams, files, messages and exit statuses.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::tools::case;

/// A directory holding `in é.spv`, and what that file should become.
fn scratch(name: &str) -> (TempDir, Vec<u8>) {
    let (directory, module) = (tempfile::tempdir().unwrap(), case(name, ""));
    fs::write(directory.path().join(INPUT), &module).unwrap();
    (
        directory,
        spirv_inline::inline(&module).unwrap().into_bytes(),
    )
}

const INPUT: &str = "in é.spv";

fn command(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirv-inline"));
    command.current_dir(directory).args(arguments);
    command
}

fn run(directory: &TempDir, arguments: &[&str], status: i32) -> Output {
    let output = command(directory.path(), arguments).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    output
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn rewrites_in_place_and_reports_the_calls_that_stay() {
    let (directory, expected) = scratch("kill_in_continue.frag");
    let report = stderr(&run(&directory, &[INPUT, "-o", INPUT], 0));
    assert!(
        report.contains("kept 1 call from main to %") && report.contains("holds only OpKill"),
        "{report}"
    );
    assert!(
        report.contains("inlined 2 calls and removed 1 function"),
        "{report}"
    );
    assert_eq!(fs::read(directory.path().join(INPUT)).unwrap(), expected);
    assert!(stderr(&run(&directory, &[INPUT, "-o", INPUT], 0)).contains("nothing to inline"));
}

#[test]
fn a_command_line_for_spirv_opt_leaves_the_same_functions() {
    let (directory, _) = scratch("opaque.frag");
    let module = case("opaque.frag", "");
    let shape = |module: &[u8]| {
        let text = crate::tools::disassemble(module);
        ["OpFunctionEnd", "OpFunctionCall"].map(|op| text.matches(op).count())
    };
    for flags in [
        "--target-env=vulkan1.1 --wrap-opkill --merge-return --inline-entry-points-exhaustive",
        "--merge-return --inline-entry-points-exhaustive --eliminate-dead-functions --merge-return",
        "--skip-validation --scalar-block-layout --preserve-bindings --max-id-bound=5000000 \
         --merge-return --inline-entry-points-exhaustive",
    ] {
        let arguments: Vec<&str> = flags.split(' ').chain([INPUT, "-o", "-"]).collect();
        let ours = run(&directory, &arguments, 0).stdout;
        assert_eq!(
            shape(&ours),
            shape(&crate::tools::optimise(flags, &module)),
            "{flags}"
        );
    }
    let opaque = run(
        &directory,
        &["--inline-entry-points-opaque", INPUT, "-o", "-"],
        0,
    );
    assert_eq!(shape(&opaque.stdout), [3, 1]);
    run(
        &directory,
        &["--keep-dead-functions", INPUT, "-o", "dead"],
        0,
    );
    let cleaned = run(
        &directory,
        &["--eliminate-dead-functions", "dead", "-o", "-"],
        0,
    );
    assert_eq!(shape(&cleaned.stdout), [1, 0]);
}

#[test]
fn a_module_too_new_for_the_environment_is_refused() {
    let (directory, _) = scratch("initialiser.spvasm");
    run(
        &directory,
        &["--target-env", "vulkan1.1", INPUT, "-o", "out"],
        0,
    );
    let refused = run(
        &directory,
        &["--target-env=vulkan1.0", INPUT, "-o", "new"],
        1,
    );
    assert!(stderr(&refused).contains("SPIR-V 1.3, but vulkan1.0 takes at most 1.0"));
    assert!(!directory.path().join("new").exists());
    run(&directory, &["--target-env=metal", INPUT, "-o", "new"], 2);
}

#[test]
fn works_in_a_pipeline_even_a_closed_one() {
    let (directory, expected) = scratch("initialiser.spvasm");
    let stdin = fs::File::open(directory.path().join(INPUT)).unwrap();
    let output = command(directory.path(), &["-", "-o", "-", "-q"])
        .stdin(stdin)
        .output()
        .unwrap();
    assert_eq!((output.stdout, output.stderr), (expected, Vec::new()));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut closed = command(directory.path(), &[INPUT, "-o", "-"]);
    assert!(
        closed
            .stdout(writer)
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn a_failure_names_the_file_and_leaves_the_output_alone() {
    let (directory, expected) = scratch("initialiser.spvasm");
    fs::write(directory.path().join("cut.spv"), &expected[..50]).unwrap();
    fs::write(directory.path().join("old"), "old").unwrap();
    assert!(
        stderr(&run(&directory, &["cut.spv", "-o", "old"], 1))
            .contains("cut.spv: the module is cut")
    );
    assert!(
        stderr(&run(&directory, &[INPUT, "-o", "new", "--max-size=9"], 1)).contains("--max-size")
    );
    assert!(stderr(&run(&directory, &["absent", "-o", "new"], 1)).contains("cannot read absent"));
    assert_eq!(fs::read(directory.path().join("old")).unwrap(), b"old");
    assert!(!directory.path().join("new").exists());
}

#[cfg(unix)]
#[test]
fn writes_through_a_symlink_and_to_a_stream() {
    let (directory, expected) = scratch("initialiser.spvasm");
    std::os::unix::fs::symlink("target", directory.path().join("link")).unwrap();
    run(&directory, &[INPUT, "-o", "link"], 0);
    assert!(directory.path().join("link").is_symlink());
    assert_eq!(fs::read(directory.path().join("target")).unwrap(), expected);
    assert_eq!(
        run(&directory, &[INPUT, "-o", "/dev/stdout"], 0).stdout,
        expected
    );
}

#[test]
fn help_completions_and_usage_errors() {
    let directory = tempfile::tempdir().unwrap();
    let stdout = |arguments| String::from_utf8(run(&directory, arguments, 0).stdout).unwrap();
    assert!(stdout(&["--help"]).contains("Examples:"));
    assert!(stdout(&["--version"]).contains(env!("CARGO_PKG_VERSION")));
    assert!(stdout(&["--completions", "bash"]).contains("--opaque-only"));
    run(&directory, &["in.spv"], 2);
    run(
        &directory,
        &["in.spv", "-o", "out.spv", "--max-size", "lots"],
        2,
    );
}

/// Runs a shell script in which `$0` is the command. Returns its status and standard error.
#[cfg(target_os = "linux")]
fn shell(folder: &Path, script: &str) -> (Option<i32>, String) {
    let output = Command::new("sh")
        .args(["-c", script, env!("CARGO_BIN_EXE_spirv-inline")])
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
    let (folder, _) = scratch("initialiser.spvasm");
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
            "\"$0\" in* -o - >/dev/full",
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
            .starts_with(b"old\x03\x02")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn endless_and_huge_inputs_are_refused_in_little_memory() {
    let (folder, _) = scratch("initialiser.spvasm");
    let huge = fs::File::create(folder.path().join("huge")).unwrap();
    huge.set_len((1 << 30) + 1).unwrap();
    for (input, cause) in [
        ("/dev/zero", "not a SPIR-V"),
        ("- </dev/zero", "not a SPIR-V"),
        ("huge", "1 GiB"),
    ] {
        let (status, messages) = shell(
            folder.path(),
            &format!("ulimit -v 100000; \"$0\" {input} -o out"),
        );
        assert!(status == Some(1) && messages.contains(cause), "{messages}");
    }
}
