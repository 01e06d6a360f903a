//! The functions of libraries that we know by their names.

use heapsplit_profile::RustShim;
use serde::{Deserialize, Serialize};

use crate::Allocators;
use crate::glibc::is_among;

/// Common library functions that neither allocate nor call back.
pub(crate) const PLAIN: &[&str] = &[
    "memcpy",
    "mempcpy",
    "memmove",
    "memset",
    "memcmp",
    "bcmp",
    "memchr",
    "strlen",
    "strcmp",
    "strncmp",
    "strchr",
    "strcpy",
    "__errno_location",
    "__ctype_b_loc",
    "__stack_chk_fail",
    "pow",
    "fmod",
];

/// libstdc++'s functions that allocate text start with these. They hand the blocks to the
/// program, whose accesses to them are seen.
const STRING_FUNCTIONS: &[&str] = &[
    "_ZNSt7__cxx1112basic_string",
    "_ZNKSt7__cxx1112basic_string",
    "_ZStpl",
    "_ZSt7getline",
    "_ZNSt13runtime_errorC",
    "_ZNSt11logic_errorC",
];
/// These C functions do the same.
const GIVERS: &[&str] = &["asprintf", "vasprintf", "getline", "getdelim", "realpath"];

/// What a function's name says of it. The last three count only if the program does not define it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    Allocator,
    Frees,
    /// It neither allocates nor calls back.
    Plain,
    /// It hands the blocks that it allocates to the program.
    GivesBlocks,
    Unknown,
}

impl Role {
    pub fn of(name: &[u8], allocators: &Allocators) -> Self {
        let is_string_function = STRING_FUNCTIONS
            .iter()
            .any(|it| name.starts_with(it.as_bytes()));
        match name {
            _ if allocators.contains(name) => Self::Allocator,
            _ if frees(name) => Self::Frees,
            _ if is_among(name, PLAIN) => Self::Plain,
            _ if is_string_function || is_among(name, GIVERS) => Self::GivesBlocks,
            _ => Self::Unknown,
        }
    }
}

pub(crate) fn frees(name: &[u8]) -> bool {
    matches!(
        name,
        b"free"
            | b"free_sized"
            | b"free_aligned_sized"
            | b"cfree"
            | b"__libc_free"
            | [b'_', b'Z', b'd', b'l' | b'a', b'P', b'v', ..]
    ) || RustShim::named(name) == Some(RustShim::Dealloc)
}

pub(crate) fn is_shim(name: &[u8]) -> bool {
    RustShim::named(name).is_some()
}
