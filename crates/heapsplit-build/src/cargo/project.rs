//! Which executable of which package to build.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::{TARGET, output_of, tool};
use crate::Error;

/// The kinds of executable that cargo builds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// `--bin`
    #[default]
    Bin,
    /// `--example`
    Example,
    /// `--test`
    Test,
    /// `--bench`
    Bench,
}

impl Kind {
    /// Cargo's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bin => "bin",
            Self::Example => "example",
            Self::Test => "test",
            Self::Bench => "bench",
        }
    }
}

/// What the user asked cargo for. The default is the only binary, in the release profile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The `Cargo.toml` to start from.
    pub manifest_path: Option<PathBuf>,
    /// The package's name, with or without `@VERSION`.
    pub package: Option<String>,
    /// The executable's kind and name.
    pub executable: Option<(Kind, String)>,
    /// Cargo's profile.
    pub profile: Option<String>,
    /// The target triple, which can only be [`TARGET`].
    pub target: Option<String>,
    /// The folder for all that is built.
    pub target_dir: Option<PathBuf>,
    /// Further options for `cargo rustc`, such as features.
    pub options: Vec<String>,
}

/// One executable of a workspace.
#[derive(Debug)]
pub struct Project {
    selection: Selection,
    package_id: String,
    package_root: PathBuf,
    kind: Kind,
    name: String,
    output_folder: PathBuf,
}

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
    #[serde(default)]
    workspace_default_members: Vec<String>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    version: String,
    manifest_path: PathBuf,
    default_run: Option<String>,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
pub(super) struct Target {
    name: String,
    kind: Vec<String>,
}

impl Target {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind.iter().any(|it| it == kind.name())
    }
}

impl Project {
    /// Finds the executable as `cargo run` would.
    pub fn locate(selection: Selection) -> Result<Self, Error> {
        if let Some(target) = selection.target.as_ref().filter(|it| *it != TARGET) {
            return Err(Error::Platform(target.clone()));
        }
        let mut cargo = cargo("metadata", &selection);
        let json = output_of(cargo.args(["--no-deps", "--format-version=1"]))?;
        let metadata: Metadata = serde_json::from_str(&json)
            .map_err(|error| Error::Project(format!("cannot read cargo's metadata: {error}")))?;
        let kind = selection.executable.as_ref().map_or(Kind::Bin, |it| it.0);
        let (package, target) = choose(&metadata, &selection, kind)?;
        let target_dir = (selection.target_dir.as_ref()).unwrap_or(&metadata.target_directory);
        let target_dir = std::path::absolute(target_dir).map_err(crate::error::at(target_dir))?;
        Ok(Self {
            package_id: package.id.clone(),
            package_root: package.manifest_path.with_file_name(""),
            kind,
            name: target.name.clone(),
            output_folder: target_dir.join("heapsplit"),
            selection,
        })
    }

    /// The executable's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The executable's kind.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The folder of the package's `Cargo.toml`.
    pub fn package_root(&self) -> &Path {
        &self.package_root
    }

    /// `target/heapsplit`
    pub fn output_folder(&self) -> &Path {
        &self.output_folder
    }

    /// What the user would run to build this executable without us.
    pub(super) fn cargo_build(&self) -> Command {
        let mut cargo = self.cargo_on_executable("build");
        if let Some(folder) = &self.selection.target_dir {
            cargo.arg("--target-dir").arg(folder);
        }
        cargo.args(
            self.selection
                .target
                .iter()
                .map(|it| format!("--target={it}")),
        );
        cargo
    }

    pub(super) fn cargo_rustc(&self) -> Command {
        let mut cargo = self.cargo_on_executable("rustc");
        for setting in ["lto='fat'", "codegen-units=1"] {
            cargo.arg(format!("--config=profile.{}.{setting}", self.profile()));
        }
        cargo.env("CARGO_INCREMENTAL", "0");
        cargo
    }

    fn cargo_on_executable(&self, subcommand: &str) -> Command {
        let mut cargo = cargo(subcommand, &self.selection);
        cargo.args(["--package", &self.package_id, "--profile", self.profile()]);
        cargo.arg(format!("--{}={}", self.kind.name(), self.name));
        cargo.arg("--message-format=json-render-diagnostics");
        cargo.args(&self.selection.options);
        cargo
    }

    fn profile(&self) -> &str {
        self.selection.profile.as_deref().unwrap_or("release")
    }
}

fn cargo(subcommand: &str, selection: &Selection) -> Command {
    let mut cargo = tool("CARGO", "cargo");
    cargo.arg(subcommand);
    if let Some(path) = &selection.manifest_path {
        cargo.arg("--manifest-path").arg(path);
    }
    cargo
}

fn choose<'a>(
    metadata: &'a Metadata,
    selection: &Selection,
    kind: Kind,
) -> Result<(&'a Package, &'a Target), Error> {
    let is_selected = |package: &&Package| match &selection.package {
        Some(spec) => {
            *spec == package.name || *spec == format!("{}@{}", package.name, package.version)
        }
        None => metadata.workspace_default_members.contains(&package.id),
    };
    let packages: Vec<_> = metadata.packages.iter().filter(is_selected).collect();
    if let (Some(spec), []) = (&selection.package, &*packages) {
        return Err(Error::Project(format!(
            "the workspace has no package `{spec}`"
        )));
    }
    let all: Vec<_> = packages
        .into_iter()
        .flat_map(|package| package.targets.iter().map(move |it| (package, it)))
        .filter(|(_, target)| target.is(kind))
        .collect();
    let asked_for = selection.executable.as_ref().map(|it| &it.1);
    let mut fitting = all.iter().filter(|(package, target)| {
        (asked_for.or(package.default_run.as_ref())).is_none_or(|name| *name == target.name)
    });
    let problem = match (fitting.next(), fitting.next(), asked_for) {
        (Some(&only), None, _) => return Ok(only),
        (Some(_), ..) => "there are several executables".to_owned(),
        (None, _, Some(name)) => format!("there is no {} `{name}`", kind.name()),
        (None, _, None) => "there is no binary".to_owned(),
    };
    let choices: String = all
        .iter()
        .map(|(package, it)| format!("\n  -p {} --{} {}", package.name, kind.name(), it.name))
        .collect();
    Err(Error::Project(format!(
        "{problem}; choose one with -p and --bin, --example, --test or --bench{choices}"
    )))
}
