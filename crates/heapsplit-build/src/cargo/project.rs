//! Which executable of which package to build.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use super::tools::{TARGET, output_of, tool};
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
    /// `--lib`, for a `cdylib`
    Library,
}

impl Kind {
    /// Cargo's word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bin => "bin",
            Self::Example => "example",
            Self::Test => "test",
            Self::Bench => "bench",
            Self::Library => "cdylib",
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
    /// Whether to look in every package of the workspace.
    pub workspace: bool,
    /// The packages to leave out then.
    pub excluded: Vec<String>,
    /// Options that every cargo command takes, such as `--locked` and `--config`.
    pub common_options: Vec<String>,
    /// Further options for a build, such as features. They must ask for messages in JSON.
    pub build_options: Vec<String>,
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
    siblings: Vec<String>,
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
        Ok(Self::find(&selection, false)?.remove(0))
    }

    /// The same, but a selection of the whole workspace may give several.
    pub fn locate_all(selection: Selection) -> Result<Vec<Self>, Error> {
        Self::find(&selection, selection.workspace)
    }

    fn find(selection: &Selection, may_be_several: bool) -> Result<Vec<Self>, Error> {
        if let Some(target) = selection.target.as_ref().filter(|it| *it != TARGET) {
            return Err(Error::Platform(target.clone()));
        }
        let mut cargo = cargo("metadata", selection);
        let json = output_of(cargo.args(["--no-deps", "--format-version=1"]))?;
        let metadata: Metadata = serde_json::from_str(&json)
            .map_err(|error| Error::Project(format!("cannot read cargo's metadata: {error}")))?;
        let kind = selection.executable.as_ref().map_or(Kind::Bin, |it| it.0);
        let target_dir = (selection.target_dir.as_ref()).unwrap_or(&metadata.target_directory);
        let target_dir = std::path::absolute(target_dir).map_err(crate::error::at(target_dir))?;
        let of_kind =
            (metadata.packages.iter().flat_map(|it| &it.targets)).filter(|it| it.is(kind));
        let project = |(package, target): (&Package, &Target)| Self {
            package_id: package.id.clone(),
            package_root: package.manifest_path.with_file_name(""),
            kind,
            name: target.name.clone(),
            output_folder: target_dir.join("heapsplit"),
            siblings: (of_kind.clone().map(|it| it.name.clone()))
                .filter(|it| *it != target.name)
                .collect(),
            selection: selection.clone(),
        };
        let chosen = choose(&metadata, selection, kind, may_be_several)?;
        Ok(chosen.into_iter().map(project).collect())
    }

    /// The names of the workspace's other executables of this kind.
    pub fn siblings(&self) -> &[String] {
        &self.siblings
    }

    /// The executable's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of its file.
    pub fn file_name(&self) -> String {
        match self.kind {
            Kind::Library => format!("lib{}.so", self.name.replace('-', "_")),
            _ => self.name.clone(),
        }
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
        cargo.args(self.target_flag());
        cargo
    }

    /// With `is_one_module`, rustc joins the whole program, whatever its profile says.
    pub(super) fn cargo_rustc(&self, is_one_module: bool) -> Command {
        let mut cargo = self.cargo_on_executable("rustc");
        cargo.args((self.kind == Kind::Library).then_some("--crate-type=cdylib"));
        cargo.args(is_one_module.then(|| format!("--config=profile.{}.lto='fat'", self.profile())));
        cargo.env("CARGO_INCREMENTAL", "0");
        cargo
    }

    /// A quick command for which cargo asks rustc what it asks before the ordinary build.
    pub(super) fn cargo_tree(&self) -> Command {
        let mut cargo = cargo("tree", &self.selection);
        cargo.args(["--depth=0", "--edges=no-dev", "--package", &self.package_id]);
        cargo.args(self.target_flag());
        cargo
    }

    fn target_flag(&self) -> Option<String> {
        let target = self.selection.target.as_ref()?;
        Some(format!("--target={target}"))
    }

    fn cargo_on_executable(&self, subcommand: &str) -> Command {
        let mut cargo = cargo(subcommand, &self.selection);
        cargo.args(["--package", &self.package_id, "--profile", self.profile()]);
        cargo.arg(match self.kind {
            Kind::Library => "--lib".into(),
            kind => format!("--{}={}", kind.name(), self.name),
        });
        cargo.args(&self.selection.build_options);
        cargo
    }

    fn profile(&self) -> &str {
        self.selection.profile.as_deref().unwrap_or("release")
    }
}

fn cargo(subcommand: &str, selection: &Selection) -> Command {
    let mut cargo = tool("CARGO", "cargo");
    cargo.arg(subcommand).args(&selection.common_options);
    if let Some(path) = &selection.manifest_path {
        cargo.arg("--manifest-path").arg(path);
    }
    cargo
}

fn choose<'a>(
    metadata: &'a Metadata,
    selection: &Selection,
    kind: Kind,
    may_be_several: bool,
) -> Result<Vec<(&'a Package, &'a Target)>, Error> {
    let is_selected = |package: &&Package| match &selection.package {
        Some(spec) => {
            *spec == package.name || *spec == format!("{}@{}", package.name, package.version)
        }
        None if selection.workspace => !selection.excluded.contains(&package.name),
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
    // A package has one library, so that needs no name.
    let asked_for =
        (selection.executable.as_ref().map(|it| &it.1)).filter(|_| kind != Kind::Library);
    let fitting = all.iter().copied().filter(|(package, target)| {
        let default = package
            .default_run
            .as_ref()
            .filter(|_| !may_be_several && kind == Kind::Bin);
        asked_for
            .or(default)
            .is_none_or(|name| *name == target.name)
    });
    let fitting: Vec<_> = fitting.collect();
    let problem = match (fitting.len(), asked_for) {
        (0, Some(name)) => format!("there is no {} `{name}`", kind.name()),
        (0, None) if kind == Kind::Library => {
            return Err(Error::Project(
                "there is no library with crate-type = [\"cdylib\"]".into(),
            ));
        }
        (0, None) => "there is no binary".to_owned(),
        (2.., _) if !may_be_several => "there are several executables".to_owned(),
        _ => return Ok(fitting),
    };
    let choices: String = all
        .iter()
        .map(|(package, it)| match kind {
            Kind::Library => format!("\n  -p {} --lib", package.name),
            _ => format!("\n  -p {} --{} {}", package.name, kind.name(), it.name),
        })
        .collect();
    Err(Error::Project(format!(
        "{problem}; choose one with -p and --bin, --example, --test, --bench or --lib{choices}"
    )))
}
