//! Turning a binary's addresses into source frames.

use std::cell::OnceCell;
use std::ops::Range;

use gimli::{AttributeValue, UnitOffset};

use crate::binary::Slice;
use crate::{Binary, Error, FunctionTag, guid};

/// A unit, parsed when a function in another one first refers to it, as after LTO.
type LazyUnit<'a> = (
    gimli::UnitHeader<Slice<'a>>,
    OnceCell<Option<gimli::Unit<Slice<'a>>>>,
);

/// An inlined copy refers to its abstract function, and that to a declaration. Only damaged
/// debug info goes on for longer than this.
const MAX_ORIGIN_LINKS: usize = 8;

/// A call as debug info, or a profiler's text, describes it.
#[derive(Clone, Debug, Default)]
pub(crate) struct SourceFrame {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub function_line: Option<u32>,
    pub inline: bool,
    /// As the source has it, if that is known.
    pub name: String,
    pub tag: Option<FunctionTag>,
}

impl SourceFrame {
    /// A frame in code with no debug info. Its address stands for its line, to keep it apart from others.
    pub fn at_address(function: String, address: u64) -> Self {
        Self {
            function,
            line: address as u32,
            ..Self::default()
        }
    }
}

/// Turns a binary's addresses into source frames.
pub(crate) struct Symbolizer<'a> {
    binary: &'a Binary,
    lookup: addr2line::Context<Slice<'a>>,
    dwarf: gimli::Dwarf<Slice<'a>>,
    units: Vec<LazyUnit<'a>>,
}

impl<'a> Symbolizer<'a> {
    pub fn new(binary: &'a Binary) -> Result<Self, Error> {
        let dwarf = binary.dwarf();
        let mut units = Vec::new();
        let mut headers = dwarf.units();
        let damaged = |cause| bad_debug_info(binary, cause);
        while let Some(header) = headers.next().map_err(damaged)? {
            units.push((header, OnceCell::new()));
        }
        if units.is_empty() {
            return Err(no_debug_info(binary));
        }
        let lookup = addr2line::Context::from_dwarf(binary.dwarf()).map_err(damaged)?;
        Ok(Self {
            binary,
            lookup,
            dwarf,
            units,
        })
    }

    /// The frames at `address`, innermost first, or none if it has no debug info.
    pub fn frames(&self, address: u64) -> Result<Vec<SourceFrame>, Error> {
        self.try_frames(address)
            .map_err(|cause| bad_debug_info(self.binary, cause))
    }

    /// The same, but in terms that a build by clang can be matched with.
    pub fn portable_frames(&self, address: u64) -> Result<Vec<SourceFrame>, Error> {
        let mut frames = self.frames(address)?;
        let unit = self.lookup.find_dwarf_and_unit(address).skip_all_loads();
        let producer = unit.and_then(|unit| {
            let entry = unit.entry(unit.header.root_offset()).ok()?;
            unit.attr_string(entry.attr_value(gimli::DW_AT_producer)?)
                .ok()
        });
        let is_from = |start: &[u8]| producer.is_some_and(|it| it.starts_with(start));
        // Bare line tables have only short names, but the function that holds the code has a symbol.
        if let Some((outermost, symbol)) = frames.last_mut().zip(self.binary.symbol_at(address))
            && outermost.function == outermost.name
            && (symbol.starts_with("_Z") || symbol.starts_with("_R"))
        {
            outermost.function = symbol.to_owned();
        }
        for frame in &mut frames {
            if frame.file.ends_with(".rs") {
                let folder = frame.file.rsplit_once("/src/").map_or("", |it| it.0);
                frame.tag = Some(FunctionTag::new(&frame.name, folder));
            }
            // GCC puts a call in another column than clang.
            frame.column *= u32::from(!is_from(b"GNU "));
            if is_from(b"GNU C++") {
                frame.tag = Some(FunctionTag::of_cpp(&frame.name));
                // It gives no symbol for a function that only its own file can call, such as a lambda.
                if frame.function == frame.name && frame.name != "main" {
                    let file = frame.file.rsplit('/').next().unwrap_or_default();
                    let place = format!("{file}:{}", frame.function_line.unwrap_or(0));
                    frame.function += &format!(".__uniq.{}", guid(place.as_bytes()));
                }
            }
        }
        Ok(frames)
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
            let inherited = |name| match frame.dw_die_offset {
                Some(entry) => self.inherited(unit.unit, entry, name),
                None => Ok(None),
            };
            let function_line =
                inherited(gimli::DW_AT_decl_line)?.and_then(|it| it.1.udata_value());
            let location = frame.location.as_ref();
            let file = location.and_then(|it| it.file).unwrap_or_default();
            let name = inherited(gimli::DW_AT_name)?;
            let name = name.and_then(|(unit, name)| self.dwarf.attr_string(unit, name).ok());
            let line = location.and_then(|location| location.line).unwrap_or(0);
            let column = location.and_then(|location| location.column);
            frames.push(SourceFrame {
                function,
                file: file.to_owned(),
                name: name
                    .map(|it| it.to_string_lossy().into())
                    .unwrap_or_default(),
                tag: None,
                line,
                column: column.filter(|_| line != 0).unwrap_or(0),
                function_line: function_line.map(|line| line as u32),
                inline: true,
            });
        }
        if let Some(outermost) = frames.last_mut() {
            outermost.inline = false;
        }
        Ok(frames)
    }

    /// An attribute of a function that addr2line does not report, and the unit that it is in.
    fn inherited<'s>(
        &'s self,
        mut unit: &'s gimli::Unit<Slice<'a>>,
        mut offset: UnitOffset,
        name: gimli::DwAt,
    ) -> gimli::Result<Option<(&'s gimli::Unit<Slice<'a>>, AttributeValue<Slice<'a>>)>> {
        for _ in 0..MAX_ORIGIN_LINKS {
            let entry = unit.entry(offset)?;
            if let Some(value) = entry.attr_value(name) {
                return Ok(Some((unit, value)));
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
            .map_err(|cause| bad_debug_info(self.binary, cause))?
        {
            if let (Some(file), Some(line)) = (location.file, location.line) {
                visit(start..start.saturating_add(length), file, line);
            }
        }
        Ok(())
    }
}

pub(crate) fn no_debug_info(binary: &Binary) -> Error {
    Error::unusable_binary(format!(
        "{} has no debug info for the profiled code; build it with -g, or with -gmlt \
         -fdebug-info-for-profiling, and neither strip it nor split its DWARF",
        binary.name()
    ))
}

fn bad_debug_info(binary: &Binary, cause: gimli::Error) -> Error {
    Error::unusable_binary(format!(
        "the debug info of {} is damaged ({cause}); build it again",
        binary.name()
    ))
}
