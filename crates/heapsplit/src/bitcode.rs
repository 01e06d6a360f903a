//! Bitcode at the edges: everything in between works on text.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use heapsplit_build::Llvm;

use crate::files;

/// The text of a module given as bitcode.
pub(crate) fn to_text(bitcode: &[u8]) -> Result<Vec<u8>> {
    let llvm = Llvm::find().context("reading bitcode needs libLLVM")?;
    Ok(llvm.parse(bitcode)?.text())
}

/// Writes the module that `fill` prints. The path's extension chooses between bitcode and text;
/// with neither, the module takes the form of the input.
pub(crate) fn write_module(
    path: &Path,
    input_was_bitcode: bool,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let ends_in = |extension| path.extension().is_some_and(|it| it == extension);
    if ends_in("ll") || !(input_was_bitcode || ends_in("bc")) {
        return files::write(path, fill);
    }
    let llvm = Llvm::find().context("writing bitcode needs libLLVM")?;
    let mut text = Vec::new();
    fill(&mut text)?;
    let unit = llvm.parse(&text).and_then(|it| it.verify().map(|()| it));
    let unit = unit.with_context(|| format!("cannot write {} as bitcode", path.display()))?;
    files::write(path, |out| out.write_all(&unit.bitcode()))
}
