//! Writes a command's output so that a failure loses nothing.
//!
//! A file is replaced whole or left as it was, and a symbolic link goes on being one. A device
//! or a pipe is written in place. `-` is standard output.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

/// As many symbolic links as Linux follows.
const MAX_LINKS: usize = 40;

/// An output that could not be written. Its source says why.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {destination}")]
pub struct Error {
    destination: String,
    source: io::Error,
}

/// Replaces the file with what `fill` writes, or leaves it as it was.
///
/// # Errors
///
/// If `fill` fails, or the destination cannot be written.
pub fn write(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    // Standard output may be a file that is open for appending.
    if path == "-" || path == "/dev/stdout" {
        return print(fill);
    }
    replace(path, fill).map_err(|source| Error {
        destination: path.display().to_string(),
        source,
    })
}

/// Like [`write()`], for a filter: the reader of any pipe may leave once it has seen enough.
///
/// # Errors
///
/// If the destination cannot be written.
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    unless_closed(write(path, |out| out.write_all(bytes)))
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no error.
///
/// # Errors
///
/// If `fill` fails, or standard output cannot be written.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    unless_closed(
        buffered(&mut io::stdout().lock(), fill).map_err(|source| Error {
            destination: "to standard output".to_owned(),
            source,
        }),
    )
}

fn unless_closed(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(error) if error.source.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Renaming over a device or a pipe would replace it with a file.
    if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
        return buffered(&mut File::options().write(true).open(path)?, fill);
    }
    let mut file = AtomicWriteFile::open(link_target(path)?)?;
    buffered(&mut file, fill)?;
    file.commit()
}

/// Where the path leads, even if nothing is there yet.
fn link_target(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

fn buffered(
    to: &mut dyn Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::new(to);
    fill(&mut out)?;
    out.flush()
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_stays_one_and_a_failure_keeps_the_old_contents() {
        let folder = tempfile::tempdir().unwrap();
        let (link, target) = (folder.path().join("link"), folder.path().join("target"));
        symlink("target", &link).unwrap();
        write_bytes(&link, b"old").unwrap();
        let failed = write(&link, |out| {
            out.write_all(&[0; 1 << 16])?;
            Err(io::Error::other("stop"))
        });
        assert!(failed.is_err() && link.is_symlink());
        assert_eq!(fs::read(target).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 2);
    }

    #[test]
    fn a_loop_of_links_is_an_error_that_names_the_path() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("link", &link).unwrap();
        let error = write_bytes(&link, b"").unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("cannot write {}", link.display())
        );
    }
}
