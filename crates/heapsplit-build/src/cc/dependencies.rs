//! Mending the linker's `--dependency-file`, which names our temporary objects and not the bitcode.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The file that the linker's arguments ask for.
pub(super) fn requested(arguments: &[OsString]) -> Option<&Path> {
    arguments.iter().enumerate().rev().find_map(|(at, word)| {
        match word.as_bytes().strip_prefix(b"--dependency-file")? {
            [] => arguments.get(at + 1).map(Path::new),
            rest => Some(Path::new(OsStr::from_bytes(rest.strip_prefix(b"=")?))),
        }
    })
}

/// Drops what is under `scratch`, and adds `inputs`. lld writes a path to a line.
pub(super) fn mend<'a>(
    file: &Path,
    scratch: &[&Path],
    inputs: impl Iterator<Item = &'a PathBuf>,
) -> io::Result<()> {
    let old = fs::read(file)?;
    let scratch: Vec<_> = scratch.iter().map(|it| escaped(it)).collect();
    let mut lines = old.split_inclusive(|&byte| byte == b'\n');
    let mut new = lines.next().unwrap_or_default().to_vec();
    for input in inputs {
        new.extend([b" ", &escaped(input)[..], b" \\\n"].concat());
    }
    let lasting = lines.filter(|line| {
        !scratch
            .iter()
            .any(|it| line.trim_ascii_start().starts_with(it))
    });
    new.extend(lasting.flatten());
    fs::write(file, new)
}

/// As make reads it.
fn escaped(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_bytes().iter();
    (bytes.flat_map(|&byte| match byte {
        b' ' | b'#' => vec![b'\\', byte],
        b'$' => vec![byte, byte],
        _ => vec![byte],
    }))
    .collect()
}
