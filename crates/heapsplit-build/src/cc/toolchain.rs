//! Finding clang, and the lld and libLLVM that go with it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Error, Llvm};

/// The first lld that writes the merged module after optimising it.
const OLDEST: u32 = 19;
const NO_CLANG: Error = Error::NoClang { oldest: OLDEST };

/// An installed clang.
#[derive(Clone, Debug)]
pub struct Toolchain {
    clang: PathBuf,
    version: u32,
}

impl Toolchain {
    /// The clang that `HEAPSPLIT_CLANG` names, or else the newest on the path. One that has its
    /// lld is preferred.
    pub fn find() -> Result<Self, Error> {
        if let Some(name) = chosen("HEAPSPLIT_CLANG") {
            let clang = fs::canonicalize(&name).map_err(|error| {
                Error::Project(format!(
                    "cannot find HEAPSPLIT_CLANG, {}: {error}",
                    name.display()
                ))
            })?;
            return Self::at(clang).ok_or(NO_CLANG);
        }
        let entries =
            folders().flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten());
        let is_clang = |name: &str| name == "clang" || version_after("clang-", name).is_some();
        entries
            .filter(|entry| entry.file_name().to_str().is_some_and(is_clang))
            .filter_map(|entry| Self::at(fs::canonicalize(entry.path()).ok()?))
            .min_by_key(|it| (it.lld().is_err(), std::cmp::Reverse(it.version)))
            .ok_or(NO_CLANG)
    }

    /// The clang that a name or a path stands for, if that is one.
    pub(crate) fn named(name: &Path) -> Option<Self> {
        Self::at(fs::canonicalize(on_path(name).as_deref().unwrap_or(name)).ok()?)
    }

    /// Running clang is slow, so its version is read from its path where possible.
    fn at(clang: PathBuf) -> Option<Self> {
        let mut parts = clang.iter().rev().take(3).filter_map(|it| it.to_str());
        let named = parts.find_map(|it| version_after("clang-", it).or(version_after("llvm-", it)));
        let version = named.or_else(|| {
            let output = Command::new(&clang).arg("--version").output().ok()?;
            let text = String::from_utf8(output.stdout).ok()?;
            text.split_once("clang version ")?
                .1
                .split('.')
                .next()?
                .parse()
                .ok()
        })?;
        (version >= OLDEST).then_some(Self { clang, version })
    }

    /// The compiler's path.
    pub fn clang(&self) -> &Path {
        &self.clang
    }

    /// The compiler's major version.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// The linker that `HEAPSPLIT_LLD` names, or else clang's own.
    pub fn lld(&self) -> Result<PathBuf, Error> {
        chosen("HEAPSPLIT_LLD")
            .or_else(|| self.program("ld.lld"))
            .ok_or_else(|| Error::NoLld {
                clang: self.clang.clone(),
                version: self.version,
            })
    }

    /// One of LLVM's programs, such as `llvm-profdata`: beside clang, or else on the path.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        Some(self.clang.with_file_name(name))
            .filter(|it| it.is_file())
            .or_else(|| on_path(format!("{name}-{}", self.version)))
            .or_else(|| on_path(name))
    }

    /// Loads the libLLVM that clang itself loads, or else whichever [`Llvm::find`] picks.
    pub fn llvm(&self) -> Result<Llvm, Error> {
        let own = chosen("HEAPSPLIT_LIBLLVM")
            .is_none()
            .then(|| self.own_library());
        own.flatten().map_or_else(Llvm::find, |it| Llvm::load(&it))
    }

    /// Asks the dynamic loader, as `ldd` does. A clang that is linked statically may still come with one.
    fn own_library(&self) -> Option<PathBuf> {
        let mut clang = Command::new(&self.clang);
        let listing = clang
            .env("LD_TRACE_LOADED_OBJECTS", "1")
            .arg("--version")
            .output()
            .ok()?;
        let listing = String::from_utf8_lossy(&listing.stdout);
        let line = listing
            .lines()
            .find(|it| it.trim_start().starts_with("libLLVM"));
        let loaded = line.and_then(|it| Some(it.split_once(" => ")?.1.rsplit_once(" (")?.0.into()));
        let beside = self
            .clang
            .with_file_name(format!("../lib/libLLVM-{}.so", self.version));
        loaded.or(Some(beside).filter(|it| it.is_file()))
    }
}

fn version_after(prefix: &str, name: &str) -> Option<u32> {
    name.strip_prefix(prefix)?.parse().ok()
}

fn chosen(variable: &str) -> Option<PathBuf> {
    let name = PathBuf::from(env::var_os(variable).filter(|it| !it.is_empty())?);
    Some(on_path(&name).unwrap_or(name))
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).collect::<Vec<_>>().into_iter()
}

fn on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    folders()
        .map(|folder| folder.join(&name))
        .find(|it| it.is_file())
}
