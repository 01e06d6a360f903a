//! Reading inputs, and writing outputs so that a failure loses nothing. `-` is stdin or stdout.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, Result};

/// An input must be smaller than this.
const MAX_INPUT: u64 = 1 << 32;
/// No format starts with this many zero bytes, so such a stream need not be read to the limit.
const ZERO_PREFIX: usize = 4096;

/// The bytes of an input.
pub(crate) enum Contents {
    Mapped(memmap2::Mmap),
    Owned(Vec<u8>),
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

/// What to call an input in a message.
pub(crate) fn name(path: &Path) -> String {
    if is_standard(path) {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    }
}

fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn read(path: &Path) -> Result<Contents> {
    let contents = if is_standard(path) {
        read_stream(io::stdin())
    } else {
        File::open(path).and_then(read_file)
    };
    contents.with_context(|| format!("cannot read {}", name(path)))
}

fn read_file(file: File) -> io::Result<Contents> {
    check_size(file.metadata()?.len())?;
    map(&file).map_or_else(|| read_stream(file), Ok)
}

fn read_stream(from: impl Read) -> io::Result<Contents> {
    let (mut from, mut bytes) = (from.take(MAX_INPUT), Vec::new());
    from.by_ref()
        .take(ZERO_PREFIX as u64)
        .read_to_end(&mut bytes)?;
    if bytes == [0; ZERO_PREFIX] {
        return Err(io::Error::other("it starts with nothing but zero bytes"));
    }
    from.read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64)?;
    Ok(Contents::Owned(bytes))
}

fn check_size(bytes: u64) -> io::Result<()> {
    if bytes >= MAX_INPUT {
        let problem =
            "it is 4 GiB or more; if it is a module, use line tables in place of full debug info";
        return Err(io::Error::other(problem));
    }
    Ok(())
}

#[expect(
    unsafe_code,
    reason = "mapping saves copying modules of hundreds of megabytes"
)]
fn map(file: &File) -> Option<Contents> {
    file.metadata()
        .ok()
        .filter(|it| it.is_file() && it.len() > 0)?;
    // SAFETY: the map is only read. As with any compiler, the input must not change during the
    // run; our own outputs replace files by renaming, which leaves the mapped one intact.
    unsafe { memmap2::Mmap::map(file) }
        .ok()
        .map(Contents::Mapped)
}

/// Replaces the file with what `fill` writes, or leaves it as it was.
pub(crate) fn write(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    Ok(heapsplit_output::write(path, fill)?)
}

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    Ok(heapsplit_output::print(fill)?)
}
