//! What one module is told of the program.

use serde::{Deserialize, Serialize};

use crate::known::Role;

/// How a program reaches the runtime.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tie {
    /// Whether calls to Rust's shims go straight to it.
    pub replaces_shims: bool,
    /// Whether any allocation reaches it through `malloc`, and so needs a scope for its hint.
    pub uses_malloc: bool,
    /// Whether the shims themselves do no more than call `malloc`.
    pub has_default_allocator: bool,
    /// Whether the recorder watches for blocks that reach a library through a pointer.
    pub probes_libraries: bool,
    /// Whether this is a shared library, whose host may have no runtime.
    pub is_library: bool,
    /// Whether a shared library may set the scope of this executable's runtime.
    pub hosts_libraries: bool,
}

/// All that the rewriting of one module depends on in the others, apart from the plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Surroundings {
    pub(crate) tie: Tie,
    /// For each symbol of the module.
    pub(crate) symbols: Vec<Facts>,
    /// For the symbols that several functions of the source share, the one that keeps it in a profile.
    pub(crate) first_definitions: Vec<(u64, u64)>,
}

/// What is known of a symbol once calls are followed through all modules.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub role: Role,
    /// Whether it is a function of some module. The rest are about that function.
    pub is_in_program: bool,
    pub body_may_allocate: bool,
    /// Whether its tail calls can lead to a cycle or through a pointer, as an interpreter's do.
    pub is_endless: bool,
    /// Whether it is an `ifunc`'s resolver, or another module calls it on behalf of one.
    pub starts_early: bool,
    pub address_taken: bool,
    pub is_visible: bool,
}

impl Facts {
    /// Whether a call to it can lead to an allocation.
    pub fn may_allocate(self) -> bool {
        match self.role {
            Role::Allocator => true,
            Role::Frees => false,
            _ if self.is_in_program => self.body_may_allocate,
            role => role != Role::Plain,
        }
    }
}
