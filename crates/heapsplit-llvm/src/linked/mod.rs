//! What tying one module to the runtime needs to know of the others.
//!
//! Each module is [resolved](crate::Module::resolve) and reduced to an [`Outline`]. A [`Program`]
//! joins those, and gives each module its [`Surroundings`]. An edit to one module seldom changes
//! another's, so that what was compiled from them can be kept.
//!
//! This is a private part of the `heapsplit` command.

mod global_allocator;
mod outline;
mod program;
mod resolution;
mod surroundings;

pub use global_allocator::GlobalAllocator;
pub use outline::Outline;
pub use program::Program;
pub use resolution::Fate;
pub(crate) use surroundings::Facts;
pub use surroundings::{Surroundings, Tie};

use crate::{Allocators, Module};

impl Surroundings {
    /// For a module that is a whole executable. It mistakes C that links some Rust for Rust.
    pub(crate) fn of_whole(module: &Module<'_>, allocators: &Allocators) -> Self {
        let outlines = [&module.outline(allocators)];
        let program = Program::new(&outlines);
        let replaces_shims =
            (program.global_allocator(false)).is_some_and(|it| !it.keeps_running());
        let tie = Tie {
            replaces_shims,
            uses_malloc: !replaces_shims,
            probes_libraries: allocators.library_calls,
            ..Tie::default()
        };
        program.surroundings(tie).remove(0)
    }
}
