//! MemProf's raw format, versions 3 to 5, as a program built with `-fmemory-profile` writes it.

use rustc_hash::FxHashMap;

use super::raw_frames::{Frames, Segment, find_binaries};
use super::records::{Block, FIELD_WIDTHS, Schema};
use crate::binary::hex;
use crate::cursor::Cursor;
use crate::stacks;
use crate::{Error, Profile, ProfileBuilder, Symbols};

pub(super) const MAGIC: [u8; 8] = 0xff6d_7072_6f66_7281_u64.to_le_bytes();
const SEGMENT_SIZE: usize = 64;
const BUILD_ID_SIZE: usize = 32;
/// Version 3 lacks the two histogram fields.
const VERSION_3_FIELDS: usize = 25;
/// The runtime's default depth limit, and its greatest.
const USUAL_DEPTH_LIMITS: [usize; 2] = [30, 255];

pub(super) fn read(data: &[u8], symbols: &mut Symbols<'_>) -> Result<Profile, Error> {
    let mut file = Cursor::new(data);
    let mut dumps = Vec::new();
    while file.remaining() > 0 {
        dumps.push(Dump::read(&mut file)?);
    }
    for dump in &dumps {
        find_binaries(&dump.segments, symbols)?;
    }
    let mut frames = Frames::new(dumps.iter().flat_map(|it| &it.segments), symbols)?;
    let mut builder = ProfileBuilder::new();
    // Stack keys and load addresses belong to one process, so dumps are summed by their frames.
    for dump in &dumps {
        dump.add_to(&mut builder, &mut frames)?;
    }
    let notes = frames.notes()?;
    drop(frames);
    symbols.notes.extend(notes);
    Ok(builder.finish())
}

/// Code addresses, innermost first.
type Addresses<'a> = &'a [[u8; 8]];

/// What one process wrote at one time.
struct Dump<'a> {
    segments: Vec<Segment>,
    allocations: Vec<(Addresses<'a>, Block)>,
}

impl<'a> Dump<'a> {
    fn read(file: &mut Cursor<'a>) -> Result<Self, Error> {
        const WHAT: &str = "the header";
        let start = file.offset();
        let mut header = file.clone();
        if header.bytes(MAGIC.len(), WHAT)? != MAGIC {
            return Err(file.damaged("what follows the profile is not another one"));
        }
        let version = header.u64(WHAT)?;
        if !(3..=5).contains(&version) {
            return Err(Error::Version {
                format: "raw MemProf",
                found: version,
                supported: "3 to 5",
            });
        }
        let size = usize::try_from(header.u64(WHAT)?).unwrap_or(usize::MAX);
        let mut dump = file.section(size, "the profile")?;
        dump.bytes(header.offset() - start, WHAT)?;
        let segments = read_segments(dump.follow(start, "the segment list")?)?;
        let blocks = dump.follow(start, "the allocation list")?;
        let stacks = read_stacks(dump.follow(start, "the stack list")?)?;
        Ok(Self {
            segments,
            allocations: read_allocations(blocks, version, stacks)?,
        })
    }

    fn add_to(&self, builder: &mut ProfileBuilder, frames: &mut Frames<'_>) -> Result<(), Error> {
        let depth_limit = self.depth_limit(builder, frames)?;
        let mut stack = Vec::new();
        for &(addresses, block) in &self.allocations {
            stack.clear();
            // Each stack's first address is in the runtime's own allocator.
            for &address in addresses.iter().skip(1) {
                let found = frames.at(builder, &self.segments, u64::from_le_bytes(address))?;
                stacks::extend(builder, &mut stack, found);
            }
            let truncated = depth_limit == Some(addresses.len());
            builder.add(&stack, &block.measures().truncated(truncated));
        }
        Ok(())
    }

    /// The depth at which stacks were probably cut. The file does not state it, but a whole
    /// stack ends in start-up code, outside the binaries.
    fn depth_limit(
        &self,
        builder: &mut ProfileBuilder,
        frames: &mut Frames<'_>,
    ) -> Result<Option<usize>, Error> {
        let stacks = self.allocations.iter().map(|&(addresses, _)| addresses);
        let deepest = stacks.clone().map(<[_]>::len).max().unwrap_or(0);
        let mut is_cut = USUAL_DEPTH_LIMITS.contains(&deepest);
        for addresses in stacks.filter(|it| it.len() == deepest) {
            if let [_, .., last] = *addresses {
                let found = frames.at(builder, &self.segments, u64::from_le_bytes(last))?;
                is_cut |= !found.is_empty();
            }
        }
        Ok(is_cut.then_some(deepest))
    }
}

fn read_segments(mut cursor: Cursor<'_>) -> Result<Vec<Segment>, Error> {
    const WHAT: &str = "a segment";
    let count = cursor.count(SEGMENT_SIZE, "segments")?;
    let segment = |_| {
        let addresses = cursor.u64(WHAT)?..cursor.u64(WHAT)?;
        let load_bias = cursor.u64(WHAT)?;
        let length = cursor.u64(WHAT)?.min(BUILD_ID_SIZE as u64) as usize;
        let build_id = hex(&cursor.bytes(BUILD_ID_SIZE, WHAT)?[..length]);
        Ok(Segment {
            addresses,
            load_bias,
            build_id,
        })
    };
    (0..count).map(segment).collect()
}

fn read_stacks(mut cursor: Cursor<'_>) -> Result<FxHashMap<u64, Addresses<'_>>, Error> {
    let count = cursor.count(16, "stacks")?;
    let stack = |_| {
        let key = cursor.u64("a stack")?;
        let depth = cursor.count(8, "frames of a stack")?;
        Ok((key, cursor.bytes(8 * depth, "a stack")?.as_chunks().0))
    };
    (0..count).map(stack).collect()
}

fn read_allocations<'a>(
    mut cursor: Cursor<'a>,
    version: u64,
    mut stacks: FxHashMap<u64, Addresses<'a>>,
) -> Result<Vec<(Addresses<'a>, Block)>, Error> {
    let fields = if version == 3 {
        VERSION_3_FIELDS
    } else {
        FIELD_WIDTHS.len()
    };
    let schema = Schema::new(1..=fields);
    let bucket_size = if version == 4 { 8 } else { 2 };
    let count = cursor.count(8 + schema.size, "allocations")?;
    let allocation = |_| {
        // The runtime writes one block for each stack.
        let stack = stacks.remove(&cursor.u64("an allocation")?);
        let stack = stack.ok_or_else(|| cursor.damaged("an allocation has no stack of its own"))?;
        let block = cursor.bytes(schema.size, "an allocation")?;
        let buckets = cursor.fit(
            schema.histogram_length(block).into(),
            bucket_size,
            "histogram buckets",
        )?;
        cursor.bytes(buckets * bucket_size, "a histogram")?;
        Ok((stack, schema.block(block)))
    };
    (0..count).map(allocation).collect()
}
