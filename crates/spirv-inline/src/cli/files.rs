//! Reading the input, and writing the output so that a failure loses nothing.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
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

/// Replaces the file, or leaves it as it was. A reader that has seen enough is no error.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let (name, result) = if path == "-" || path == "/dev/stdout" {
        let written = io::stdout().write_all(bytes);
        let flushed = written.and_then(|()| io::stdout().flush());
        (Path::new("to stdout"), flushed)
    } else {
        (path, replace(path, bytes))
    };
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        _ => result.with_context(|| format!("cannot write {}", name.display())),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    match fs::metadata(path) {
        // Renaming over a device or a pipe would replace it with a file.
        Ok(metadata) if !metadata.is_file() => return fs::write(path, bytes),
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    // A link stays one, even if it dangles. A cycle of links has failed above.
    let mut target = path.to_path_buf();
    while let Ok(link) = fs::read_link(&target) {
        target.set_file_name(link);
    }
    let mut file = AtomicWriteFile::open(target)?;
    file.write_all(bytes)?;
    file.commit()
}
