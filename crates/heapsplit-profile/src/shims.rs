//! Rust's allocator shims: the functions through which a program calls its global allocator.

/// One of the shims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(
    missing_docs,
    reason = "they are named after the methods of `GlobalAlloc`"
)]
pub enum RustShim {
    Alloc,
    AllocZeroed,
    Realloc,
    Dealloc,
}

impl RustShim {
    /// Every one.
    pub const ALL: [Self; 4] = [Self::Alloc, Self::AllocZeroed, Self::Realloc, Self::Dealloc];

    /// Its name in the source. In a symbol, rustc puts a prefix that holds a hash before it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Alloc => "__rust_alloc",
            Self::AllocZeroed => "__rust_alloc_zeroed",
            Self::Realloc => "__rust_realloc",
            Self::Dealloc => "__rust_dealloc",
        }
    }

    /// The shim that has this symbol, or this demangled name.
    pub fn named(symbol: &[u8]) -> Option<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|it| symbol.ends_with(it.name().as_bytes()))
    }

    /// Whether it returns a block, and so can take a hint.
    pub fn allocates(self) -> bool {
        self != Self::Dealloc
    }
}
