//! A Rust program as an optimised module, and the executables made from it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt, fs};

use anyhow::{Context, Result};
use heapsplit_build::Llvm;
use heapsplit_build::cargo::{Artifact, Build, Capture, Kind, Project};
use heapsplit_llvm::{Allocators, Delivery};
use heapsplit_runtime::{LINK_ARGUMENTS, Language};

use super::options::{CargoArgs, quoted};
use crate::files;
use crate::pipeline::{Mode, Pipeline, progress};

const OWN_ALLOCATOR: &str = "note: the program sets its own #[global_allocator]; \
                             heapsplit replaces it with mimalloc in every build that it makes";

pub(super) struct Program {
    project: Project,
    build: Build,
    llvm: Llvm,
}

impl Program {
    /// Runs cargo.
    pub fn compile(args: &CargoArgs) -> Result<Self> {
        let project = Project::locate(args.selection())?;
        Ok(Self {
            build: Build::run(&project)?,
            llvm: Llvm::for_rust()?,
            project,
        })
    }

    /// Writes `target/heapsplit/NAME`, with `suffix` added to the name.
    pub fn link(&self, mode: &Mode<'_>, suffix: &str) -> Result<Executable> {
        let (capture, name) = (self.build.capture(), self.project.name());
        let pipeline = Pipeline {
            llvm: &self.llvm,
            name,
            allocators: Allocators::new(),
            delivery: Delivery::Runtime,
        };
        let runtime = (mode.runtime().object(Language::Rust))
            .context("this heapsplit was not built for x86_64-unknown-linux-gnu")?;
        let code = pipeline.compile(&self.optimised()?, mode)?;
        let objects = ["program.o", "runtime.o"].map(|it| capture.folder().join(it));
        files::write(&objects[0], |out| out.write_all(&code))?;
        files::write(&objects[1], |out| out.write_all(runtime))?;
        let path = self.project.output_folder().join(format!("{name}{suffix}"));
        capture.link(&[&objects[0], &objects[1]], LINK_ARGUMENTS, &path)?;
        let executable = self.executable(path, self.build.library_paths().to_vec());
        progress("Wrote", &executable);
        Ok(executable)
    }

    /// Builds it as `cargo build` does, with its own allocator and settings.
    pub fn build_ordinary(&self) -> Result<Executable> {
        progress(
            "Building",
            format_args!("{} the ordinary way", self.project.name()),
        );
        let built = Artifact::ordinary(&self.project)?;
        Ok(self.executable(built.executable, built.library_paths))
    }

    fn executable(&self, path: PathBuf, library_paths: Vec<PathBuf>) -> Executable {
        Executable {
            path,
            kind: self.project.kind(),
            package_root: self.project.package_root().to_owned(),
            library_paths,
        }
    }

    /// The module's text. Optimising is the slowest step, so it is kept until the program changes.
    fn optimised(&self) -> Result<files::Contents> {
        let capture = self.build.capture();
        let text = format!("optimised-{}.ll", self.llvm.version());
        let [text, own_allocator] = [&text, "own-allocator"].map(|it| capture.folder().join(it));
        if !text.exists() {
            let mut unit = capture.module(&self.llvm)?;
            if Capture::has_own_allocator(&unit) {
                fs::write(&own_allocator, "")?;
            }
            progress(
                "Optimising",
                format_args!("{} as one module", self.project.name()),
            );
            unit.verify()?;
            unit.run_passes(&capture.passes())?;
            unit.verify()?;
            files::write(&text, |out| out.write_all(&unit.text()))?;
        }
        if own_allocator.exists() {
            crate::tell(OWN_ALLOCATOR);
        }
        files::read(&text)
    }
}

/// A linked program. `Display` gives its path as the user would type it.
pub(super) struct Executable {
    path: PathBuf,
    kind: Kind,
    package_root: PathBuf,
    library_paths: Vec<PathBuf>,
}

impl Executable {
    /// Runs it as cargo would.
    pub fn command(&self, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.path);
        command.args(arguments);
        command.env("CARGO_MANIFEST_DIR", &self.package_root);
        if matches!(self.kind, Kind::Test | Kind::Bench) {
            command.current_dir(&self.package_root);
        }
        if self.kind == Kind::Bench {
            command.arg("--bench");
        }
        let inherited = env::var_os("LD_LIBRARY_PATH");
        let inherited = inherited.iter().flat_map(env::split_paths);
        if let Ok(paths) = env::join_paths(self.library_paths.iter().cloned().chain(inherited))
            && !paths.is_empty()
        {
            command.env("LD_LIBRARY_PATH", paths);
        }
        command
    }
}

impl fmt::Display for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let here = env::current_dir().unwrap_or_default();
        let path = self.path.strip_prefix(here).unwrap_or(&self.path);
        f.write_str(&quoted(&path.to_string_lossy()))
    }
}
