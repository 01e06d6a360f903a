//! MLIR's own programs, as the judge of what is valid and of what a program prints.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

const LOWERING: [&str; 6] = [
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-vector-to-llvm",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

pub fn path(tool: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".into())).join(tool)
}

/// The tool's output, or its complaints.
fn pipe(tool: &str, arguments: &[&str], input: &str) -> Result<String, String> {
    let mut command = Command::new(path(tool));
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .unwrap_or_else(|error| panic!("{tool}: {error}; install mlir-22-tools or set LLVM_BIN"));
    // Both tools read all their input before they write anything.
    child
        .stdin
        .take()
        .unwrap()
        .write_all(input.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(String::from_utf8(output.stdout).unwrap())
    } else {
        Err(format!(
            "{tool}: {}\n{:.3000}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        ))
    }
}

pub fn opt(text: &str, passes: &[&str]) -> Result<String, String> {
    pipe("mlir-opt", passes, text)
}

/// What the program's `@main` prints. `flags` are for `mlir-runner`, such as `-O3`.
pub fn run_at(text: &str, flags: &[&str]) -> Result<String, String> {
    let library = |name: &str| {
        path(&format!("../lib/lib{name}.so.22.1"))
            .display()
            .to_string()
    };
    let libraries = format!(
        "--shared-libs={},{}",
        library("mlir_c_runner_utils"),
        library("mlir_runner_utils")
    );
    pipe(
        "mlir-runner",
        &[
            &["-e", "main", "--entry-point-result=void", &libraries],
            flags,
        ]
        .concat(),
        &opt(text, &LOWERING)?,
    )
}
