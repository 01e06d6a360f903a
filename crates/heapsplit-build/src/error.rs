//! What can go wrong.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

/// Why a step of a build failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The host or target is not supported.
    #[error("cannot build for {0}: only x86_64-unknown-linux-gnu is supported")]
    Platform(String),
    /// The project, or its toolchain, cannot be built as asked.
    #[error("{0}")]
    Project(String),
    /// The sampler cannot be preloaded into a program.
    #[error("cannot sample {}: {cause}", program.display())]
    Unsampled {
        /// The program.
        program: PathBuf,
        /// Why, and what to do.
        cause: &'static str,
    },
    /// Another program failed, and has said why.
    #[error("{name} failed ({status})")]
    Tool {
        /// The program.
        name: String,
        /// How it ended.
        status: ExitStatus,
    },
    /// Cargo failed to build, and has said why, unless it was asked to say so in JSON.
    #[error("cargo failed ({status})")]
    Cargo {
        /// How it ended.
        status: ExitStatus,
        /// Its standard output.
        messages: Vec<u8>,
    },
    /// A file cannot be read, written or run.
    #[error("cannot use {}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// Why.
        source: io::Error,
    },
    /// No suitable clang is installed.
    #[error(
        "found no clang {oldest} or later; install one (on Debian: apt install clang-22 lld-22), \
         or set HEAPSPLIT_CLANG to its path"
    )]
    NoClang {
        /// The oldest major version that would do.
        oldest: u32,
    },
    /// clang has no lld to go with it.
    #[error(
        "found no ld.lld for {}; install it (on Debian: apt install lld-{version}), or set \
         HEAPSPLIT_LLD to its path",
        clang.display()
    )]
    NoLld {
        /// The compiler.
        clang: PathBuf,
        /// Its major version.
        version: u32,
    },
    /// lld failed.
    #[error("the link failed\n{0}")]
    Link(String),
    /// A module's job failed, here or on a worker.
    #[error("{0}")]
    Job(String),
    /// No libLLVM is installed.
    #[error(
        "found no libLLVM in the Rust toolchain or under /usr/lib; install Rust with rustup, or \
         your system's LLVM package, or set HEAPSPLIT_LIBLLVM to the library's path"
    )]
    NoLlvm,
    /// A library cannot serve as libLLVM.
    #[error("cannot use {} as libLLVM ({reason}); set HEAPSPLIT_LIBLLVM to the shared library of LLVM 17 or later", path.display())]
    Load {
        /// The library.
        path: PathBuf,
        /// What the loader said.
        reason: String,
    },
    /// The bitcode comes from a later LLVM than the one loaded.
    #[error("it was written by LLVM {needed}, but {} is LLVM {found}; install a newer one, or set HEAPSPLIT_LIBLLVM to its path", path.display())]
    TooOld {
        /// The library.
        path: PathBuf,
        /// Its major version.
        found: u32,
        /// The major version that wrote the bitcode.
        needed: u32,
    },
    /// LLVM refused a module.
    #[error("LLVM cannot {action} the module: {message}")]
    Llvm {
        /// What it was asked to do.
        action: &'static str,
        /// What it said.
        message: String,
    },
}

/// Blames an I/O error on a file.
pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Error + use<> {
    let path = path.to_owned();
    |source| Error::Io { path, source }
}
