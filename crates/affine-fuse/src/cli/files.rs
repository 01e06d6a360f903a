//! Reading the input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use affine_fuse::MAX_TEXT_SIZE;
use anyhow::{Context, Result, anyhow, bail, ensure};

/// Enough of an input to tell that it is not text, even if it never ends.
const START_SIZE: u64 = 4096;
const TOO_LARGE: &str = "it is larger than the limit of 1 GiB; split the module";

/// What to call an input in a message.
pub(crate) fn name(path: &Path) -> String {
    if path == "-" {
        "<stdin>".to_owned()
    } else {
        path.display().to_string()
    }
}

pub(crate) fn read(path: &Path) -> Result<String> {
    let attempt = || {
        if path == "-" {
            return read_text(io::stdin());
        }
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= MAX_TEXT_SIZE as u64, TOO_LARGE);
        read_text(file)
    };
    attempt().with_context(|| format!("cannot read {}", name(path)))
}

fn read_text(source: impl Read) -> Result<String> {
    let mut source = source.take(MAX_TEXT_SIZE as u64 + 1);
    let mut bytes = Vec::new();
    source.by_ref().take(START_SIZE).read_to_end(&mut bytes)?;
    match bytes[..] {
        [b'M', b'L', 0xef, b'R', ..] => {
            bail!("it is MLIR bytecode; turn it into text with `mlir-opt` first")
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => bail!("it is UTF-16; save it as UTF-8"),
        _ => ensure!(
            !bytes.contains(&0),
            "it holds NUL bytes; pass MLIR text, in UTF-8"
        ),
    }
    source.read_to_end(&mut bytes)?;
    ensure!(bytes.len() <= MAX_TEXT_SIZE, TOO_LARGE);
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        anyhow!("line {line} is not UTF-8; save the file as UTF-8")
    })
}
