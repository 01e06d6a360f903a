//! Standing in for rustc, clang and the linker. The name we are called by says which.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::capture::{self, Settings};
use super::tools::link_to_self;
use super::{c_compilers, host_flags};
use crate::Error;
use crate::error::at;

const RUSTC: &str = "heapsplit-rustc";
const PROBE: &str = "heapsplit-probe";
const LINKER: &str = "heapsplit-linker";
const NO_LINKER: &str = "heapsplit-no-linker";
/// Cargo passes this to the program's own crate only. It also puts our version in cargo's
/// fingerprint, so that no other version's capture is reused.
/// The number at the end counts changes to the capture's layout.
const PROGRAM_MARK: &str = concat!("--heapsplit-program=", env!("CARGO_PKG_VERSION"), "/4");
const USERS_WRAPPER: &str = "HEAPSPLIT_RUSTC_WRAPPER";
/// The [`Settings`], as JSON, from our rustc to our linker.
const SETTINGS: &str = "HEAPSPLIT_RUSTC_SETTINGS";
/// These act in rustc's own passes or its code generator, which do not run for the program.
const LOST_OPTIONS: &[&str] = &[
    "instrument-coverage",
    "llvm-args",
    "passes",
    "profile-generate",
    "profile-use",
    "remark",
    "split-debuginfo",
];

/// Makes a `cargo rustc` command call back into this executable.
pub(super) fn install(cargo: &mut Command, folder: &Path) -> Result<(), Error> {
    link_to_self(folder, LINKER)?;
    link_to_self(folder, NO_LINKER)?;
    cargo.env(
        USERS_WRAPPER,
        env::var_os("RUSTC_WRAPPER").unwrap_or_default(),
    );
    cargo.env("RUSTC_WRAPPER", link_to_self(folder, RUSTC)?);
    cargo.args(["--", PROGRAM_MARK]);
    Ok(())
}

/// Makes any cargo command tell [`host_flags`] how it would run rustc.
pub(super) fn install_probe(cargo: &mut Command, folder: &Path) -> Result<(), Error> {
    cargo.env("RUSTC_WRAPPER", link_to_self(folder, PROBE)?);
    Ok(())
}

/// Does the work of rustc or the linker, if that is what this process was started as.
pub fn stand_in() -> Option<Result<(), Error>> {
    let mut arguments = env::args_os();
    let own_path = PathBuf::from(arguments.next()?);
    match own_path.file_name()?.to_str()? {
        RUSTC => Some(Err(become_rustc(&own_path, arguments.collect()))),
        PROBE => Some(Err(host_flags::become_rustc(
            &own_path,
            arguments.collect(),
        ))),
        LINKER => Some(capture::save(
            serde_json::from_str(&env::var(SETTINGS).ok()?).ok()?,
            arguments.map(|it| it.to_string_lossy().into()).collect(),
        )),
        NO_LINKER => Some(capture::skip(
            arguments.map(|it| it.to_string_lossy().into()).collect(),
        )),
        role if role.starts_with(c_compilers::STAND_IN) => Some(Err(c_compilers::become_clang(
            role,
            &arguments.collect::<Vec<_>>(),
        ))),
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
    // A build script may try the compiler out too, but it asks for no JSON.
    let is_from_cargo = line.iter().any(|it| it == "--error-format=json");
    // Build scripts and macros are compiled without --target.
    if line.iter().any(|it| it == "--target") {
        // An optimised crate may have inlined its global allocator, which we could not replace.
        rustc.args(["-Cno-prepopulate-passes", "-Cembed-bitcode=yes"]);
        let kinds: Vec<_> = (line.windows(2).filter(|it| it[0] == "--crate-type"))
            .map(|it| &it[1])
            .collect();
        // A dependency needs no machine code beside its bitcode, and its other forms go unused.
        if is_from_cargo && !is_program && kinds.iter().any(|&it| it == "lib" || it == "rlib") {
            rustc
                .arg("-Clinker-plugin-lto")
                .args(choosing(&own_path.with_file_name(NO_LINKER)));
        }
        if matches!(
            codegen_option(&line, "debuginfo"),
            None | Some("0" | "none" | "line-directives-only")
        ) {
            rustc.arg("-Cdebuginfo=line-tables-only");
        }
        // At the other levels rustc reuses generic functions from parts of std that have no debug
        // info, and a growing `Vec` could get no hint. Only an unstable option says no to that. A
        // build script must still see a stable compiler.
        if is_from_cargo && !matches!(codegen_option(&line, "opt-level"), Some("2" | "3")) {
            rustc.env("RUSTC_BOOTSTRAP", "1").arg("-Zshare-generics=no");
        }
    } else if is_from_cargo {
        rustc.args(host_flags::saved(own_path.with_file_name("").as_path()));
    }
    if is_program {
        let settings = Settings {
            linker: codegen_option(&line, "linker").unwrap_or("cc").into(),
            opt_level: codegen_option(&line, "opt-level").unwrap_or("0").into(),
            lost_options: lost_options(&line),
        };
        rustc.env(SETTINGS, serde_json::json!(settings).to_string());
        rustc.args(choosing(&own_path.with_file_name(LINKER)));
        rustc.args(["-Clinker-plugin-lto", "-Csplit-debuginfo=off"]);
    }
    at(&program)(rustc.exec())
}

fn choosing(linker: &Path) -> [OsString; 2] {
    let path = ["-Clinker=".as_ref(), linker.as_os_str()]
        .into_iter()
        .collect();
    [path, "-Clinker-flavor=gcc".into()]
}

fn lost_options(line: &[OsString]) -> Vec<String> {
    let lost = LOST_OPTIONS
        .iter()
        .filter_map(|&name| match codegen_option(line, name)? {
            "off" | "no" | "n" | "false" => None,
            "" => Some(name.to_owned()),
            value => Some(format!("{name}={value}")),
        });
    lost.collect()
}

/// The value of the last `-C name=value`, however it is spelled. A bare name has an empty one.
fn codegen_option<'a>(line: &'a [OsString], name: &str) -> Option<&'a str> {
    line.windows(2).rev().find_map(|pair| {
        let word = pair[1].to_str()?;
        let option = match pair[0].to_str() {
            Some("-C" | "--codegen") => word,
            _ => (word.strip_prefix("-C")).or_else(|| word.strip_prefix("--codegen="))?,
        };
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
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
