//! Fusing the loops of an MLIR text.

#![no_main]

use std::io::Write;
use std::process::{Command, Stdio};

use affine_fuse::Options;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options::new()
        .maximal(text.len() & 1 != 0)
        .arguments_may_alias(text.len() & 6 == 6);
    match affine_fuse::fuse(text, &options) {
        Ok(fused) => {
            if let Err(error) = affine_fuse::graphs(&fused.text, &options) {
                assert!(
                    !is_valid(text),
                    "valid input gave unreadable output: {error}"
                );
            }
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});

/// Fusion does not check types or unknown operations, so MLIR has to judge.
fn is_valid(text: &str) -> bool {
    let mut child = Command::new("mlir-opt-22")
        .arg("--allow-unregistered-dialect")
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("mlir-22-tools is installed");
    let sent = child
        .stdin
        .take()
        .map(|mut to| to.write_all(text.as_bytes()));
    assert!(matches!(sent, Some(Ok(()))), "mlir-opt reads all its input");
    child.wait().expect("mlir-opt was started").success()
}
