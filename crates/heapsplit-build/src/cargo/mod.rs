//! Getting a Rust program out of cargo as one module, and linking it again.
//!
//! Cargo builds with fat LTO into a folder of our own, with this executable standing in for both
//! rustc and the linker. The linker's part only saves what it was given, so one cargo build serves
//! the recorder, the baseline and the split program.

mod capture;
mod project;
mod stand_in;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, ffi::OsString};

use serde::Deserialize;

use crate::Error;
use crate::error::at;
pub use capture::Capture;
pub use project::{Kind, Project, Selection};
pub use stand_in::stand_in;

/// The only target that the runtime supports.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";
const OLDEST_RUSTC: u32 = 85;

/// A finished cargo build. Other builds of the workspace by this crate wait until it is dropped.
pub struct Build {
    capture: Capture,
    library_paths: Vec<PathBuf>,
    _lock: File,
}

#[derive(Deserialize)]
struct Message {
    executable: Option<PathBuf>,
    target: Option<project::Target>,
    #[serde(default)]
    linked_paths: Vec<String>,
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

        let mut cargo = project.cargo_rustc();
        cargo.arg("--target-dir").arg(&folder);
        cargo.env("CARGO_BUILD_BUILD_DIR", &folder);
        cargo.args(["--target", TARGET]);
        stand_in::install(&mut cargo, &folder)?;
        let built = Artifact::of(&mut cargo, project, &folder)?;
        Ok(Self {
            capture: Capture::open(&built.executable)?,
            library_paths: built.library_paths,
            _lock: lock,
        })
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
        Self::of(&mut project.cargo_build(), project, &target_dir)
    }

    fn of(cargo: &mut Command, project: &Project, target_dir: &Path) -> Result<Self, Error> {
        let messages = messages_of(cargo)?;
        // A test's build also makes the package's binaries.
        let executable = (messages.iter())
            .filter(|it| it.target.as_ref().is_some_and(|it| it.is(project.kind())))
            .find_map(|it| it.executable.clone())
            .ok_or_else(|| Error::Project(format!("`{}` is not an executable", project.name())))?;
        let library_paths = (messages.iter().flat_map(|it| &it.linked_paths))
            .map(|path| PathBuf::from(path.split_once('=').map_or(&**path, |it| it.1)))
            .filter(|path| path.starts_with(target_dir))
            .collect();
        Ok(Self {
            executable,
            library_paths,
        })
    }
}

fn messages_of(cargo: &mut Command) -> Result<Vec<Message>, Error> {
    let program = PathBuf::from(cargo.get_program());
    let cargo = cargo.stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = cargo.spawn().map_err(at(&program))?;
    let lines = (child.stdout.take().into_iter()).flat_map(|out| BufReader::new(out).split(b'\n'));
    let messages = lines
        .map_while(Result::ok)
        .filter_map(|line| serde_json::from_slice(&line).ok())
        .collect();
    match child.wait().map_err(at(&program))? {
        status if status.success() => Ok(messages),
        status => Err(Error::Tool {
            name: "cargo".into(),
            status,
        }),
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
