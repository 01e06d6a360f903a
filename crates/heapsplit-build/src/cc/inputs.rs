//! Which inputs of a link held bitcode, and what takes their place in the second link.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::archive;
use super::fat::{self, holds_bitcode};
use super::link_options::file_name;
use crate::{Error, is_bitcode};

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

/// The bitcode of a link, merged and optimised.
pub struct Merged {
    bitcode: Vec<u8>,
    /// Each input that held bitcode, and the linker arguments for what else it held.
    pub(super) replaced: BTreeMap<PathBuf, Vec<OsString>>,
    opaque: BTreeSet<String>,
}

impl Merged {
    /// `None` if no input was bitcode. `trace` is what lld printed, and `save` keeps a file.
    pub(super) fn new(
        bitcode: Vec<u8>,
        trace: &[u8],
        stand_ins: &StandIns,
        save: impl Fn(&str, &[u8]) -> Result<OsString, Error>,
    ) -> Result<Option<Self>, Error> {
        let mut merged = Self {
            bitcode,
            replaced: BTreeMap::new(),
            opaque: BTreeSet::new(),
        };
        for (path, members) in loaded_files(trace) {
            let path = stand_ins.get(path).map_or(path, PathBuf::as_path);
            merged.sort_input(path, &members, &save)?;
        }
        Ok((!merged.replaced.is_empty() && is_bitcode(&merged.bitcode)).then_some(merged))
    }

    /// The module.
    pub fn bitcode(&self) -> &[u8] {
        &self.bitcode
    }

    /// The inputs that are machine code, apart from the C library's own.
    pub fn opaque_inputs(&self) -> impl Iterator<Item = &str> {
        self.opaque.iter().map(String::as_str)
    }

    /// Notes whether a file is bitcode. An archive that has some is replaced by its other members.
    fn sort_input(
        &mut self,
        path: &Path,
        loaded: &BTreeSet<&[u8]>,
        save: &impl Fn(&str, &[u8]) -> Result<OsString, Error>,
    ) -> Result<(), Error> {
        let name = file_name(path.as_os_str());
        let is_standard = STANDARD_FILES.iter().any(|it| name.starts_with(it));
        let members = (!loaded.is_empty())
            .then(|| archive::members(path))
            .flatten()
            .unwrap_or_default();
        if loaded.is_empty()
            && !name.contains(".so")
            && fs::read(path).is_ok_and(|it| holds_bitcode(&it))
        {
            self.replaced.insert(path.into(), Vec::new());
        } else if members.iter().any(|it| holds_bitcode(&it.contents)) {
            let (mut needed, mut spare) = (Vec::new(), Vec::new());
            let native = members
                .iter()
                .filter(|it| it.contents.starts_with(b"\x7fELF") && !holds_bitcode(&it.contents));
            for (member, index) in native.zip(0..) {
                let member_name = file_name(OsStr::from_bytes(&member.name));
                let copy = save(
                    &format!("{}-{index}-{member_name}", self.replaced.len()),
                    &member.contents,
                )?;
                if loaded.contains(&member.name[..]) {
                    self.opaque.insert(format!("{name}({member_name})"));
                    needed.push(copy);
                } else {
                    spare.extend(["--start-lib".into(), copy, "--end-lib".into()]);
                }
            }
            self.replaced.insert(path.into(), [needed, spare].concat());
        } else if !is_standard {
            self.opaque.insert(name);
        }
        Ok(())
    }
}

/// For each copy that lld reads in place of an input, that input. See [`fat`].
pub(super) type StandIns = BTreeMap<PathBuf, PathBuf>;

/// `trace` is what lld printed, and `save` keeps a file.
pub(super) fn stand_ins(
    trace: &[u8],
    save: impl Fn(&str, &[u8]) -> Result<OsString, Error>,
) -> Result<StandIns, Error> {
    let mut copies = StandIns::new();
    for (path, members) in loaded_files(trace) {
        let name = file_name(path.as_os_str());
        if !name.contains(".so")
            && let Some(contents) = fat::stand_in(path, !members.is_empty())
        {
            let copy = save(&format!("input-{}", copies.len()), &contents)?;
            copies.insert(copy.into(), path.into());
        }
    }
    Ok(copies)
}

/// Reads lld's `--trace`: a line for each file, or `ARCHIVE(MEMBER)`.
fn loaded_files(trace: &[u8]) -> BTreeMap<&Path, BTreeSet<&[u8]>> {
    let path = |bytes| Path::new(OsStr::from_bytes(bytes));
    let mut files: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for line in trace.split(|&byte| byte == b'\n') {
        let mut brackets = (0..line.len()).filter(|&at| line[at] == b'(' && line.ends_with(b")"));
        if path(line).is_file() {
            files.entry(path(line)).or_default();
        } else if let Some(at) = brackets.find(|&at| path(&line[..at]).is_file()) {
            files
                .entry(path(&line[..at]))
                .or_default()
                .insert(&line[at + 1..line.len() - 1]);
        }
    }
    files
}
