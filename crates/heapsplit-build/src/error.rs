//! What can go wrong.

use std::path::PathBuf;

/// Why a step of a build failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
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
