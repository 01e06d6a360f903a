//! The table that turns the recorder's site numbers back into frames. It is a stored profile with
//! one context for each site, whose count is the site's number. Its bytes are 1 if it enters a library.

use std::fmt::Write as _;
use std::io;

use heapsplit_profile::{Frame, Measures, ProfileBuilder};
use rustc_hash::FxHashMap;

use crate::Module;
use crate::matching::{DebugFrames, RecordedNames, SourceFrame};
use crate::module::Call;

pub(super) struct SiteTable<'m> {
    module: &'m Module<'m>,
    debug: DebugFrames<'m>,
    builder: ProfileBuilder,
    names: RecordedNames,
    /// The function and the file of each scope so far.
    scopes: FxHashMap<u32, (u64, String)>,
    sites: FxHashMap<Vec<u32>, u64>,
}

impl<'m> SiteTable<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            debug: DebugFrames::new(module, true),
            builder: ProfileBuilder::new(),
            names: RecordedNames::default(),
            scopes: FxHashMap::default(),
            sites: FxHashMap::default(),
        }
    }

    /// Counted from 1. Calls with equal frames share a number.
    pub fn site(&mut self, call: &Call, enters_library: bool) -> u64 {
        let chain: Vec<_> = self.debug.chain(call.location).collect();
        let mut stack: Vec<_> = (chain.iter().enumerate())
            .map(|(level, &source)| self.frame(source, level + 1 < chain.len()))
            .collect();
        if stack.is_empty() {
            stack.push(self.builder.frame(Frame::OUTSIDE));
        }
        let next = self.sites.len() as u64 + 1;
        *self.sites.entry(stack).or_insert_with_key(|stack| {
            self.builder
                .add(stack, &Measures::new(next, enters_library.into()));
            next
        })
    }

    fn frame(&mut self, source: SourceFrame, inlined: bool) -> u32 {
        let (function, file) = self.scopes.entry(source.scope).or_insert_with(|| {
            let subprogram = self.module.subprogram_of(source.scope);
            let function = subprogram.map(|it| self.names.add(self.module, it, &mut self.builder));
            (
                function.unwrap_or(source.function),
                self.module.file_of(source.scope),
            )
        });
        let frame = match source.line {
            // Profiles mark a merged call by a negative offset.
            0 => Frame::new(*function, source.line_offset | !0xffff, 0),
            _ => Frame::new(*function, source.line_offset, source.column),
        };
        let index = self.builder.frame(frame.inlined(inlined));
        self.builder.locate(index, file, source.line);
        index
    }

    /// The table's definition, as IR.
    pub fn finish(self) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.builder.finish().write(&mut bytes)?;
        let size = bytes.len();
        let mut text = format!("@heapsplit_record_sites_size = hidden constant i64 {size}\n");
        text += &format!("@heapsplit_record_sites = hidden constant [{size} x i8] c\"");
        for byte in bytes {
            match byte {
                b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' => text.push(byte.into()),
                _ => write!(text, "\\{byte:02X}").map_err(io::Error::other)?,
            }
        }
        Ok(text + "\"\n")
    }
}
