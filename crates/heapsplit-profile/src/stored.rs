//! The `heapsplit.profile` format. `docs/formats-and-limits.md` describes its layout.

use crate::cursor::Cursor;
use crate::measures::FIELD_COUNT;
use crate::{Error, Frame, Measures, Profile, ProfileBuilder};

/// The NUL makes version control treat the file as binary.
pub(crate) const MAGIC: &[u8] = b"heapsplit.profile\0";
const VERSION: u64 = 1;
const CHECKSUM_SIZE: usize = 8;
const NOMINAL_TIME: u64 = 1;
/// As in LLVM's format, shared tails would let a small file ask for quadratic memory. The writer
/// shares no more than this many frames per stack, and the reader holds it to that.
const MAX_SHARED_FRAMES: usize = 256;

pub(crate) fn encode(profile: &Profile) -> Vec<u8> {
    let mut out = Encoder(MAGIC.to_vec());
    out.number(VERSION);
    out.number(if profile.nominal_time {
        NOMINAL_TIME
    } else {
        0
    });
    out.count(profile.files.len());
    profile.files.iter().for_each(|file| out.text(file));
    out.functions_and_frames(profile);
    out.contexts(profile);
    let checksum = checksum(&out.0);
    out.0.extend(checksum);
    out.0
}

fn checksum(data: &[u8]) -> [u8; CHECKSUM_SIZE] {
    let hash = blake3::hash(data);
    std::array::from_fn(|index| hash.as_bytes()[index])
}

struct Encoder(Vec<u8>);

impl Encoder {
    fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn text(&mut self, text: &str) {
        self.count(text.len());
        self.0.extend(text.as_bytes());
    }

    fn functions_and_frames(&mut self, profile: &Profile) {
        let mut functions: Vec<u64> = profile.frames.iter().map(|frame| frame.function).collect();
        functions.sort_unstable();
        functions.dedup();
        self.count(functions.len());
        for &function in &functions {
            self.0.extend(function.to_le_bytes());
            self.text(profile.names.get(&function).map_or("", String::as_str));
        }
        self.count(profile.frames.len());
        for (frame, index) in profile.frames.iter().zip(0..) {
            self.count(functions.partition_point(|&function| function < frame.function));
            self.number(frame.line_offset.into());
            self.number(frame.column.into());
            self.number(frame.inline.into());
            match profile.locations.get(&index) {
                Some(&(file, line)) => {
                    self.number(u64::from(file) + 1);
                    self.number(line.into());
                }
                None => self.number(0),
            }
        }
    }

    fn contexts(&mut self, profile: &Profile) {
        let fields: Vec<usize> = (0..FIELD_COUNT)
            .filter(|&field| !profile.columns[field].is_empty())
            .collect();
        self.count(fields.len());
        fields.iter().for_each(|&field| self.count(field));

        // Sorted from the outermost frame, neighbours share most of their stacks.
        let mut contexts: Vec<_> = profile.contexts().collect();
        contexts.sort_unstable_by(|a, b| a.stack().iter().rev().cmp(b.stack().iter().rev()));
        self.count(contexts.len());
        let mut previous: &[u32] = &[];
        for context in contexts {
            let stack = context.stack();
            let pairs = stack.iter().rev().zip(previous.iter().rev());
            let shared = pairs
                .take(MAX_SHARED_FRAMES)
                .take_while(|(a, b)| a == b)
                .count();
            self.count(shared);
            self.count(stack.len() - shared);
            stack[..stack.len() - shared]
                .iter()
                .for_each(|&frame| self.number(frame.into()));
            let measures = context.measures();
            fields
                .iter()
                .for_each(|&field| self.number(measures.0[field]));
            previous = stack;
        }
    }
}

pub(crate) fn decode(data: &[u8]) -> Result<Profile, Error> {
    let (body, stated_checksum) = data.split_at(data.len().saturating_sub(CHECKSUM_SIZE));
    let mut decoder = Decoder {
        cursor: Cursor::new(body),
        builder: ProfileBuilder::new(),
    };
    decoder.cursor.bytes(MAGIC.len(), "the header")?;
    let found = decoder.cursor.varint("the version")?;
    if found != VERSION {
        return Err(Error::Version {
            format: "heapsplit.profile",
            found,
            supported: "1",
        });
    }
    if checksum(body) != stated_checksum {
        return Err(Error::damaged(body.len(), "the checksum does not match"));
    }
    let flags = decoder.cursor.varint("the header")?;
    let files = decoder.list("files", Decoder::text)?;
    let functions = decoder.list("functions", |decoder| {
        Ok((decoder.cursor.u64("a GUID")?, decoder.text()?))
    })?;
    let frames = decoder.list("frames", |decoder| decoder.frame(&functions, &files))?;
    decoder.contexts(&frames)?;

    let mut profile = decoder.builder.finish();
    let named = functions.into_iter().filter(|(_, name)| !name.is_empty());
    profile.names = named.map(|(guid, name)| (guid, name.to_owned())).collect();
    profile.nominal_time = flags & NOMINAL_TIME != 0;
    Ok(profile)
}

struct Decoder<'a> {
    cursor: Cursor<'a>,
    builder: ProfileBuilder,
}

impl<'a> Decoder<'a> {
    fn count(&mut self, items: &str) -> Result<usize, Error> {
        let count = self.cursor.varint(items)?;
        self.cursor.fit(count, 1, items)
    }

    fn list<T>(
        &mut self,
        items: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        (0..self.count(items)?).map(|_| item(self)).collect()
    }

    fn text(&mut self) -> Result<&'a str, Error> {
        let length = self.count("bytes of a name")?;
        let bytes = self.cursor.bytes(length, "a name")?;
        str::from_utf8(bytes).map_err(|_| self.cursor.damaged("a name is not UTF-8"))
    }

    /// Reads a number that is at most `max`.
    fn bounded(&mut self, max: usize, what: &str) -> Result<usize, Error> {
        match self.cursor.varint(what)? {
            value if value <= max as u64 => Ok(value as usize),
            value => Err(self
                .cursor
                .damaged(format_args!("{what} is {value}, over its limit of {max}"))),
        }
    }

    fn u32(&mut self, what: &str) -> Result<u32, Error> {
        Ok(self.bounded(u32::MAX as usize, what)? as u32)
    }

    /// Reads an index, and returns that item of `table`.
    fn pick<T: Copy>(&mut self, table: &[T], what: &str) -> Result<T, Error> {
        let item = table.get(self.u32(what)? as usize).copied();
        item.ok_or_else(|| {
            self.cursor
                .damaged(format_args!("{what} is not in its table"))
        })
    }

    fn frame(&mut self, functions: &[(u64, &str)], files: &[&str]) -> Result<u32, Error> {
        let (function, _) = self.pick(functions, "a frame's function")?;
        let frame = Frame::new(function, self.u32("a line offset")?, self.u32("a column")?);
        let inline = self.bounded(1, "an inline flag")? == 1;
        let index = self.builder.frame(frame.inlined(inline));
        if let Some(file) = self.bounded(files.len(), "a frame's file")?.checked_sub(1) {
            let line = self.u32("a line")?;
            self.builder.locate(index, files[file], line);
        }
        Ok(index)
    }

    fn contexts(&mut self, frames: &[u32]) -> Result<(), Error> {
        let fields = self.list("fields", |decoder| decoder.u32("a field's number"))?;
        let (mut stack, mut previous) = (Vec::new(), Vec::new());
        for _ in 0..self.count("contexts")? {
            let shared = self.bounded(
                previous.len().min(MAX_SHARED_FRAMES),
                "a shared tail's length",
            )?;
            stack.clear();
            for _ in 0..self.count("frames of a stack")? {
                stack.push(self.pick(frames, "a stack's frame")?);
            }
            stack.extend_from_slice(&previous[previous.len() - shared..]);
            let mut measures = Measures::default();
            for &field in &fields {
                let value = self.cursor.varint("a measure")?;
                // Fields added by later releases are skipped.
                if let Some(known) = measures.0.get_mut(field as usize) {
                    *known = value;
                }
            }
            self.builder.add(&stack, &measures);
            std::mem::swap(&mut stack, &mut previous);
        }
        Ok(())
    }
}
