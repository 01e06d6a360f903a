//! Getting a Rust program out of cargo as LLVM modules, and linking it again.
//!
//! Cargo builds into a folder of our own, with this executable standing in for both rustc and the
//! linker. The linker's part only saves what it was given, so one cargo build serves the recorder,
//! the baseline and the split program.

mod c_compilers;
mod capture;
mod executable;
mod host_flags;
mod inputs;
mod link;
mod messages;
mod project;
mod stand_in;
mod tools;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::error::at;
use c_compilers::Compilers;
pub use capture::Capture;
pub use executable::{Executable, quoted};
pub use messages::Artifact;
use messages::Messages;
pub use project::{Kind, Project, Selection};
pub use stand_in::stand_in;
pub use tools::TARGET;
use tools::{check_toolchain, llvm_version, output_of, rust_lld, tool};

/// A finished cargo build. Other builds of the workspace by this crate wait until it is dropped.
pub struct Build {
    capture: Capture,
    library_paths: Vec<PathBuf>,
    messages: Messages,
    folder: PathBuf,
    /// With none, the program is one module.
    lld: Option<PathBuf>,
    compilers: Compilers,
    _lock: File,
}

impl Build {
    /// Runs cargo, which prints its progress. The current executable must call [`stand_in`] first
    /// thing in `main`.
    pub fn run(project: &Project) -> Result<Self, Error> {
        let description = output_of(tool("RUSTC", "rustc").arg("-vV"))?;
        check_toolchain(&description)?;
        let lld = rust_lld();
        let folder = project.output_folder().join(".build");
        fs::create_dir_all(&folder).map_err(at(&folder))?;
        let lock = File::create(folder.join("heapsplit.lock")).map_err(at(&folder))?;
        lock.lock().map_err(at(&folder))?;

        let mut probe = project.cargo_tree();
        stand_in::install_probe(&mut probe, &folder)?;
        host_flags::refresh(probe, &folder)?;
        let mut cargo = project.cargo_rustc(lld.is_none());
        cargo.arg("--target-dir").arg(&folder);
        cargo.env("CARGO_BUILD_BUILD_DIR", &folder);
        cargo.args(["--target", TARGET]);
        let compilers = match lld {
            Some(_) => c_compilers::install(&mut cargo, &folder, llvm_version(&description))?,
            None => Compilers::default(),
        };
        stand_in::install(&mut cargo, &folder)?;
        let messages = Messages::of(&mut cargo, project)?;
        let built = messages.artifact(project, &folder)?;
        Ok(Self {
            capture: Capture::open(&built.executable)?,
            library_paths: built.library_paths,
            messages,
            folder,
            lld,
            compilers,
            _lock: lock,
        })
    }

    /// Cargo's messages, a line of JSON each, with `executable` as the program that was built.
    pub fn messages(&self, executable: &Path) -> impl Iterator<Item = String> {
        self.messages.naming(executable)
    }

    /// The settings, such as `CC=ccache clang`, whose C or C++ is not split although they mention clang.
    pub fn compilers_passed_over(&self) -> &[String] {
        &self.compilers.passed_over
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
