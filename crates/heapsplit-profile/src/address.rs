//! Where a profile says that a call is: in which binary, and where in it.

use std::path::Path;

use crate::Binary;

/// The starts of the names of the libraries that no build of ours would change.
const SYSTEM_LIBRARIES: &[&str] = &[
    "libc.so",
    "libc-2",
    "ld-linux",
    "ld-2",
    "libm.so",
    "libpthread",
    "libdl",
    "libstdc++.so",
    "libc++.so",
    "libc++abi.so",
    "libgcc_s",
    "libjemalloc",
    "libtcmalloc",
    "libmimalloc",
    "libclang_rt.",
    "linux-vdso",
    "[",
];

/// A program or a library, as a profile names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Module {
    pub path: String,
    /// In hexadecimal, or empty if it is not known.
    pub build_id: String,
}

/// Where a call is in its binary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address {
    /// As the binary's own tables have it.
    Virtual(u64),
    FileOffset(u64),
}

impl Module {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_system(&self) -> bool {
        SYSTEM_LIBRARIES
            .iter()
            .any(|it| self.name().starts_with(it))
    }

    pub fn open(&self, path: &Path) -> Option<Binary> {
        // A profile could name a pipe.
        let binary = path.is_file().then(|| Binary::open(path).ok())??;
        (self.build_id.is_empty() || binary.build_id_text() == self.build_id).then_some(binary)
    }
}
