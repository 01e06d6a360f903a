//! Which inputs of a link hold bitcode, and what takes their place.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use heapsplit_runtime::SHARED_SYMBOLS;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};

use super::link_options::{file_name, names, replacing};
use crate::Error;
use crate::thin::archive::{self, Member};
use crate::thin::fat::clangs_bitcode;
use crate::thin::{Argument, Bitcode, Origin};

/// The parts of the C and C++ toolchain that every program links.
const STANDARD_FILES: &[&str] = &[
    "crt",
    "Scrt",
    "rcrt",
    "gcrt",
    "ld-linux",
    "libc.",
    "libc_nonshared.",
    "libm.",
    "libm-",
    "libmvec.",
    "libgcc",
    "libpthread.",
    "libdl.",
    "librt.",
    "libclang_rt.",
];

/// Keeps a file, and returns its path.
type Save<'a> = &'a dyn Fn(&str, &[u8]) -> Result<OsString, Error>;

/// The files that a link loads.
#[derive(Default)]
pub(super) struct Sorted {
    /// Each that holds bitcode, and the arguments that take its place.
    replaced: BTreeMap<PathBuf, Vec<Argument<Bitcode>>>,
    /// Those that are machine code, apart from the C library's own.
    pub opaque: BTreeSet<String>,
}

impl Sorted {
    /// `trace` is what lld printed.
    pub fn new(trace: &[u8], save: Save<'_>) -> Result<Self, Error> {
        let mut sorted = Self::default();
        for (path, loaded) in loaded_files(trace) {
            let name = file_name(path.as_os_str());
            let is_standard = STANDARD_FILES.iter().any(|it| name.starts_with(it));
            let replacement = if !loaded.is_empty() {
                sorted.members_of(path, &loaded, save)?
            } else if name.contains(".so") && !name.ends_with(".o") {
                if !is_standard && is_ours(path) {
                    continue;
                }
                None
            } else {
                let contents = fs::read(path).unwrap_or_default();
                module(path.display().to_string(), &contents).map(|it| vec![Argument::Module(it)])
            };
            match replacement {
                Some(arguments) => _ = sorted.replaced.insert(path.into(), arguments),
                None if is_standard => {}
                None => _ = sorted.opaque.insert(name),
            }
        }
        Ok(sorted)
    }

    /// The files that hold bitcode.
    pub fn replaced(&self) -> Vec<PathBuf> {
        self.replaced.keys().cloned().collect()
    }

    /// Takes an archive apart if it has bitcode. The members that lld loaded come first, in that
    /// order. The others stay at hand, since bitcode may need what its machine code did not.
    fn members_of(
        &mut self,
        path: &Path,
        loaded: &[&[u8]],
        save: Save<'_>,
    ) -> Result<Option<Vec<Argument<Bitcode>>>, Error> {
        let mut members = archive::members(path).unwrap_or_default();
        if !members
            .iter()
            .any(|it| clangs_bitcode(&it.contents).is_some())
        {
            return Ok(None);
        }
        // For each name: when it was first loaded, and how many members that have it were not.
        let mut by_name: BTreeMap<Vec<u8>, (usize, isize)> = BTreeMap::new();
        for (turn, name) in loaded.iter().enumerate() {
            by_name.entry(name.to_vec()).or_insert((turn, 0)).1 -= 1;
        }
        for member in &members {
            by_name
                .entry(member.name.clone())
                .or_insert((usize::MAX, 0))
                .1 += 1;
        }
        members.sort_by_key(|it| by_name[&it.name].0);
        let mut arguments = Vec::new();
        for (member @ Member { name, contents }, index) in members.iter().zip(0..) {
            let is_needed = by_name[name].1 <= 0;
            let own = file_name(OsStr::from_bytes(name));
            if let Some(module) = module(format!("{}({own})", path.display()), contents) {
                arguments.push(if is_needed {
                    Argument::Module(module)
                } else {
                    Argument::Spare(module)
                });
            } else if contents.starts_with(b"\x7fELF") {
                // It stays in an archive of the same name, which `--exclude-libs` and linker scripts go by.
                let place = format!(
                    "{}-{index}/{}",
                    self.replaced.len(),
                    file_name(path.as_os_str())
                );
                let copy = save(&place, &archive::of_one(member))?;
                let words = match is_needed {
                    true => vec![
                        "--push-state".into(),
                        "--whole-archive".into(),
                        copy,
                        "--pop-state".into(),
                    ],
                    false => vec![copy],
                };
                arguments.extend(words.into_iter().map(Argument::Plain));
                let label = format!("{}({own})", file_name(path.as_os_str()));
                self.opaque.extend(is_needed.then_some(label));
            }
        }
        Ok(Some(arguments))
    }

    /// The link's arguments, with the bitcode in place of the files that held it.
    pub fn substitute(mut self, given: &[OsString]) -> Vec<Argument<Bitcode>> {
        let mut by_name: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for path in self.replaced.keys() {
            by_name
                .entry(file_name(path.as_os_str()))
                .or_default()
                .push(path.clone());
        }
        let mut arguments = Vec::new();
        for word in given {
            let candidates = by_name.get(&sought_name(word)).into_iter().flatten();
            let path = candidates.into_iter().find(|path| names(word, path));
            match path.and_then(|it| self.replaced.get_mut(it)) {
                Some(replacement) => arguments.append(replacement),
                None => arguments.push(Argument::Plain(word.clone())),
            }
        }
        // A linker script, or a spelling that we do not know, may name an input too.
        for (path, replacement) in self.replaced {
            arguments.extend(replacement);
            arguments.push(Argument::Plain(replacing(&path, "/dev/null".as_ref())));
        }
        arguments
    }
}

/// Whether a shared library was built to record, or has hints.
fn is_ours(library: &Path) -> bool {
    let has_stand_ins = |data: &ReadCache<fs::File>| {
        let symbols = ElfFile64::<Endianness, _>::parse(data).ok()?;
        let mut names = symbols.dynamic_symbols().filter_map(|it| it.name().ok());
        Some(names.any(|it| SHARED_SYMBOLS.contains(&it)))
    };
    fs::File::open(library).is_ok_and(|it| has_stand_ins(&ReadCache::new(it)) == Some(true))
}

/// The name of the file that an argument may stand for.
fn sought_name(word: &OsStr) -> String {
    match word.as_bytes() {
        [b'-', b'l', b':', name @ ..] => file_name(OsStr::from_bytes(name)),
        [b'-', b'l', name @ ..] => file_name(OsStr::from_bytes(&[b"lib", name, b".a"].concat())),
        _ => file_name(word),
    }
}

fn module(label: String, object: &[u8]) -> Option<Bitcode> {
    Some(Bitcode {
        label,
        origin: Origin::Clang,
        contents: clangs_bitcode(object)?.to_vec(),
    })
}

/// Reads lld's `--trace`: a line for each file, or `ARCHIVE(MEMBER)`.
fn loaded_files(trace: &[u8]) -> BTreeMap<&Path, Vec<&[u8]>> {
    let path = |bytes| Path::new(OsStr::from_bytes(bytes));
    let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for line in trace.split(|&byte| byte == b'\n') {
        let mut brackets = (0..line.len()).filter(|&at| line[at] == b'(' && line.ends_with(b")"));
        if path(line).is_file() {
            files.entry(path(line)).or_default();
        } else if let Some(at) = brackets.find(|&at| path(&line[..at]).is_file()) {
            let members = files.entry(path(&line[..at])).or_default();
            members.push(&line[at + 1..line.len() - 1]);
        }
    }
    files
}
