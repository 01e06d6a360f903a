//! MemProf's YAML format, as `llvm-profdata show --memory` prints it for an indexed profile.

use rustc_hash::FxHashMap;

use super::records::{Block, Records};
use super::yaml_syntax::{Parser, excerpt};
use crate::{Error, Frame, Profile};

/// Whether `text` starts like a YAML profile.
pub(super) fn is_yaml(text: &[u8]) -> bool {
    let mut parser = Parser::new(text);
    parser.peek() == Some(b'%')
        || parser.eat_marker(b"---")
        || matches!(
            parser.scalar(),
            Ok(b"HeapProfileRecords" | b"MemprofProfile")
        )
}

pub(super) fn read(text: &[u8]) -> Result<Profile, Error> {
    let mut parser = Parser::new(text);
    if !text.contains(&b'\n') && text.contains(&b'\r') {
        return Err(Error::on_line(
            1,
            "lines end in CR alone; save the file with LF or CRLF",
        ));
    }
    let mut reader = Reader::default();
    while parser.peek() == Some(b'%') {
        parser.skip_line();
    }
    while parser.peek().is_some() {
        while parser.eat_marker(b"---") {}
        reader.document(&mut parser)?;
        // Nothing else tells a whole file from one cut between two records.
        if !parser.eat_marker(b"...") && !parser.eat_marker(b"---") {
            return Err(Error::on_line(
                parser.line(),
                "the closing `...` line is missing, so the file may be cut short; if it is whole, add that line",
            ));
        }
    }
    if !reader.found_records {
        return Err(Error::not_a_profile("this YAML has no HeapProfileRecords"));
    }
    Ok(reader.records.finish())
}

#[derive(Default)]
struct Reader<'a> {
    records: Records,
    found_records: bool,
    /// Saves hashing a name at each use.
    guids: FxHashMap<&'a [u8], u64>,
}

impl<'a> Reader<'a> {
    fn document(&mut self, parser: &mut Parser<'a>) -> Result<(), Error> {
        parser.mapping(|parser, key| match key {
            b"HeapProfileRecords" => {
                self.found_records = true;
                parser.sequence(|parser| self.record(parser))
            }
            b"MemprofProfile" => Err(Error::not_a_profile(
                "this is llvm-profdata's listing of a raw profile; pass the raw profile itself, with --binary",
            )),
            _ => parser.skip(),
        })
    }

    fn record(&mut self, parser: &mut Parser<'a>) -> Result<(), Error> {
        let mut owner = None;
        // The owner may be named after its sites.
        let mut sites = Vec::new();
        let start = Start::of(parser, "record");
        parser.mapping(|parser, key| match key {
            b"GUID" => self.function(parser).map(|guid| owner = Some(guid)),
            b"AllocSites" => {
                parser.sequence(|parser| self.site(parser).map(|site| sites.push(site)))
            }
            b"CallSites" => parser.skip(),
            _ => Err(unknown_key(parser, key, "GUID, AllocSites or CallSites")),
        })?;
        let owner = start.require(parser, owner, "GUID")?;
        for (stack, block) in sites {
            self.records.add(owner, &stack, block);
        }
        Ok(())
    }

    fn site(&mut self, parser: &mut Parser<'a>) -> Result<(Vec<u32>, Block), Error> {
        let mut stack = Vec::new();
        let mut block = None;
        let start = Start::of(parser, "allocation site");
        parser.mapping(|parser, key| match key {
            b"Callstack" => {
                parser.sequence(|parser| self.frame(parser).map(|frame| stack.push(frame)))
            }
            b"MemInfoBlock" => read_block(parser).map(|read| block = Some(read)),
            _ => Err(unknown_key(parser, key, "Callstack or MemInfoBlock")),
        })?;
        start.require(parser, stack.first(), "Callstack")?;
        Ok((stack, start.require(parser, block, "MemInfoBlock")?))
    }

    fn frame(&mut self, parser: &mut Parser<'a>) -> Result<u32, Error> {
        let (mut function, mut line_offset, mut column, mut inline) = (None, None, None, None);
        let start = Start::of(parser, "frame");
        parser.mapping(|parser, key| {
            match key {
                b"Function" => function = Some(self.function(parser)?),
                b"LineOffset" => line_offset = Some(number(parser)?),
                b"Column" => column = Some(number(parser)?),
                b"IsInlineFrame" => inline = Some(boolean(parser)?),
                _ => {
                    return Err(unknown_key(
                        parser,
                        key,
                        "Function, LineOffset, Column or IsInlineFrame",
                    ));
                }
            }
            Ok(())
        })?;
        let frame = Frame::new(
            start.require(parser, function, "Function")?,
            start.require(parser, line_offset, "LineOffset")?,
            start.require(parser, column, "Column")?,
        );
        let inline = start.require(parser, inline, "IsInlineFrame")?;
        Ok(self.records.builder.frame(frame.inlined(inline)))
    }

    fn function(&mut self, parser: &mut Parser<'a>) -> Result<u64, Error> {
        let text = parser.scalar()?;
        if let Some(&guid) = self.guids.get(text) {
            return Ok(guid);
        }
        let guid = match (text.strip_prefix(b"0x"), str::from_utf8(text)) {
            (Some(digits), _) => parse_digits(digits, 16),
            (None, Ok(name)) if parse_digits(text, 10).is_none() => {
                Some(self.records.builder.function(name))
            }
            _ => None,
        };
        let guid = guid.ok_or_else(|| {
            unexpected(
                parser,
                text,
                "a function's name, or its GUID in hex after 0x",
            )
        })?;
        self.guids.insert(text, guid);
        Ok(guid)
    }
}

fn read_block(parser: &mut Parser<'_>) -> Result<Block, Error> {
    let (mut count, mut bytes) = (None, None);
    let mut block = Block::default();
    let start = Start::of(parser, "MemInfoBlock");
    parser.mapping(|parser, key| {
        let field = match key {
            b"AllocCount" => &mut count,
            b"TotalSize" => &mut bytes,
            b"TotalAccessCount" => &mut block.accesses,
            b"TotalLifetime" => &mut block.lifetime_ms,
            b"TotalLifetimeAccessDensity" => &mut block.density,
            _ => return parser.skip(),
        };
        *field = Some(number(parser)?);
        Ok(())
    })?;
    block.count = start.require(parser, count, "AllocCount")?;
    block.bytes = start.require(parser, bytes, "TotalSize")?;
    Ok(block)
}

/// Where a mapping began, to report a key that it lacks.
struct Start {
    line: usize,
    what: &'static str,
}

impl Start {
    fn of(parser: &mut Parser<'_>, what: &'static str) -> Self {
        parser.peek();
        Self {
            line: parser.line(),
            what,
        }
    }

    fn require<T>(&self, parser: &mut Parser<'_>, value: Option<T>, key: &str) -> Result<T, Error> {
        value.ok_or_else(|| {
            let fix = if parser.peek().is_none() {
                "the file seems cut short"
            } else {
                "add it"
            };
            Error::on_line(self.line, format!("this {} has no {key}; {fix}", self.what))
        })
    }
}

fn number<T: TryFrom<u64>>(parser: &mut Parser<'_>) -> Result<T, Error> {
    let text = parser.scalar()?;
    let value = match text.strip_prefix(b"0x") {
        Some(digits) => parse_digits(digits, 16),
        None => parse_digits(text, 10),
    };
    value
        .and_then(|value| T::try_from(value).ok())
        .ok_or_else(|| {
            unexpected(
                parser,
                text,
                &format!("an unsigned number of {} bits", 8 * size_of::<T>()),
            )
        })
}

fn parse_digits(digits: &[u8], radix: u32) -> Option<u64> {
    digits.first()?;
    digits.iter().try_fold(0_u64, |value, &digit| {
        value
            .checked_mul(radix.into())?
            .checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

fn boolean(parser: &mut Parser<'_>) -> Result<bool, Error> {
    match parser.scalar()? {
        b"true" | b"True" | b"TRUE" => Ok(true),
        b"false" | b"False" | b"FALSE" => Ok(false),
        text => Err(unexpected(parser, text, "true or false")),
    }
}

fn unexpected(parser: &Parser<'_>, found: &[u8], expected: &str) -> Error {
    parser.error(format_args!(
        "expected {expected}, found `{}`",
        excerpt(found)
    ))
}

fn unknown_key(parser: &Parser<'_>, key: &[u8], known: &str) -> Error {
    unexpected(parser, key, &format!("the key {known}"))
}
