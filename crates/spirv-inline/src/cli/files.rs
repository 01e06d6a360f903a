//! Reading the input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use spirv_inline::Error;

const MAX_INPUT_SIZE: u64 = 1 << 30;
const TOO_LARGE: &str = "it is larger than the limit of 1 GiB; split the module";

/// What to call an input in a message.
pub(crate) fn name(path: &Path) -> String {
    if path == "-" {
        "stdin".to_owned()
    } else {
        path.display().to_string()
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    let attempt = || {
        if path == "-" {
            return read_module(io::stdin());
        }
        let file = File::open(path)?;
        ensure!(file.metadata()?.len() <= MAX_INPUT_SIZE, TOO_LARGE);
        read_module(file)
    };
    attempt().with_context(|| format!("cannot read {}", name(path)))
}

fn read_module(source: impl Read) -> Result<Vec<u8>> {
    let mut source = source.take(MAX_INPUT_SIZE + 1);
    let mut bytes = Vec::new();
    // The first word is enough to refuse other input, even if it never ends.
    source.by_ref().take(4).read_to_end(&mut bytes)?;
    if let Err(error @ Error::NotSpirv) = spirv_inline::inline(&bytes) {
        return Err(error.into());
    }
    source.read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_INPUT_SIZE, TOO_LARGE);
    Ok(bytes)
}
