//! Objects that hold bitcode beside their machine code, and whether the two still agree.
//!
//! `objcopy` and `ld -r` change the machine code alone. Such an object must be linked as machine code.

use memchr::memmem;
use object::{Object, ObjectSection, ObjectSymbol};

use crate::is_bitcode;

/// The bitcode that may take the place of one of clang's objects.
pub(crate) fn clangs_bitcode(contents: &[u8]) -> Option<&[u8]> {
    if is_bitcode(contents) {
        return Some(contents);
    }
    let object = object::File::parse(contents).ok()?;
    let bitcode = object.section_by_name(".llvm.lto")?.data().ok()?;
    // clang keeps the names of sections with those of symbols, and GNU's tools part them.
    let is_rewritten = object.section_by_name(".shstrtab").is_some();
    // The names come last in bitcode. The weak ones are too many to look for.
    let is_known = |name: &[u8]| {
        let unversioned = name.split(|&it| it == b'@').next().unwrap_or(name);
        memmem::rfind(bitcode, unversioned).is_some()
    };
    let mut defined =
        (object.symbols()).filter(|it| it.is_global() && !it.is_weak() && !it.is_undefined());
    (!is_rewritten && defined.all(|it| it.name_bytes().is_ok_and(is_known))).then_some(bitcode)
}

/// The same for one of rustc's.
pub(crate) fn rustcs_bitcode(contents: &[u8]) -> Option<&[u8]> {
    if is_bitcode(contents) {
        return Some(contents);
    }
    let object = object::File::parse(contents).ok()?;
    (object.section_by_name(".llvmbc")?.data().ok()).filter(|it| is_bitcode(it))
}
