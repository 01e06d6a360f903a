//! Running cargo, rustc and the linker, and checking that they will do.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::Error;
use crate::error::at;

/// The only target that the runtime supports.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";
const OLDEST_RUSTC: u32 = 85;

/// Checks what `rustc -vV` printed.
pub(super) fn check_toolchain(description: &str) -> Result<(), Error> {
    let field = |name| {
        let mut lines = description.lines();
        lines.find_map(|it| it.strip_prefix(name)).unwrap_or("?")
    };
    let (host, release) = (field("host: "), field("release: "));
    let minor = release.split('.').nth(1).and_then(|it| it.parse().ok());
    if host != TARGET {
        return Err(Error::Platform(host.to_owned()));
    }
    match minor {
        Some(OLDEST_RUSTC..) => Ok(()),
        _ => Err(Error::Project(format!(
            "Rust {release} is not supported; run `rustup update` to get 1.{OLDEST_RUSTC} or later"
        ))),
    }
}

/// The major version of its LLVM, from what `rustc -vV` printed.
pub(super) fn llvm_version(description: &str) -> u32 {
    let version = description
        .split_once("LLVM version: ")
        .and_then(|it| it.1.split('.').next());
    version.and_then(|it| it.parse().ok()).unwrap_or(0)
}

/// The lld that comes with rustup's toolchains, under the name that a C compiler looks for.
pub(super) fn rust_lld() -> Option<PathBuf> {
    let path = crate::llvm::toolchain_folder()?.join(format!("rustlib/{TARGET}/bin/gcc-ld/ld.lld"));
    path.is_file().then_some(path)
}

/// Gives this executable another name, by which it stands in for a tool.
pub(super) fn link_to_self(folder: &Path, role: &str) -> Result<PathBuf, Error> {
    let executable = env::current_exe().map_err(at(Path::new("/proc/self/exe")))?;
    let link = folder.join(role);
    _ = fs::remove_file(&link);
    symlink(&executable, &link).map_err(at(&link))?;
    Ok(link)
}

pub(super) fn tool(variable: &str, default: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| OsString::from(default)))
}

/// Runs a tool that explains its own failures.
pub(super) fn output_of(command: &mut Command) -> Result<String, Error> {
    let program = PathBuf::from(command.get_program());
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.map_err(at(&program))?;
    if !output.status.success() {
        let name = Path::new(program.file_name().unwrap_or_default());
        return Err(Error::Tool {
            name: name.display().to_string(),
            status: output.status,
        });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn other_hosts_and_old_toolchains_are_refused() {
    let check = |host: &str, release: &str| {
        check_toolchain(&format!("host: {host}\nrelease: {release}\n")).map_err(|it| it.to_string())
    };
    assert_eq!(check(TARGET, "1.95.0"), Ok(()));
    assert!(check(TARGET, "1.70.0").is_err_and(|it| it.contains("rustup update")));
    assert!(check("aarch64-apple-darwin", "1.95.0").is_err_and(|it| it.contains("darwin")));
}
