//! Running a program with the sampler.

mod program;

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use heapsplit_runtime::{EVERY_VARIABLE, SAMPLER_LIBRARY, SAMPLES_VARIABLE};
use tempfile::TempDir;

use crate::error::at;
use crate::{Error, cache};
pub use program::Program;

const LIBRARY: &str = "libheapsplit-sampler.so";
/// A signal can end the program before it writes, so it does so as often as it can afford to.
const SECONDS_BETWEEN_SNAPSHOTS: &str = "0.2";
const TIME_TO_ANSWER: Duration = Duration::from_millis(300);

/// A temporary folder for the samples of one run.
pub struct Sampling(TempDir);

impl Sampling {
    /// Makes the folder. A server may become another user, so any who knows its name can write to it.
    pub fn new() -> Result<Self, Error> {
        let outer = TempDir::with_prefix("heapsplit-").map_err(at(&env::temp_dir()))?;
        let this = Self(outer);
        let (outer, folder) = (this.0.path(), this.folder());
        let open = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode));
        (fs::create_dir(&folder).and_then(|()| open(&folder, 0o1777)))
            .and_then(|()| open(outer, 0o711))
            .map_err(at(&folder))?;
        Ok(this)
    }

    /// Where the files are.
    pub fn folder(&self) -> PathBuf {
        self.0.path().join("samples")
    }

    /// For a program that has the sampler linked in.
    pub fn direct(&self, command: &mut Command) {
        command.env(SAMPLES_VARIABLE, self.folder());
        if env::var_os(EVERY_VARIABLE).is_none() {
            command.env(EVERY_VARIABLE, SECONDS_BETWEEN_SNAPSHOTS);
        }
    }

    /// For any other. The sampler goes first, so that it stands in front of a preloaded allocator.
    pub fn preload(&self, command: &mut Command, program: &Program) -> Result<(), Error> {
        self.direct(command);
        let mut libraries = OsString::from(self.library()?);
        let others = program.also_preloaded().map(OsString::from);
        for other in others.into_iter().chain(env::var_os("LD_PRELOAD")) {
            libraries.extend([":".into(), other]);
        }
        command.env("LD_PRELOAD", libraries);
        Ok(())
    }

    /// It lies beside the samples, where any user can read it, unless that is no place for code.
    fn library(&self) -> Result<PathBuf, Error> {
        let can_be_listed = |it: &Path| {
            !it.as_os_str()
                .as_bytes()
                .iter()
                .any(|it| b" :".contains(it))
        };
        let path = self.0.path().join(LIBRARY);
        if can_be_listed(&path) && crate::process::may_hold_code(self.0.path()) {
            fs::write(&path, SAMPLER_LIBRARY).map_err(at(&path))?;
            fs::set_permissions(&path, Permissions::from_mode(0o644)).map_err(at(&path))?;
            return Ok(path);
        }
        let cached = cache::install(LIBRARY, SAMPLER_LIBRARY).filter(|it| can_be_listed(it));
        cached.map(|it| it.join(LIBRARY)).ok_or_else(|| {
            Error::Project("the sampler needs a folder that may hold code, with no space or colon in its path; set TMPDIR to one".into())
        })
    }

    /// Has each process write its samples now.
    pub fn request(&self) {
        if fs::write(self.folder().join("request"), "\n").is_ok() {
            thread::sleep(TIME_TO_ANSWER);
        }
    }

    /// Leaves the folder to processes that are still running, and returns it.
    pub fn keep(self) -> PathBuf {
        let folder = self.folder();
        drop(self.0.keep());
        folder
    }
}
