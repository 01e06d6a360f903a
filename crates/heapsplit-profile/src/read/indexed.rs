//! MemProf's indexed format, versions 2 to 4, as `llvm-profdata merge` writes it.

use rustc_hash::FxHashMap;

use super::records::{Block, FIELD_WIDTHS, Records, Schema};
use crate::cursor::Cursor;
use crate::{Error, Frame, Profile, ProfileBuilder};

pub(super) const MAGIC: [u8; 8] = 0x8169_666f_7270_6cff_u64.to_le_bytes();
const HAS_MEMPROF: u64 = 1 << 62;
const FRAME_SIZE: usize = 17;
/// Sites' counters are scattered. Reading several in a row overlaps the cache misses.
const BATCH_SIZE: usize = 256;
const NOT_INTERNED: u32 = u32::MAX;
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
    let mut sites = list_sites(table, &schema, version)?;
    // In this order the stack array is read front to back, which saves most cache misses.
    sites.sort_unstable_by_key(|site| (site.stack, site.block_offset));

    let mut records = Records::default();
    let mut stack = Vec::new();
    let mut budget = data.len().saturating_mul(MAX_FRAMES_PER_BYTE);
    for batch in sites.chunks(BATCH_SIZE) {
        let blocks: Vec<Block> = batch
            .iter()
            .map(|site| schema.block(&data[site.block_offset..]))
            .collect();
        for (site, block) in batch.iter().zip(blocks) {
            let damaged = |problem| Error::damaged(site.block_offset, problem);
            stack.clear();
            stacks
                .unfold(site.stack, &mut records.builder, &mut stack)
                .ok_or_else(|| damaged("an allocation site names a missing stack or frame"))?;
            budget = budget
                .checked_sub(stack.len())
                .ok_or_else(|| damaged("stacks unfold to over 64 frames per byte of the file"))?;
            records.add(site.owner, &stack, block);
        }
    }
    Ok(records.finish())
}

/// An allocation site, before its stack and counters are read.
struct Site {
    /// The function whose record lists it.
    owner: u64,
    stack: u64,
    block_offset: usize,
}

fn list_sites(table: Table<'_>, schema: &Schema, version: u64) -> Result<Vec<Site>, Error> {
    const WHAT: &str = "an allocation site";
    let mut sites = Vec::new();
    table.for_each(|owner, mut record| {
        for _ in 0..record.count(4, "allocation sites")? {
            let stack = if version == 2 {
                record.u64(WHAT)?
            } else {
                record.u32(WHAT)?.into()
            };
            sites.push(Site {
                owner,
                stack,
                block_offset: record.offset(),
            });
            record.bytes(schema.size, WHAT)?;
        }
        Ok(())
    })?;
    Ok(sites)
}

/// Finds the MemProf section in the container, which it shares with execution counts.
fn memprof_section(data: &[u8]) -> Result<Cursor<'_>, Error> {
    let mut header = Cursor::new(data);
    header.bytes(MAGIC.len(), "the header")?;
    let flags = header.u64("the header")?;
    if flags & HAS_MEMPROF == 0 {
        return Err(Error::not_a_profile(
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
    schema: Schema,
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
        stack_table.for_each(|id, mut entry| {
            stacks.insert(id, entry.bytes(entry.remaining(), "a stack")?.as_chunks().0);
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
        let frames = (0..frame_bytes / FRAME_SIZE).map(|_| read_frame(&mut header));
        let stacks = Stacks::Linear {
            frames: frames.collect::<Result<_, _>>()?,
            interned: vec![NOT_INTERNED; frame_bytes / FRAME_SIZE],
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

fn read_schema(cursor: &mut Cursor<'_>) -> Result<Schema, Error> {
    let fields = cursor.count(8, "schema fields")?;
    let field = |_| match cursor.u64("the schema")? {
        field if (1..=FIELD_WIDTHS.len() as u64).contains(&field) => Ok(field as usize),
        field => Err(cursor.damaged(format_args!("the schema lists an unknown field, {field}"))),
    };
    let fields: Result<Vec<_>, _> = (0..fields).map(field).collect();
    fields.map(Schema::new)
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
        stacks: FxHashMap<u64, &'a [[u8; 8]]>,
    },
    Linear {
        frames: Vec<Frame>,
        /// Each frame's index in the profile. It is apart from `frames` so as to stay in cache.
        interned: Vec<u32>,
        words: &'a [[u8; 4]],
    },
}

impl Stacks<'_> {
    /// Appends the frames of the stack with this id, or fails if it or one of them is missing.
    fn unfold(
        &mut self,
        id: u64,
        builder: &mut ProfileBuilder,
        stack: &mut Vec<u32>,
    ) -> Option<()> {
        match self {
            Self::Hashed { frames, stacks } => stacks.get(&id)?.iter().try_for_each(|&frame| {
                stack.push(builder.frame(*frames.get(&u64::from_le_bytes(frame))?));
                Some(())
            }),
            Self::Linear {
                frames,
                interned,
                words,
            } => walk_stack(words, id as usize, |index| {
                let slot = interned.get_mut(index)?;
                if *slot == NOT_INTERNED {
                    *slot = builder.frame(frames[index]);
                }
                stack.push(*slot);
                Some(())
            }),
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
