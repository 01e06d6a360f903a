//! Reading a profile. Each step takes the name of what it reads, for the error.

use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt::Display;

use crate::timeline::{MOST_SPANS, Span, Timeline};
use crate::{CHECKSUM_SIZE, FIELD_COUNT, Frame, MAGIC, MAX_SHARED_FRAMES, Sums, VERSION, checksum};

/// Why a profile cannot be read.
#[derive(Debug)]
pub enum Error {
    /// It states this version, which is not known.
    Version(u64),
    /// It is cut short, or breaks the format's rules.
    Damaged {
        /// Where reading stopped.
        offset: usize,
        /// What is wrong there.
        problem: String,
    },
}

/// A profile whose tables have been read, and whose contexts have not.
#[derive(Clone)]
pub struct Reader<'a> {
    /// The header's flags.
    pub flags: u64,
    /// What the stacks refer to.
    pub frames: Vec<Frame<'a>>,
    fields: Vec<usize>,
    cursor: Cursor<'a>,
}

impl<'a> Reader<'a> {
    /// Checks the checksum, and reads up to the contexts.
    pub fn new(data: &'a [u8]) -> Result<Self, Error> {
        let (body, stated_checksum) = data.split_at(data.len().saturating_sub(CHECKSUM_SIZE));
        let mut cursor = Cursor::new(body);
        cursor.header(MAGIC, VERSION, "a profile's")?;
        if checksum(body) != stated_checksum {
            cursor.offset = body.len();
            return Err(cursor.damaged("the checksum does not match"));
        }
        let flags = cursor.number("the header")?;
        Ok(Self {
            flags,
            frames: cursor.frames()?,
            fields: cursor.list("fields", |it| Ok(it.u32("a field's number")? as usize))?,
            cursor,
        })
    }

    /// Whether it has fields that a later release added. Reading skips them.
    pub fn has_unknown_fields(&self) -> bool {
        self.fields.iter().any(|&it| it >= FIELD_COUNT)
    }

    /// Visits each context's stack, innermost first, and its sums. Returns the timeline that follows.
    pub fn for_each_context(
        &self,
        mut visit: impl FnMut(&[u32], &Sums),
    ) -> Result<Timeline, Error> {
        let mut cursor = self.cursor.clone();
        let (mut stack, mut previous) = (Vec::new(), Vec::new());
        for _ in 0..cursor.count("contexts")? {
            let most_shared = previous.len().min(MAX_SHARED_FRAMES);
            let shared = cursor.bounded(most_shared, "a shared tail's length")?;
            stack.clear();
            for _ in 0..cursor.count("frames of a stack")? {
                stack.push(cursor.index(self.frames.len(), "a stack's frame")? as u32);
            }
            stack.extend_from_slice(&previous[previous.len() - shared..]);
            let mut sums = [0; FIELD_COUNT];
            for &field in &self.fields {
                let value = cursor.number("a measure")?;
                if let Some(known) = sums.get_mut(field) {
                    *known = value;
                }
            }
            visit(&stack, &sums);
            core::mem::swap(&mut stack, &mut previous);
        }
        cursor.timeline()
    }
}

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    body: &'a [u8],
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(body: &'a [u8]) -> Self {
        Self { body, offset: 0 }
    }

    pub fn header(&mut self, magic: &[u8], version: u64, whose: &str) -> Result<(), Error> {
        if self.bytes(magic.len(), "the header")? != magic {
            return Err(self.damaged(format_args!("the header is not {whose}")));
        }
        match self.number("the version")? {
            found if found == version => Ok(()),
            found => Err(Error::Version(found)),
        }
    }

    /// Reads the tables of files, functions and frames.
    pub fn frames(&mut self) -> Result<Vec<Frame<'a>>, Error> {
        let files = self.list("files", Cursor::text)?;
        let functions = self.list("functions", |it| Ok((it.guid()?, it.text()?)))?;
        self.list("frames", |it| it.frame(&functions, &files))
    }

    fn timeline(&mut self) -> Result<Timeline, Error> {
        if self.offset == self.body.len() {
            return Ok(Timeline::default());
        }
        let span_millis = self.number("the length of a span")?;
        let count = self.bounded(MOST_SPANS, "the number of spans")?;
        let mut figure = || self.number("a figure of the timeline");
        let span = |_| {
            Ok(Span {
                least: figure()?,
                most: figure()?,
                allocated: figure()?,
                resident: figure()?,
                falls: figure()?,
            })
        };
        let spans = (0..count).map(span).collect::<Result<_, _>>()?;
        Ok(Timeline { span_millis, spans })
    }

    #[cold]
    fn damaged(&self, problem: impl Display) -> Error {
        let (offset, problem) = (self.offset, problem.to_string());
        Error::Damaged { offset, problem }
    }

    #[inline]
    fn bytes(&mut self, length: usize, what: &str) -> Result<&'a [u8], Error> {
        let rest = &self.body[self.offset..];
        let Some(bytes) = rest.get(..length) else {
            let left = rest.len();
            return Err(self.damaged(format_args!(
                "{what} needs {length} bytes, but {left} remain"
            )));
        };
        self.offset += length;
        Ok(bytes)
    }

    /// Reads an unsigned LEB128 number.
    fn number(&mut self, what: &str) -> Result<u64, Error> {
        let mut value = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.bytes(1, what)?[0];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(self.damaged(format_args!("{what} has more than 64 bits")))
    }

    /// Reads a number that is at most `max`.
    pub fn bounded(&mut self, max: usize, what: &str) -> Result<usize, Error> {
        match self.number(what)? {
            value if value <= max as u64 => Ok(value as usize),
            value => Err(self.damaged(format_args!("{what} is {value}, over its limit of {max}"))),
        }
    }

    fn u32(&mut self, what: &str) -> Result<u32, Error> {
        Ok(self.bounded(u32::MAX as usize, what)? as u32)
    }

    pub fn index(&mut self, table_length: usize, what: &str) -> Result<usize, Error> {
        match self.u32(what)? as usize {
            index if index < table_length => Ok(index),
            _ => Err(self.damaged(format_args!("{what} is not in its table"))),
        }
    }

    /// Refuses a count that the rest of the data cannot hold, before anything is allocated.
    fn count(&mut self, items: &str) -> Result<usize, Error> {
        let count = self.number(items)?;
        match self.body.len() - self.offset {
            left if count <= left as u64 => Ok(count as usize),
            left => Err(self.damaged(format_args!(
                "{count} {items} cannot fit in the {left} bytes that remain"
            ))),
        }
    }

    pub fn list<T>(
        &mut self,
        items: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        (0..self.count(items)?).map(|_| item(self)).collect()
    }

    fn text(&mut self) -> Result<&'a str, Error> {
        let length = self.count("bytes of a name")?;
        let bytes = self.bytes(length, "a name")?;
        str::from_utf8(bytes).map_err(|_| self.damaged("a name is not UTF-8"))
    }

    fn guid(&mut self) -> Result<u64, Error> {
        let bytes = self.bytes(size_of::<u64>(), "a GUID")?;
        Ok(u64::from_le_bytes(core::array::from_fn(|at| bytes[at])))
    }

    fn frame(
        &mut self,
        functions: &[(u64, &'a str)],
        files: &[&'a str],
    ) -> Result<Frame<'a>, Error> {
        let (function, name) = functions[self.index(functions.len(), "a frame's function")?];
        Ok(Frame {
            function,
            name,
            line_offset: self.u32("a line offset")?,
            column: self.u32("a column")?,
            inline: self.bounded(1, "an inline flag")? == 1,
            location: match self.bounded(files.len(), "a frame's file")? {
                0 => None,
                file => Some((files[file - 1], self.u32("a line")?)),
            },
        })
    }
}
