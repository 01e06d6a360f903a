//! Running a build's jobs: in parallel, through a cache, and here or on a farm.
//!
//! A job is bytes, and so is its result, which must depend on nothing but the job and the tools.

mod farm;
mod slots;
mod store;

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, fs};

use farm::Launcher;
pub use farm::serve;
pub use slots::Slots;
use store::Store;

use crate::{Error, Llvm};

/// What a job means. An error is its message.
pub type Work = fn(&Llvm, &[u8]) -> Result<Vec<u8>, String>;

/// Stands for a job in the cache.
#[derive(Clone, Copy)]
pub struct Key(blake3::Hash);

/// Runs the jobs of one build.
pub struct Runner {
    llvm: Llvm,
    work: Work,
    slots: Slots,
    store: Store,
    launcher: Option<Launcher>,
    /// Says which heapsplit and which LLVM this is.
    tools: String,
}

impl Runner {
    /// Takes the cache's place and size, and the launcher, from the environment.
    pub fn new(llvm: Llvm, slots: Slots, work: Work) -> Result<Self, Error> {
        let own = file_identity(&env::current_exe().unwrap_or_default());
        let (library, version) = (file_identity(llvm.path()), llvm.full_version());
        Ok(Self {
            tools: format!("{} {own} {version:?} {library}", farm::VERSION),
            store: Store::from_environment()?,
            launcher: Launcher::from_environment(&llvm),
            llvm,
            work,
            slots,
        })
    }

    /// What limits the jobs that run at once.
    pub fn slots(&self) -> &Slots {
        &self.slots
    }

    /// The key of the job that these describe in full.
    pub fn key(&self, parts: &[&[u8]]) -> Key {
        let mut hasher = blake3::Hasher::new();
        for part in [self.tools.as_bytes()].iter().chain(parts) {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        Key(hasher.finalize())
    }

    /// A job's result, if the cache has it whole.
    pub fn cached(&self, key: Key) -> Option<Vec<u8>> {
        self.store.get(key)
    }

    /// Runs a job, and keeps its result.
    pub fn run(&self, key: Key, job: &[u8]) -> Result<Vec<u8>, Error> {
        let result = match &self.launcher {
            Some(launcher) => launcher.run(job)?,
            None => (self.work)(&self.llvm, job).map_err(Error::Job)?,
        };
        self.store.put(key, &result);
        Ok(result)
    }

    /// Brings the cache within its size. Returns why results could not be kept, if they could not.
    pub fn tidy(&self) -> Option<Error> {
        self.store.trim()
    }
}

/// Tells one build of a tool from the next, which its version alone may not.
pub(crate) fn file_identity(path: &Path) -> String {
    let identity = |it: fs::Metadata| format!("{} {}.{}", it.len(), it.mtime(), it.mtime_nsec());
    fs::metadata(path).map(identity).unwrap_or_default()
}

/// `contents` after a checksum of them and of `subject`.
fn sealed(subject: blake3::Hash, contents: &[u8]) -> Vec<u8> {
    [
        blake3::keyed_hash(subject.as_bytes(), contents).as_bytes(),
        contents,
    ]
    .concat()
}

fn unsealed(subject: blake3::Hash, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let (sum, contents) = bytes.split_first_chunk::<{ blake3::OUT_LEN }>()?;
    (blake3::keyed_hash(subject.as_bytes(), contents) == *sum).then_some(())?;
    bytes.drain(..blake3::OUT_LEN);
    Some(bytes)
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|it| !it.is_empty())
}
