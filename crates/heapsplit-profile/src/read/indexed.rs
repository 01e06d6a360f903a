//! MemProf's indexed format, versions 2 to 4, as `llvm-profdata merge` writes it.

use rustc_hash::FxHashMap;

use super::records::{Block, FIELD_WIDTHS, Records};
use crate::cursor::Cursor;
use crate::{Error, Frame, Profile, ProfileBuilder};

pub(super) const MAGIC: [u8; 8] = 0x8169_666f_7270_6cff_u64.to_le_bytes();
const HAS_MEMPROF: u64 = 1 << 62;
const FRAME_SIZE: usize = 17;
/// A hash-table entry's hash, data length and key.
const ENTRY_HEADER_SIZE: usize = 24;
/// Stacks share their tails, so a small file could ask for quadratic memory. This allows a
/// mean depth of 2,000, where the profiler records at most 255 addresses.
const MAX_FRAMES_PER_BYTE: usize = 64;

pub(super) fn read(data: &[u8]) -> Result<Profile, Error> {
    let mut header = memprof_section(data)?;
    let version = header.u64("the MemProf version")?;
    let Layout {
        schema,
        mut stacks,
        table,
    } = match version {
        2 => Layout::hashed(header)?,
        3 | 4 => Layout::linear(header, version)?,
        found => {
            return Err(Error::Version {
                format: "indexed MemProf",
                found,
                supported: "2 to 4",
            });
        }
    };
    let mut records = Records::default();
    let mut stack = Vec::new();
    let mut budget = data.len().saturating_mul(MAX_FRAMES_PER_BYTE);
    table.for_each(|owner, mut record| {
        for _ in 0..record.count(4, "allocation sites")? {
            stack.clear();
            stacks.read(&mut record, &mut records.builder, &mut stack)?;
            budget = budget.checked_sub(stack.len()).ok_or_else(|| {
                record.damaged(format_args!(
                    "stacks unfold to over {MAX_FRAMES_PER_BYTE} frames per byte of the file"
                ))
            })?;
            records.add(owner, &stack, Block::read(&mut record, &schema)?.0);
        }
        Ok(())
    })?;
    Ok(records.finish())
}

/// Finds the MemProf section in the container, which it shares with execution counts.
fn memprof_section(data: &[u8]) -> Result<Cursor<'_>, Error> {
    let mut header = Cursor::new(data);
    header.bytes(MAGIC.len(), "the header")?;
    let flags = header.u64("the header")?;
    if flags & HAS_MEMPROF == 0 {
        return Err(Error::NotAProfile(
            "this profdata file has no MemProf data; llvm-profdata drops it when it merges \
             indexed files, so pass the original ones",
        ));
    }
    header.bytes(24, "the header")?;
    let section = header.follow(0, "the MemProf section")?;
    // Later sections are of no use here, but show whether the file is whole.
    let container_version = flags as u32;
    if container_version >= 9 {
        header
            .follow(0, "the list of build ids")?
            .count(1, "bytes of build ids")?;
    }
    if container_version >= 12 {
        header.u64("the header")?;
        header
            .follow(0, "the list of vtables")?
            .count(1, "bytes of vtable names")?;
    }
    Ok(section)
}

struct Layout<'a> {
    schema: Vec<usize>,
    stacks: Stacks<'a>,
    table: Table<'a>,
}

impl<'a> Layout<'a> {
    /// Version 2, where frames and stacks have hash tables of their own.
    fn hashed(mut header: Cursor<'a>) -> Result<Self, Error> {
        let record_buckets = header.follow(0, "the record table")?;
        let frame_table = Table::read(&mut header, "the frame table")?;
        let stack_table = Table {
            has_key_lengths: false,
            ..Table::read(&mut header, "the stack table")?
        };
        let schema = read_schema(&mut header)?;
        let (mut frames, mut stacks) = (FxHashMap::default(), FxHashMap::default());
        frame_table.for_each(|id, mut entry| {
            frames.insert(id, read_frame(&mut entry)?);
            Ok(())
        })?;
        stack_table.for_each(|id, entry| {
            stacks.insert(id, entry);
            Ok(())
        })?;
        let table = Table {
            entries: header,
            buckets: record_buckets,
            has_key_lengths: true,
        };
        Ok(Self {
            schema,
            stacks: Stacks::Hashed { frames, stacks },
            table,
        })
    }

    /// Versions 3 and 4, where frames and stacks are arrays.
    fn linear(mut header: Cursor<'a>, version: u64) -> Result<Self, Error> {
        let mut stack_array = header.follow(0, "the stack array")?;
        let table = Table::read(&mut header, "the record table")?;
        if version >= 4 {
            header.u64("the data-access offset")?;
            let summary_fields = header.u32("the summary")?;
            let summary_fields = header.fit(summary_fields.into(), 8, "summary fields")?;
            header.bytes(summary_fields * 8, "the summary")?;
        }
        let schema = read_schema(&mut header)?;
        let frame_bytes = stack_array.offset().checked_sub(header.offset());
        let stack_bytes = table.entries.offset().checked_sub(stack_array.offset());
        let (Some(frame_bytes), Some(stack_bytes)) = (frame_bytes, stack_bytes) else {
            return Err(header.damaged("the sections are out of order"));
        };
        let frames = (0..frame_bytes / FRAME_SIZE).map(|_| Ok((read_frame(&mut header)?, None)));
        let stacks = Stacks::Linear {
            frames: frames.collect::<Result<_, Error>>()?,
            words: stack_array
                .bytes(stack_bytes, "the stack array")?
                .as_chunks()
                .0,
        };
        Ok(Self {
            schema,
            stacks,
            table,
        })
    }
}

fn read_schema(cursor: &mut Cursor<'_>) -> Result<Vec<usize>, Error> {
    let fields = cursor.count(8, "schema fields")?;
    let field = |_| match cursor.u64("the schema")? {
        field if (1..=FIELD_WIDTHS.len() as u64).contains(&field) => Ok(field as usize),
        field => Err(cursor.damaged(format_args!("the schema lists an unknown field, {field}"))),
    };
    (0..fields).map(field).collect()
}

fn read_frame(cursor: &mut Cursor<'_>) -> Result<Frame, Error> {
    const WHAT: &str = "a frame";
    let frame = Frame::new(cursor.u64(WHAT)?, cursor.u32(WHAT)?, cursor.u32(WHAT)?);
    Ok(frame.inlined(cursor.u8(WHAT)? != 0))
}

/// LLVM's on-disk hash table. Its entries lie together, so they are read without hashing.
struct Table<'a> {
    entries: Cursor<'a>,
    buckets: Cursor<'a>,
    /// Whether entries state their key's length, as all do but those of version 2's stacks.
    has_key_lengths: bool,
}

impl<'a> Table<'a> {
    fn read(header: &mut Cursor<'a>, what: &str) -> Result<Self, Error> {
        Ok(Self {
            entries: header.follow(0, what)?,
            buckets: header.follow(0, what)?,
            has_key_lengths: true,
        })
    }

    fn for_each(
        mut self,
        mut visit: impl FnMut(u64, Cursor<'a>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        const WHAT: &str = "a table entry";
        let buckets = self.buckets.u64("a table's size")?;
        let count = self.buckets.u64("a table's size")?;
        self.buckets.fit(buckets, 8, "table buckets")?;
        let mut left_in_bucket = 0;
        for _ in 0..self
            .entries
            .fit(count, ENTRY_HEADER_SIZE, "table entries")?
        {
            while left_in_bucket == 0 {
                left_in_bucket = self.entries.u16(WHAT)?;
            }
            left_in_bucket -= 1;
            self.entries.u64(WHAT)?;
            if self.has_key_lengths && self.entries.u64(WHAT)? != 8 {
                return Err(self.entries.damaged("a table key is not 8 bytes long"));
            }
            let length = self.entries.count(1, "bytes of a table entry")?;
            let key = self.entries.u64(WHAT)?;
            visit(key, self.entries.section(length, WHAT)?)?;
        }
        Ok(())
    }
}

enum Stacks<'a> {
    Hashed {
        frames: FxHashMap<u64, Frame>,
        stacks: FxHashMap<u64, Cursor<'a>>,
    },
    Linear {
        /// Each frame, with its index in the profile once a stack has used it.
        frames: Vec<(Frame, Option<u32>)>,
        words: &'a [[u8; 4]],
    },
}

impl Stacks<'_> {
    /// Reads a stack's id from `record`, and appends its frames to `stack`.
    fn read(
        &mut self,
        record: &mut Cursor<'_>,
        builder: &mut ProfileBuilder,
        stack: &mut Vec<u32>,
    ) -> Result<(), Error> {
        match self {
            Self::Hashed { frames, stacks } => {
                let ids = stacks.get(&record.u64("a stack id")?);
                let mut ids = ids
                    .ok_or_else(|| record.damaged("a record names a missing stack"))?
                    .clone();
                while ids.remaining() > 0 {
                    let frame = frames.get(&ids.u64("a frame id")?);
                    let frame =
                        frame.ok_or_else(|| ids.damaged("a stack names a missing frame"))?;
                    stack.push(builder.frame(*frame));
                }
                Ok(())
            }
            Self::Linear { frames, words } => {
                let start = record.u32("a stack index")? as usize;
                let walked = walk_stack(words, start, |index| {
                    let (frame, interned) = frames.get_mut(index)?;
                    stack.push(*interned.get_or_insert_with(|| builder.frame(*frame)));
                    Some(())
                });
                walked.ok_or_else(|| {
                    record.damaged("a record's stack leads outside the frame or stack array")
                })
            }
        }
    }
}

/// Visits a stack's frame indexes. It starts with its length; a negative word jumps forward to a
/// tail shared with another stack.
fn walk_stack(
    words: &[[u8; 4]],
    start: usize,
    mut visit: impl FnMut(usize) -> Option<()>,
) -> Option<()> {
    let word = |position: usize| words.get(position).map(|&bytes| i32::from_le_bytes(bytes));
    let mut position = start;
    for _ in 0..usize::try_from(word(start)?).ok()? {
        position += 1;
        let mut index = word(position)?;
        if index < 0 {
            position += index.unsigned_abs() as usize;
            index = word(position)?;
        }
        visit(usize::try_from(index).ok()?)?;
    }
    Some(())
}
