//! Which functions allocate.

use heapsplit_graph::AllocType;
use heapsplit_profile::RustShim;

/// The suffix of the `operator new` forms that take a hint, as tcmalloc defines them.
pub(crate) const HOT_COLD_SUFFIX: &[u8] = b"12__hot_cold_t";

const C_FUNCTIONS: &[&str] = &[
    "malloc",
    "calloc",
    "realloc",
    "reallocarray",
    "aligned_alloc",
    "posix_memalign",
    "memalign",
    "valloc",
    "pvalloc",
    "strdup",
    "strndup",
    "__libc_malloc",
    "__libc_calloc",
    "__libc_realloc",
    "__libc_memalign",
    "__libc_valloc",
    "__libc_pvalloc",
    "__strdup",
    "__strndup",
    "__size_returning_new",
    "__size_returning_new_aligned",
];
const NEW_PARAMETERS: &[&str] = &[
    "",
    "RKSt9nothrow_t",
    "St11align_val_t",
    "St11align_val_tRKSt9nothrow_t",
];

/// The functions whose calls get hints: every `operator new`, the `malloc` family, Rust's
/// allocator shims, and any that are added.
#[derive(Clone, Debug, Default)]
pub struct Allocators {
    added: Vec<String>,
    pub(crate) library_calls: bool,
}

impl Allocators {
    /// The built-in set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a function by its symbol name. Its own body is then no longer looked into.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>) -> Self {
        self.added.push(name.into());
        self
    }

    /// Lets any direct call that leaves the module take the hint for what it allocates.
    /// Only [`Delivery::Runtime`](crate::Delivery::Runtime) delivers these, and not in Rust.
    #[must_use]
    #[doc(hidden)]
    pub fn with_library_calls(mut self) -> Self {
        self.library_calls = true;
        self
    }

    pub(crate) fn contains(&self, name: &[u8]) -> bool {
        is_built_in(name) || self.added.iter().any(|added| added.as_bytes() == name)
    }
}

pub(crate) fn is_built_in(name: &[u8]) -> bool {
    is_plain_new(without_hint(name))
        || C_FUNCTIONS.iter().any(|known| known.as_bytes() == name)
        || RustShim::named(name).is_some_and(RustShim::allocates)
}

pub(crate) fn without_hint(name: &[u8]) -> &[u8] {
    name.strip_suffix(HOT_COLD_SUFFIX)
        .filter(|plain| is_plain_new(plain))
        .unwrap_or(name)
}

pub(crate) fn takes_hint(name: &[u8]) -> bool {
    without_hint(name).len() < name.len()
}

pub(crate) fn is_plain_new(name: &[u8]) -> bool {
    let [b'_', b'Z', b'n', b'w' | b'a', b'm' | b'j', parameters @ ..] = name else {
        return false;
    };
    NEW_PARAMETERS
        .iter()
        .any(|known| known.as_bytes() == parameters)
}

/// Each type's value of the `"memprof"` attribute, and its `__hot_cold_t` argument. LLVM knows only
/// the first three; the others count as not-cold to it and to tcmalloc.
const SPELLINGS: [(AllocType, &str, u8); 5] = [
    (AllocType::NotCold, "notcold", 128),
    (AllocType::Cold, "cold", 1),
    (AllocType::Hot, "hot", 254),
    (AllocType::MidLived, "midlived", 160),
    (AllocType::LongLived, "longlived", 144),
];

pub(crate) fn spelling(hint: AllocType) -> (&'static str, u8) {
    let &(_, word, byte) = SPELLINGS
        .iter()
        .find(|it| it.0 == hint)
        .unwrap_or(&SPELLINGS[0]);
    (word, byte)
}

pub(crate) fn hint_from_word(word: &[u8]) -> AllocType {
    SPELLINGS
        .iter()
        .find(|it| it.1.as_bytes() == word)
        .map_or(AllocType::NotCold, |it| it.0)
}

pub(crate) fn hint_from_byte(byte: u8) -> AllocType {
    let unlisted = if byte < 64 {
        AllocType::Cold
    } else {
        AllocType::NotCold
    };
    SPELLINGS
        .iter()
        .find(|it| it.2 == byte)
        .map_or(unlisted, |it| it.0)
}
