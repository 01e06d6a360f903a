//! The code that heapsplit links into programs, as object files.
//!
//! The objects are built from the `no_std` sources in `native/`, with mimalloc. They need only
//! libc, and go into executables for x86-64 Linux with glibc.
//!
//! This is a private part of the `heapsplit` command, which pins its exact version. It has no
//! public Rust API: programs see only `heapsplit.h` and the documented environment variables.
#![doc(hidden)]

mod exports;

pub use exports::MALLOC_FAMILY;

/// What the compiler driver needs after a runtime's object.
pub const LINK_ARGUMENTS: &[&str] = &["-lpthread"];

/// Patterns for the symbols that shared libraries look for in their host. Both must export them.
pub const SHARED_SYMBOLS: &[&str] = &["heapsplit_scope", "heapsplit_record_*"];

/// `heapsplit.h`, which declares the hinted allocation functions for C and C++.
pub const HEADER: &str = include_str!("../include/heapsplit.h");

/// The environment variable that names the file which the recorder adds its run to.
pub const PROFILE_VARIABLE: &str = "HEAPSPLIT_PROFILE";

/// The environment variable that names the folder which the sampler writes its files to.
pub const SAMPLES_VARIABLE: &str = "HEAPSPLIT_SAMPLES";

/// The environment variable that gives the seconds between two writes of a running program's profile.
pub const EVERY_VARIABLE: &str = "HEAPSPLIT_EVERY_SECONDS";

/// The environment variable that makes the heaps report their bytes at exit: `1` for standard
/// error, or a file to append to.
pub const STATS_VARIABLE: &str = "HEAPSPLIT_STATS";

/// The environment variable, `BLOCKS,PARENT`, that makes a child of that process stop itself after
/// every so many allocations. It works only with [`STATS_VARIABLE`].
pub const PAUSES_VARIABLE: &str = "HEAPSPLIT_PAUSES";

/// What serves a program's allocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Runtime {
    /// Writes a heap profile. It needs an instrumented module.
    Recorder,
    /// Keeps a heap for each kind of memory.
    Heaps,
    /// Samples a Rust program's allocations, and leaves them to its own allocator.
    Sampler,
}

/// Which allocation functions a runtime replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// Only the global allocator. libc's `malloc` is left alone.
    Rust,
    /// The whole process's `malloc` family, and through it `operator new`.
    C,
    /// None: a shared library uses its host's runtime, and carries only stand-ins for a host that has none.
    Library,
}

macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

/// The sampler as a library to preload. It is empty if this platform has no runtime.
pub const SAMPLER_LIBRARY: &[u8] = built!("sampler.so");

impl Runtime {
    /// One relocatable object file, or `None` if this platform has no runtime.
    ///
    /// Its only global symbols start with `heapsplit_`, or are those that `language` replaces.
    pub fn object(self, language: Language) -> Option<&'static [u8]> {
        let object: &[u8] = match (self, language) {
            (Self::Recorder, Language::Rust) => built!("recorder-rust.o"),
            (Self::Recorder, Language::C) => built!("recorder-c.o"),
            (Self::Heaps, Language::Rust) => built!("heaps-rust.o"),
            (Self::Heaps, Language::C) => built!("heaps-c.o"),
            (Self::Recorder, Language::Library) => built!("recorder-library.o"),
            (Self::Heaps, Language::Library) => built!("heaps-library.o"),
            (Self::Sampler, _) => built!("sampler.o"),
        };
        (!object.is_empty()).then_some(object)
    }
}
