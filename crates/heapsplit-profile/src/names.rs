//! Function names, and the hashes that LLVM makes of them.

use std::fmt;

use md5::{Digest, Md5};

/// A symbol can refer to its own parts, so a short one can spell a name of exponential length.
const MAX_DEMANGLED_SIZE: usize = 1 << 20;

/// No symbol can hold this.
pub(crate) const TAG_SEPARATOR: char = '\0';

/// What compilers and this project append, after a dot, to the name of a copy or a part.
const CLONE_TAGS: &[&str] = &[
    "llvm",
    "part",
    "memprof",
    "cold",
    "isra",
    "constprop",
    "lto_priv",
    "specialized",
    "localalias",
];

/// LLVM's id for a function: the first 8 bytes of the MD5 of `name`, taken as it is.
pub fn guid(name: &[u8]) -> u64 {
    first_word(&Md5::digest(name))
}

/// LLVM's id for a frame, as `!callsite` and `!memprof` metadata hold it.
pub fn stack_id(guid: u64, line_offset: u32, column: u32) -> u64 {
    let mut record = [0; 16];
    record[..8].copy_from_slice(&guid.to_le_bytes());
    record[8..12].copy_from_slice(&line_offset.to_le_bytes());
    record[12..].copy_from_slice(&column.to_le_bytes());
    first_word(blake3::hash(&record).as_bytes())
}

fn first_word(digest: &[u8]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| digest[index]))
}

/// `name` without the suffixes that mark a copy, such as `.llvm.7`, `.memprof.1` or `.cold`.
///
/// `.__uniq.N` stays, since it tells static functions of one name apart.
pub fn base_name(mut name: &str) -> &str {
    while let Some(shorter) = strip_clone_suffix(name) {
        name = shorter;
    }
    name
}

fn strip_clone_suffix(name: &str) -> Option<&str> {
    let (mut stem, mut tag) = name.rsplit_once('.')?;
    if !tag.is_empty() && tag.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        (stem, tag) = stem.rsplit_once('.')?;
    }
    (!stem.is_empty() && CLONE_TAGS.contains(&tag)).then_some(stem)
}

/// A C++ or Rust symbol as its source spells it, without Rust's hash. A clone suffix is kept,
/// and a name that is not mangled comes back unchanged. So does a C++ name that would take
/// over a megabyte.
pub fn demangle(name: &str) -> String {
    let base = base_name(name);
    let symbol = base.split_once(".__uniq.").map_or(base, |(stem, _)| stem);
    match demangle_rust(symbol).or_else(|| demangle_cpp(symbol)) {
        Some(readable) => readable + &name[base.len()..],
        None if symbol.len() < base.len() => symbol.to_owned() + &name[base.len()..],
        None => name.to_owned(),
    }
}

fn demangle_rust(symbol: &str) -> Option<String> {
    // The demangler also takes names without the underscore, which here are C functions.
    let demangled = rustc_demangle::try_demangle(symbol).ok();
    demangled
        .filter(|_| symbol.starts_with('_'))
        .map(|name| format!("{name:#}"))
}

fn demangle_cpp(symbol: &str) -> Option<String> {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    if !symbol.starts_with("_Z") {
        return None;
    }
    let mut readable = Bounded(String::new());
    let symbol = cpp_demangle::Symbol::new(symbol).ok()?;
    symbol
        .structured_demangle(&mut readable, &Default::default())
        .ok()?;
    Some(readable.0)
}

/// Text that refuses to grow past [`MAX_DEMANGLED_SIZE`].
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_DEMANGLED_SIZE {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}
