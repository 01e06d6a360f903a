//! Objects that hold bitcode beside their machine code, and whether the two still agree.
//!
//! `objcopy` and `ld -r` change the machine code alone. Such an object must be linked as machine
//! code, and so must another build's ThinLTO object. lld takes the bitcode of all or of none, so it
//! is given copies in which that section has another name.

use std::fs;
use std::path::Path;

use memchr::memmem;
use object::{Object, ObjectSection, ObjectSymbol};

use super::archive;
use crate::is_bitcode;

const SECTION: &str = ".llvm.lto";

/// Bare, or beside the machine code that was made from it.
pub(super) fn holds_bitcode(contents: &[u8]) -> bool {
    is_bitcode(contents) || object::File::parse(contents).is_ok_and(|it| is_usable(&it))
}

fn is_usable(object: &object::File<'_>) -> bool {
    let Some(Ok(bitcode)) = object.section_by_name(SECTION).map(|it| it.data()) else {
        return false;
    };
    // clang keeps the names of sections with those of symbols, and GNU's tools part them.
    let is_rewritten = object.section_by_name(".shstrtab").is_some();
    // Only a module for full LTO has the flag that turns ThinLTO off.
    let is_whole = memmem::find(bitcode, b"ThinLTO").is_some();
    // The names come last in bitcode. The weak ones are too many to look for.
    let is_known = |name: &[u8]| {
        let unversioned = name.split(|&it| it == b'@').next().unwrap_or(name);
        memmem::rfind(bitcode, unversioned).is_some()
    };
    let mut defined =
        (object.symbols()).filter(|it| it.is_global() && !it.is_weak() && !it.is_undefined());
    !is_rewritten && is_whole && defined.all(|it| it.name_bytes().is_ok_and(is_known))
}

/// Hides the object's bitcode if it must not be used, and says whether it did.
fn hide_in(contents: &mut [u8]) -> bool {
    let name_at = object::File::parse(&*contents).ok().and_then(|object| {
        let name = object.section_by_name(SECTION)?.name_bytes().ok()?;
        (!is_usable(&object)).then(|| name.as_ptr().addr() - contents.as_ptr().addr())
    });
    name_at.inspect(|&at| contents[at] = b'_').is_some()
}

/// What to link in place of an object or an archive, if it has bitcode that must not be used.
pub(super) fn stand_in(path: &Path, is_archive: bool) -> Option<Vec<u8>> {
    if !is_archive {
        let mut contents = fs::read(path).ok()?;
        return hide_in(&mut contents).then_some(contents);
    }
    let mut members = archive::members(path)?;
    let hidden = members.iter_mut().map(|it| hide_in(&mut it.contents));
    (hidden.filter(|&it| it).count() > 0).then(|| archive::of(&members))
}
