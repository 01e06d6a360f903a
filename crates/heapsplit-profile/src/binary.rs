//! A profiled program or library: its build id, its code's addresses and its debug info.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use gimli::{EndianSlice, RunTimeEndian, SectionId};
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};

use crate::{Error, base_name};

pub(crate) type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

const ELF_MAGIC: &[u8] = b"\x7fELF";

/// An ELF program or library, or its separate debug file.
pub struct Binary {
    path: PathBuf,
    build_id: Option<Vec<u8>>,
    code: Vec<Range<u64>>,
    /// Functions, sorted by address.
    symbols: Vec<Symbol>,
    is_stripped: bool,
    /// Each segment's bytes in the file, and its address.
    segments: Vec<(Range<u64>, u64)>,
    debug_link: Option<String>,
    endian: RunTimeEndian,
    sections: gimli::DwarfSections<Vec<u8>>,
}

struct Symbol {
    addresses: Range<u64>,
    name: String,
}

impl std::fmt::Debug for Binary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Binary")
            .field("build_id", &self.build_id)
            .finish_non_exhaustive()
    }
}

impl Binary {
    /// Reads the file's symbols and debug info.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (mut file, mut data) = (File::open(path)?, Vec::new());
        // Other input is refused by its start, even if it never ends.
        (&file)
            .take(ELF_MAGIC.len() as u64)
            .read_to_end(&mut data)?;
        if data == ELF_MAGIC {
            file.read_to_end(&mut data)?;
        }
        Self::parse(path, &data).map_err(|cause| {
            Error::unusable_binary(format!(
                "not a whole ELF program ({cause}); pass the program that was profiled"
            ))
        })
    }

    fn parse(path: &Path, data: &[u8]) -> object::Result<Self> {
        let file = object::File::parse(data)?;
        let load = |id: SectionId| match file.section_by_name(id.name()) {
            // Variables' locations are large, and of no use here.
            Some(section) if !matches!(id, SectionId::DebugLoc | SectionId::DebugLocLists) => {
                section.uncompressed_data().map(|data| data.into_owned())
            }
            _ => Ok(Vec::new()),
        };
        // A separate debug file keeps `.text`'s address, but not its kind.
        let code = file
            .sections()
            .filter(|section| section.kind() == SectionKind::Text || section.name() == Ok(".text"));
        let functions = file
            .symbols()
            .chain(file.dynamic_symbols())
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() > 0);
        let symbols = functions.filter_map(|symbol| {
            let addresses = symbol.address()..symbol.address().saturating_add(symbol.size());
            Some(Symbol {
                addresses,
                name: symbol.name().ok()?.to_owned(),
            })
        });
        let mut symbols: Vec<_> = symbols.collect();
        symbols.sort_by_key(|symbol| symbol.addresses.start);
        let segments = file.segments().map(|segment| {
            let (start, size) = segment.file_range();
            (start..start.saturating_add(size), segment.address())
        });
        let debug_link = file
            .gnu_debuglink()?
            .map(|it| String::from_utf8_lossy(it.0).into());
        Ok(Self {
            path: path.to_owned(),
            is_stripped: file.symbol_table().is_none(),
            segments: segments.collect(),
            debug_link,
            build_id: file.build_id()?.map(<[u8]>::to_vec),
            code: code
                .map(|section| section.address()..section.address().saturating_add(section.size()))
                .collect(),
            symbols,
            endian: if file.is_little_endian() {
                RunTimeEndian::Little
            } else {
                RunTimeEndian::Big
            },
            sections: gimli::DwarfSections::load(load)?,
        })
    }

    /// What to call it in a message.
    pub(crate) fn name(&self) -> std::path::Display<'_> {
        self.path.display()
    }

    pub(crate) fn file_name(&self) -> Cow<'_, str> {
        self.path.file_name().unwrap_or_default().to_string_lossy()
    }

    pub(crate) fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    /// In hexadecimal, or empty.
    pub(crate) fn build_id_text(&self) -> String {
        hex(self.build_id().unwrap_or_default())
    }

    pub(crate) fn debug_link(&self) -> Option<&str> {
        self.debug_link.as_deref()
    }

    pub(crate) fn is_stripped(&self) -> bool {
        self.is_stripped
    }

    pub(crate) fn symbol_count(&self) -> usize {
        self.symbols.len()
    }

    pub(crate) fn has_line_tables(&self) -> bool {
        self.dwarf().units().next().is_ok_and(|it| it.is_some())
    }

    /// The address of the byte at this offset in the file.
    pub(crate) fn address_of(&self, offset: u64) -> Option<u64> {
        let (bytes, address) = self.segments.iter().find(|it| it.0.contains(&offset))?;
        Some(address.wrapping_add(offset - bytes.start))
    }

    pub(crate) fn has_code_at(&self, address: u64) -> bool {
        self.code.iter().any(|range| range.contains(&address))
    }

    pub(crate) fn symbol_at(&self, address: u64) -> Option<&str> {
        let after = self
            .symbols
            .partition_point(|symbol| symbol.addresses.start <= address);
        let symbol = &self.symbols[after.checked_sub(1)?];
        symbol.addresses.contains(&address).then_some(&symbol.name)
    }

    pub(crate) fn dwarf(&self) -> gimli::Dwarf<Slice<'_>> {
        self.sections
            .borrow(|section| EndianSlice::new(section, self.endian))
    }

    /// Visits every string that may name a function. Inlined ones appear only in debug info.
    pub(crate) fn for_each_name(&self, visit: impl FnMut(&str)) {
        use gimli::Section;
        let strings = self.dwarf().debug_str.reader().slice();
        let strings = strings
            .split(|&byte| byte == 0)
            .filter_map(|name| str::from_utf8(name).ok());
        self.symbols
            .iter()
            .map(|symbol| symbol.name.as_str())
            .chain(strings)
            .map(base_name)
            .for_each(visit);
    }
}

/// Reads no more of the file than it must, since a folder may hold many that are not wanted.
pub(crate) fn build_id_of(path: &Path) -> Option<String> {
    let data = object::ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&data).ok()?;
    file.build_id().ok()?.map(hex)
}

pub(crate) fn hex(build_id: &[u8]) -> String {
    build_id.iter().map(|it| format!("{it:02x}")).collect()
}
