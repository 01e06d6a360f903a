//! Building C and C++ with clang and lld.
//!
//! [`Toolchain::compiler`] runs clang so that it writes bitcode and calls a program of ours as its
//! linker. That program uses a [`Link`] to merge the bitcode into one module, and to link the
//! object made from it in the bitcode's place.

mod archive;
mod arguments;
mod compile;
mod link;
mod prepare;
mod toolchain;

use std::path::PathBuf;

pub use compile::is_probe;
pub use link::{Link, Merged, Product};
pub use prepare::prepare;
pub use toolchain::Toolchain;

/// Why a C or C++ build cannot go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No suitable clang is installed.
    #[error(
        "found no clang {} or later; install one (on Debian: apt install clang-22 lld-22), or \
         set HEAPSPLIT_CLANG to its path",
        toolchain::OLDEST
    )]
    NoClang,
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
    /// A file or program cannot be used.
    #[error("cannot {action} {}", path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file or program.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// lld failed.
    #[error("the link failed\n{0}")]
    Link(String),
    /// The link asks for something that cannot work.
    #[error("{0}")]
    Unsupported(&'static str),
}

/// For `map_err`.
fn failed(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Io {
        action,
        path: path.into(),
        source,
    }
}
