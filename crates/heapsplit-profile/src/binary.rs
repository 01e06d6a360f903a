//! The profiled program: its build id, its code's addresses and its debug info.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use gimli::{AttributeValue, EndianSlice, RunTimeEndian, SectionId, UnitOffset};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use crate::{Error, base_name};

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;
/// A unit, parsed when a function in another one first refers to it, as after LTO.
type LazyUnit<'a> = (
    gimli::UnitHeader<Slice<'a>>,
    OnceCell<Option<gimli::Unit<Slice<'a>>>>,
);

/// An inlined copy refers to its abstract function, and that to a declaration. Only damaged
/// debug info goes on for longer than this.
const MAX_ORIGIN_LINKS: usize = 8;

/// An ELF program or library, or its separate debug file.
pub struct Binary {
    build_id: Option<Vec<u8>>,
    code: Vec<Range<u64>>,
    /// Functions, sorted by address.
    symbols: Vec<Symbol>,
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
        let data = std::fs::read(path)?;
        Self::parse(&data).map_err(|cause| {
            Error::UnusableBinary(format!(
                "not a whole ELF program ({cause}); pass the program that was profiled"
            ))
        })
    }

    fn parse(data: &[u8]) -> object::Result<Self> {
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
            .filter(|symbol| symbol.kind() == SymbolKind::Text);
        let symbols = functions.filter_map(|symbol| {
            let addresses = symbol.address()..symbol.address().saturating_add(symbol.size());
            Some(Symbol {
                addresses,
                name: symbol.name().ok()?.to_owned(),
            })
        });
        let mut symbols: Vec<_> = symbols.collect();
        symbols.sort_by_key(|symbol| symbol.addresses.start);
        Ok(Self {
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

    pub(crate) fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    pub(crate) fn has_code_at(&self, address: u64) -> bool {
        self.code.iter().any(|range| range.contains(&address))
    }

    fn symbol_at(&self, address: u64) -> Option<&str> {
        let after = self
            .symbols
            .partition_point(|symbol| symbol.addresses.start <= address);
        let symbol = &self.symbols[after.checked_sub(1)?];
        symbol.addresses.contains(&address).then_some(&symbol.name)
    }

    fn dwarf(&self) -> gimli::Dwarf<Slice<'_>> {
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

    pub(crate) fn symbolizer(&self) -> Result<Symbolizer<'_>, Error> {
        let dwarf = self.dwarf();
        let mut units = Vec::new();
        let mut headers = dwarf.units();
        while let Some(header) = headers.next().map_err(bad_debug_info)? {
            units.push((header, OnceCell::new()));
        }
        if units.is_empty() {
            return Err(no_debug_info());
        }
        let lookup = addr2line::Context::from_dwarf(self.dwarf()).map_err(bad_debug_info)?;
        Ok(Symbolizer {
            binary: self,
            lookup,
            dwarf,
            units,
        })
    }
}

pub(crate) fn no_debug_info() -> Error {
    Error::UnusableBinary(
        "the binary has no debug info for the profiled code; build it with -g, or with -gmlt \
         -fdebug-info-for-profiling, and neither strip it nor split its DWARF"
            .to_owned(),
    )
}

fn bad_debug_info(cause: gimli::Error) -> Error {
    Error::UnusableBinary(format!(
        "the binary's debug info is damaged ({cause}); build it again"
    ))
}

/// A call as debug info, or a profiler's text, describes it.
#[derive(Clone, Debug)]
pub(crate) struct SourceFrame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function_line: Option<u32>,
    pub inline: bool,
}

/// Turns a binary's addresses into source frames.
pub(crate) struct Symbolizer<'a> {
    binary: &'a Binary,
    lookup: addr2line::Context<Slice<'a>>,
    dwarf: gimli::Dwarf<Slice<'a>>,
    units: Vec<LazyUnit<'a>>,
}

impl<'a> Symbolizer<'a> {
    /// The frames at `address`, innermost first, or none if it has no debug info.
    pub fn frames(&self, address: u64) -> Result<Vec<SourceFrame>, Error> {
        self.try_frames(address).map_err(bad_debug_info)
    }

    fn try_frames(&self, address: u64) -> gimli::Result<Vec<SourceFrame>> {
        let mut frames = Vec::new();
        let Some(unit) = self.lookup.find_dwarf_and_unit(address).skip_all_loads() else {
            return Ok(frames);
        };
        let mut found = self.lookup.find_frames(address).skip_all_loads()?;
        while let Some(frame) = found.next()? {
            // Bare line tables describe only the functions that something was inlined into.
            let function = match (&frame.function, self.binary.symbol_at(address)) {
                (Some(function), _) => function.raw_name()?.into_owned(),
                (None, Some(symbol)) => symbol.to_owned(),
                (None, None) => return Ok(Vec::new()),
            };
            let function_line = match frame.dw_die_offset {
                Some(entry) => self.first_line(unit.unit, entry)?,
                None => None,
            };
            let location = frame.location.as_ref();
            let line = location.and_then(|location| location.line).unwrap_or(0);
            let column = location.and_then(|location| location.column);
            frames.push(SourceFrame {
                function,
                file: location
                    .and_then(|location| location.file)
                    .unwrap_or_default()
                    .to_owned(),
                line,
                column: column.filter(|_| line != 0).unwrap_or(0),
                function_line,
                inline: true,
            });
        }
        if let Some(outermost) = frames.last_mut() {
            outermost.inline = false;
        }
        Ok(frames)
    }

    /// The line where a function is declared, which addr2line does not report.
    fn first_line<'s>(
        &'s self,
        mut unit: &'s gimli::Unit<Slice<'a>>,
        mut offset: UnitOffset,
    ) -> gimli::Result<Option<u32>> {
        for _ in 0..MAX_ORIGIN_LINKS {
            let entry = unit.entry(offset)?;
            if let Some(line) = entry.attr_value(gimli::DW_AT_decl_line) {
                return Ok(line.udata_value().map(|line| line as u32));
            }
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            match origin.or_else(|| entry.attr_value(gimli::DW_AT_specification)) {
                Some(AttributeValue::UnitRef(target)) => offset = target,
                Some(AttributeValue::DebugInfoRef(target)) => {
                    let Some(found) = self.unit_holding(target) else {
                        break;
                    };
                    (unit, offset) = found;
                }
                _ => break,
            }
        }
        Ok(None)
    }

    fn unit_holding(
        &self,
        target: gimli::DebugInfoOffset,
    ) -> Option<(&gimli::Unit<Slice<'a>>, UnitOffset)> {
        let after = self
            .units
            .partition_point(|(header, _)| header.offset().0 <= target.0);
        let (header, unit) = &self.units[after.checked_sub(1)?];
        let unit = unit
            .get_or_init(|| self.dwarf.unit(*header).ok())
            .as_ref()?;
        Some((unit, target.to_unit_offset(header)?))
    }

    /// Visits each row of the line tables, with its addresses, file and line.
    pub fn for_each_line(&self, mut visit: impl FnMut(Range<u64>, &str, u32)) -> Result<(), Error> {
        for (start, length, location) in self
            .lookup
            .find_location_range(0, u64::MAX)
            .map_err(bad_debug_info)?
        {
            if let (Some(file), Some(line)) = (location.file, location.line) {
                visit(start..start.saturating_add(length), file, line);
            }
        }
        Ok(())
    }
}
