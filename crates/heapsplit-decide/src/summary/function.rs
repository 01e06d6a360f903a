//! The functions that a module defines, and those that it only names.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::index::{FunctionIndex, SourceIndex};

/// Who can call a function by name, and whether the linker must keep this definition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Linkage {
    /// Only its own module can name it.
    #[default]
    Local,
    /// Any code can name it, and no other module defines it.
    Exported,
    /// The linker may pick another definition that behaves the same, as for an inline function.
    /// It can be copied, but only its copies are edited.
    Replaceable,
    /// The linker may pick another definition that behaves differently, as for a weak function.
    /// It is neither copied nor edited.
    Interposable,
    /// Only the summarised modules can name it, and no other defines it.
    Hidden,
    /// A shared library exports it, and the loader may send the library's own calls to another
    /// definition. So a call goes to a copy only after a [check](crate::Names::is_checked).
    Preemptible,
}

impl Linkage {
    /// Whether the linker keeps this definition, and refuses a second one like it.
    pub(crate) fn is_strong(self) -> bool {
        matches!(self, Self::Exported | Self::Hidden | Self::Preemptible)
    }
}

/// Another name by which other modules can call a function.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Alias {
    pub symbol: String,
    pub function: FunctionIndex,
}

/// An allocator of the program's own, which cannot be passed a hint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HintlessAllocator {
    pub symbol: String,
    pub drops_hints: bool,
}

/// A function that a module defines. By default it is local, and can be copied.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Function {
    pub(crate) symbol: String,
    pub(crate) size: u32,
    pub(crate) linkage: Linkage,
    pub(crate) address_taken: bool,
    pub(crate) copyable: bool,
    pub(crate) obstacle: Option<Cow<'static, str>>,
    pub(crate) source: Option<SourceIndex>,
}

impl Function {
    /// A function whose every copy costs `size`, usually its instruction count.
    pub fn new(symbol: impl Into<String>, size: u32) -> Self {
        Self {
            symbol: symbol.into(),
            size,
            linkage: Linkage::Local,
            address_taken: false,
            copyable: true,
            obstacle: None,
            source: None,
        }
    }

    /// Sets its linkage.
    pub fn linkage(mut self, linkage: Linkage) -> Self {
        self.linkage = linkage;
        self
    }

    /// Says whether the module uses it other than by calling it, so that a pointer can lead there.
    pub fn address_taken(mut self, address_taken: bool) -> Self {
        self.address_taken = address_taken;
        self
    }

    /// Says whether it can be copied.
    pub fn copyable(mut self, copyable: bool) -> Self {
        self.copyable = copyable;
        self
    }

    /// Tells the reader of a report what keeps it from being copied or edited.
    pub fn obstacle(mut self, words: impl Into<Cow<'static, str>>) -> Self {
        self.obstacle = Some(words.into());
        self
    }

    /// Says which function of the source it was compiled from. Without this, a profile must know
    /// it by its own symbol.
    pub fn source(mut self, source: SourceIndex) -> Self {
        self.source = Some(source);
        self
    }
}

/// A function that a module names but does not define. Another summary may define it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Import {
    pub(crate) symbol: String,
    pub(crate) address_taken: bool,
}

impl Import {
    /// A function that is only called.
    pub fn new(symbol: impl Into<String>) -> Self {
        Self {
            symbol: symbol.into(),
            address_taken: false,
        }
    }

    /// See [`Function::address_taken`].
    pub fn address_taken(mut self, address_taken: bool) -> Self {
        self.address_taken = address_taken;
        self
    }
}
