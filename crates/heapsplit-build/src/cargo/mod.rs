//! Getting a Rust program out of cargo as one module, and linking it again.
//!
//! Cargo builds with fat LTO into a folder of our own, with this executable standing in for both
//! rustc and the linker. The linker's part only saves what it was given, so one cargo build serves
//! the recorder, the baseline and the split program.

mod capture;
mod host_flags;
mod messages;
mod project;
mod stand_in;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, ffi::OsString};

use crate::Error;
use crate::error::at;
pub use capture::Capture;
use messages::Messages;
pub use project::{Kind, Project, Selection};
pub use stand_in::stand_in;

/// The only target that the runtime supports.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";
const OLDEST_RUSTC: u32 = 85;

/// A finished cargo build. Other builds of the workspace by this crate wait until it is dropped.
pub struct Build {
    capture: Capture,
    library_paths: Vec<PathBuf>,
    messages: Messages,
    _lock: File,
}

impl Build {
    /// Runs cargo, which prints its progress. The current executable must call [`stand_in`] first
    /// thing in `main`.
    pub fn run(project: &Project) -> Result<Self, Error> {
        check_toolchain(&output_of(tool("RUSTC", "rustc").arg("-vV"))?)?;
        let folder = project.output_folder().join(".build");
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        let lock = File::create(folder.join("heapsplit.lock")).map_err(at(&folder))?;
        lock.lock().map_err(at(&folder))?;

        host_flags::refresh(project, &folder)?;
        let mut cargo = project.cargo_rustc();
        cargo.arg("--target-dir").arg(&folder);
        cargo.env("CARGO_BUILD_BUILD_DIR", &folder);
        cargo.args(["--target", TARGET]);
        stand_in::install(&mut cargo, &folder)?;
        let messages = Messages::of(&mut cargo, project)?;
        let built = messages.artifact(project, &folder)?;
        Ok(Self {
            capture: Capture::open(&built.executable)?,
            library_paths: built.library_paths,
            messages,
            _lock: lock,
        })
    }

    /// Cargo's messages, a line of JSON each, with `executable` as the program that was built.
    pub fn messages(&self, executable: &Path) -> impl Iterator<Item = String> {
        self.messages.naming(executable)
    }

    /// What rustc gave the linker.
    pub fn capture(&self) -> &Capture {
        &self.capture
    }

    /// The folders of native libraries that build scripts made, which the program may load.
    pub fn library_paths(&self) -> &[PathBuf] {
        &self.library_paths
    }
}

/// An executable that cargo built.
#[non_exhaustive]
pub struct Artifact {
    /// Where it is.
    pub executable: PathBuf,
    /// As for [`Build::library_paths`].
    pub library_paths: Vec<PathBuf>,
}

impl Artifact {
    /// Runs a plain `cargo build`, with the project's own settings, allocator and cache.
    pub fn ordinary(project: &Project) -> Result<Self, Error> {
        let target_dir = project.output_folder().with_file_name("");
        Messages::of(&mut project.cargo_build(), project)?.artifact(project, &target_dir)
    }
}

/// Checks what `rustc -vV` printed.
fn check_toolchain(description: &str) -> Result<(), Error> {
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

fn tool(variable: &str, default: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| OsString::from(default)))
}

/// Runs a tool that explains its own failures.
fn output_of(command: &mut Command) -> Result<String, Error> {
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
