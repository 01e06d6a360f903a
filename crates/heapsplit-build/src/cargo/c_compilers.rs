//! Having the C and C++ that build scripts compile with clang carry their bitcode.
//!
//! The `cc` crate, and those built on it, take the compiler from the environment. If that names a
//! clang whose bitcode rustc's LLVM can read, a stand-in takes its place and adds the flags.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::tools::{TARGET, link_to_self};
use crate::Error;
use crate::cc::Toolchain;
use crate::error::at;

/// The stand-ins' names start with this, and go on with clang's version and perhaps `++`.
pub(super) const STAND_IN: &str = "heapsplit-clang-";

/// The native libraries whose place our heaps may take. They must stay machine code for that.
const ALLOCATORS: &[&str] = &["jemalloc", "mimalloc"];

/// The variables that can name a compiler, from the one that wins.
fn variables(name: &str) -> [String; 4] {
    [
        format!("{name}_{TARGET}"),
        format!("{name}_{}", TARGET.replace('-', "_")),
        format!("HOST_{name}"),
        name.to_owned(),
    ]
}

fn users_variable(is_cxx: bool) -> &'static str {
    if is_cxx {
        "HEAPSPLIT_USERS_CXX"
    } else {
        "HEAPSPLIT_USERS_CC"
    }
}

/// What became of the compilers that the environment names.
#[derive(Default)]
pub(super) struct Compilers {
    pub has_stand_in: bool,
    /// The settings that mention a clang for which there is none.
    pub passed_over: Vec<String>,
}

/// Sets the stand-ins for a cargo command.
pub(super) fn install(
    cargo: &mut Command,
    folder: &Path,
    llvm_version: u32,
) -> Result<Compilers, Error> {
    let mut compilers = Compilers::default();
    for (name, is_cxx) in [("CC", false), ("CXX", true)] {
        let variables = variables(name);
        let Some(given) = variables.iter().find_map(env::var_os) else {
            continue;
        };
        if let Some(clang) =
            Toolchain::named(given.as_ref()).filter(|it| it.version() <= llvm_version)
        {
            let role = format!(
                "{STAND_IN}{}{}",
                clang.version(),
                if is_cxx { "++" } else { "" }
            );
            cargo.env(users_variable(is_cxx), clang.clang());
            cargo.env(&variables[0], link_to_self(folder, &role)?);
            compilers.has_stand_in = true;
        } else if given.to_string_lossy().contains("clang") {
            compilers
                .passed_over
                .push(format!("{name}={}", given.display()));
        }
    }
    Ok(compilers)
}

/// Returns only if clang cannot be run.
pub(super) fn become_clang(role: &str, arguments: &[OsString]) -> Error {
    let is_cxx = role.ends_with("++");
    let path = PathBuf::from(env::var_os(users_variable(is_cxx)).unwrap_or_default());
    let is_allocator = env::var("CARGO_MANIFEST_LINKS").is_ok_and(|it| ALLOCATORS.contains(&&*it));
    match Toolchain::named(&path) {
        Some(clang) if is_allocator => {
            let mut clang = Command::new(clang.clang());
            at(&path)(
                clang
                    .args(is_cxx.then_some("--driver-mode=g++"))
                    .args(arguments)
                    .exec(),
            )
        }
        Some(clang) => at(&path)(clang.compiler(is_cxx, arguments, None, None).exec()),
        None => Error::Project(format!(
            "{role} is only for the builds of `cargo heapsplit`"
        )),
    }
}
