//! Standing in for rustc and the linker. The name we are called by says which.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::capture;
use crate::Error;
use crate::error::at;

const RUSTC: &str = "heapsplit-rustc";
const LINKER: &str = "heapsplit-linker";
/// Cargo passes this to the program's own crate only. It also puts our version in cargo's
/// fingerprint, so that no other version's capture is reused.
const PROGRAM_MARK: &str = concat!("--heapsplit-program=", env!("CARGO_PKG_VERSION"));
const USERS_WRAPPER: &str = "HEAPSPLIT_RUSTC_WRAPPER";
const USERS_LINKER: &str = "HEAPSPLIT_LINKER";
const OPT_LEVEL: &str = "HEAPSPLIT_OPT_LEVEL";

/// Makes a `cargo rustc` command call back into this executable.
pub(super) fn install(cargo: &mut Command, folder: &Path) -> Result<(), Error> {
    let executable = env::current_exe().map_err(at(Path::new("/proc/self/exe")))?;
    for link in [folder.join(RUSTC), folder.join(LINKER)] {
        _ = fs::remove_file(&link);
        symlink(&executable, &link).map_err(at(&link))?;
    }
    cargo.env(
        USERS_WRAPPER,
        env::var_os("RUSTC_WRAPPER").unwrap_or_default(),
    );
    cargo.env("RUSTC_WRAPPER", folder.join(RUSTC));
    cargo.args(["--", PROGRAM_MARK]);
    Ok(())
}

/// Does the work of rustc or the linker, if that is what this process was started as.
pub fn stand_in() -> Option<Result<(), Error>> {
    let mut arguments = env::args_os();
    let own_path = PathBuf::from(arguments.next()?);
    match own_path.file_name()?.to_str()? {
        RUSTC => Some(Err(become_rustc(&own_path, arguments.collect()))),
        LINKER => Some(capture::save(
            env::var(USERS_LINKER).ok()?,
            env::var(OPT_LEVEL).ok()?,
            arguments.map(|it| it.to_string_lossy().into()).collect(),
        )),
        _ => None,
    }
}

/// `line` starts with rustc's path. Returns only if that cannot be run.
fn become_rustc(own_path: &Path, mut line: Vec<OsString>) -> Error {
    let is_program = line.iter().any(|it| it == PROGRAM_MARK);
    line.retain(|it| it != PROGRAM_MARK);
    line.splice(..0, env::var_os(USERS_WRAPPER).filter(|it| !it.is_empty()));
    let program = PathBuf::from(line.first().cloned().unwrap_or_default());
    let mut rustc = Command::new(&program);
    rustc.args(line.iter().skip(1));
    // Build scripts and macros are compiled without --target.
    if line.iter().any(|it| it == "--target") {
        // An optimised crate may have inlined its global allocator, which we could not replace.
        rustc.arg("-Cno-prepopulate-passes");
        if matches!(
            codegen_option(&line, "debuginfo"),
            None | Some("0" | "none" | "line-directives-only")
        ) {
            rustc.arg("-Cdebuginfo=line-tables-only");
        }
        // At the other levels rustc reuses generic functions from parts of std that have no debug
        // info, and a growing `Vec` could get no hint. Only an unstable option says no to that. A
        // build script's probe, which asks for no JSON, must still see a stable compiler.
        let is_from_cargo = line.iter().any(|it| it == "--error-format=json");
        if is_from_cargo && !matches!(codegen_option(&line, "opt-level"), Some("2" | "3")) {
            rustc.env("RUSTC_BOOTSTRAP", "1").arg("-Zshare-generics=no");
        }
    }
    if is_program {
        rustc.env(
            USERS_LINKER,
            codegen_option(&line, "linker").unwrap_or("cc"),
        );
        rustc.env(OPT_LEVEL, codegen_option(&line, "opt-level").unwrap_or("0"));
        let mut linker = OsString::from("-Clinker=");
        linker.push(own_path.with_file_name(LINKER));
        rustc.arg(linker);
        rustc.args([
            "-Clinker-plugin-lto",
            "-Clinker-flavor=gcc",
            "-Csplit-debuginfo=off",
        ]);
    }
    at(&program)(rustc.exec())
}

/// The value of the last `-C name=value`, however it is spelled.
fn codegen_option<'a>(line: &'a [OsString], name: &str) -> Option<&'a str> {
    line.windows(2).rev().find_map(|pair| {
        let word = pair[1].to_str()?;
        let option = match pair[0].to_str() {
            Some("-C" | "--codegen") => word,
            _ => (word.strip_prefix("-C")).or_else(|| word.strip_prefix("--codegen="))?,
        };
        let (key, value) = option.split_once('=')?;
        (key.replace('_', "-") == name).then_some(value)
    })
}

#[test]
fn the_last_codegen_option_wins() {
    let line = [
        "rustc",
        "-C",
        "linker=gcc",
        "-Clinker=clang",
        "--codegen",
        "opt_level=s",
    ];
    let line = line.map(OsString::from);
    assert_eq!(codegen_option(&line, "linker"), Some("clang"));
    assert_eq!(codegen_option(&line, "opt-level"), Some("s"));
    assert_eq!(codegen_option(&line, "debuginfo"), None);
}
