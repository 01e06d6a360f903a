//! What cargo says of a build, as JSON.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value;

use super::project::{Kind, Project, Target};
use crate::Error;
use crate::error::at;

#[derive(Deserialize)]
struct Message {
    executable: Option<PathBuf>,
    #[serde(default)]
    filenames: Vec<PathBuf>,
    target: Option<Target>,
    #[serde(default)]
    linked_paths: Vec<String>,
}

impl Message {
    /// The file, if this says that the program was built. A test's build also makes the package's binaries.
    fn program(&self, kind: Kind, file_name: &str) -> Option<&PathBuf> {
        self.target.as_ref().filter(|it| it.is(kind))?;
        match kind {
            Kind::Library => self.filenames.iter().find(|it| it.ends_with(file_name)),
            _ => self.executable.as_ref(),
        }
    }
}

/// An executable that cargo built.
#[non_exhaustive]
pub struct Artifact {
    /// Where it is.
    pub executable: PathBuf,
    /// As for [`Build::library_paths`](super::Build::library_paths).
    pub library_paths: Vec<PathBuf>,
}

impl Artifact {
    /// Runs a plain `cargo build`, with the project's own settings, allocator and cache.
    pub fn ordinary(project: &Project) -> Result<Self, Error> {
        let target_dir = project.output_folder().with_file_name("");
        Messages::of(&mut project.cargo_build(), project)?.artifact(project, &target_dir)
    }
}

pub(super) struct Messages {
    all: Vec<(Message, Value)>,
    kind: Kind,
    file_name: String,
}

impl Messages {
    /// Runs cargo, which prints its progress.
    pub fn of(cargo: &mut Command, project: &Project) -> Result<Self, Error> {
        let program = PathBuf::from(cargo.get_program());
        let output = cargo.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = output.map_err(at(&program))?;
        if !output.status.success() {
            return Err(Error::Cargo {
                status: output.status,
                messages: output.stdout,
            });
        }
        let lines = output.stdout.split(|&byte| byte == b'\n');
        let values = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let all = values.filter_map(|it| Some((Message::deserialize(&it).ok()?, it)));
        Ok(Self {
            all: all.collect(),
            kind: project.kind(),
            file_name: project.file_name(),
        })
    }

    pub fn artifact(&self, project: &Project, target_dir: &Path) -> Result<Artifact, Error> {
        let messages = || self.all.iter().map(|it| &it.0);
        let executable = (messages().find_map(|it| it.program(self.kind, &self.file_name)))
            .cloned()
            .ok_or_else(|| Error::Project(format!("`{}` is not an executable", project.name())))?;
        let library_paths = (messages().flat_map(|it| &it.linked_paths))
            .map(|path| PathBuf::from(path.split_once('=').map_or(&**path, |it| it.1)))
            .filter(|path| path.starts_with(target_dir))
            .collect();
        Ok(Artifact {
            executable,
            library_paths,
        })
    }

    /// What cargo takes for the program is only a placeholder.
    pub fn naming(&self, executable: &Path) -> impl Iterator<Item = String> {
        let path = Value::from(executable.to_string_lossy());
        self.all.iter().map(move |(message, value)| {
            let mut value = value.clone();
            if message.program(self.kind, &self.file_name).is_some() {
                value["executable"] = message.executable.as_ref().map(|_| path.clone()).into();
                value["filenames"] = [path.clone()].into();
            }
            value.to_string()
        })
    }
}
