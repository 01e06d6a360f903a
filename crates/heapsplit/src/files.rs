//! Reading inputs, and writing outputs so that a failure loses nothing. `-` is stdin or stdout.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::ops::Deref;
use std::path::Path;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;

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
    let read_all = |from: &mut dyn Read| {
        let mut bytes = Vec::new();
        from.read_to_end(&mut bytes).map(|_| Contents::Owned(bytes))
    };
    let contents = if is_standard(path) {
        read_all(&mut io::stdin())
    } else {
        File::open(path).and_then(|mut file| map(&file).map_or_else(|| read_all(&mut file), Ok))
    };
    contents.with_context(|| format!("cannot read {}", name(path)))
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
    if is_standard(path) {
        return print(fill);
    }
    let attempt = || {
        // A device or pipe cannot be replaced, and a link must go on being one.
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            return buffered(&mut File::options().write(true).open(path)?, fill);
        }
        let mut file = AtomicWriteFile::open(fs::canonicalize(path).as_deref().unwrap_or(path))?;
        buffered(&mut file, fill)?;
        file.commit()
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Writes to stdout. A reader that has seen enough, such as `head`, is no error.
pub(crate) fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match buffered(&mut io::stdout().lock(), fill) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

fn buffered(
    to: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(to);
    fill(&mut out)?;
    out.flush()
}
