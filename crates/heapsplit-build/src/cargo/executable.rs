//! A linked program, and running it as cargo would.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fmt, fs};

use super::project::{Kind, Project};
use crate::Error;
use crate::error::at;

/// A linked program. `Display` gives its path as the user would type it.
pub struct Executable {
    path: PathBuf,
    kind: Kind,
    package_root: PathBuf,
    library_paths: Vec<PathBuf>,
}

impl Executable {
    /// `library_paths` are the folders of native libraries that it may load.
    pub fn new(project: &Project, path: PathBuf, library_paths: Vec<PathBuf>) -> Self {
        Self {
            path,
            kind: project.kind(),
            package_root: project.package_root().to_owned(),
            library_paths,
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Gives it a second name, which the next build under its first leaves alone.
    pub fn keep_as(&self, suffix: &str) -> Result<(), Error> {
        let mut kept = self.path.clone().into_os_string();
        kept.push(suffix);
        _ = fs::remove_file(&kept);
        fs::hard_link(&self.path, &kept).map_err(at(kept.as_ref()))
    }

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

/// `word` as a shell would need it.
pub fn quoted(word: &str) -> String {
    let is_plain = |it: char| it.is_alphanumeric() || "-_./=,@+:".contains(it);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
