//! The rustflags that the ordinary build gives to build scripts and macros.
//!
//! Cargo drops them as soon as `--target` is given, as we must give it. They come from several
//! files and variables, so cargo is asked: before any work it runs rustc with them, to learn its
//! file names, and a stand-in notes that command.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::tools::TARGET;
use crate::Error;
use crate::error::at;

/// Each flag ends in a NUL.
const SAVED: &str = "host-flags";
const ASKED: &str = "host-flags.new";

/// Saves them in our build folder. Cargo does not know of them, so what it built with others goes.
/// `cargo` is a command that builds nothing, and has our stand-in as its rustc.
pub(super) fn refresh(mut cargo: Command, folder: &Path) -> Result<(), Error> {
    let (asked, saved) = (folder.join(ASKED), folder.join(SAVED));
    fs::write(&asked, "").map_err(at(&asked))?;
    cargo.env("CARGO_CACHE_RUSTC_INFO", "0");
    // If this fails, the build that follows does too, and says why.
    cargo.output().map_err(at(Path::new(cargo.get_program())))?;
    if fs::read(&asked).ok() != Some(fs::read(&saved).unwrap_or_default()) {
        for entry in fs::read_dir(folder).map_err(at(folder))?.flatten() {
            if entry.file_name() != TARGET && entry.file_type().is_ok_and(|it| it.is_dir()) {
                fs::remove_dir_all(entry.path()).map_err(at(&entry.path()))?;
            }
        }
    }
    fs::rename(&asked, &saved).map_err(at(&saved))
}

pub(super) fn saved(folder: &Path) -> Vec<OsString> {
    let flags = fs::read(folder.join(SAVED)).unwrap_or_default();
    let flags = flags.split_inclusive(|&byte| byte == 0);
    (flags.map(|it| OsStr::from_bytes(&it[..it.len() - 1]).into())).collect()
}

/// `line` starts with rustc's path. Returns only if that cannot be run.
pub(super) fn become_rustc(own_path: &Path, line: Vec<OsString>) -> Error {
    if let Some(flags) = flags_in(&line) {
        let text: Vec<_> = flags.iter().flat_map(|it| [it.as_bytes(), b"\0"]).collect();
        let path = own_path.with_file_name(ASKED);
        if let Err(error) = fs::write(&path, text.concat()) {
            return at(&path)(error);
        }
    }
    let program = line.first().cloned().unwrap_or_default();
    at(program.as_ref())(Command::new(&program).args(line.iter().skip(1)).exec())
}

/// Cargo asks with `--print=file-names FLAGS... [--target TRIPLE] --crate-type ...`.
fn flags_in(line: &[OsString]) -> Option<&[OsString]> {
    let start = line.iter().position(|it| it == "--print=file-names")? + 1;
    let end = line.iter().position(|it| it == "--crate-type")?;
    (line.get(start..end)).filter(|flags| flags.iter().all(|it| it != "--target"))
}
