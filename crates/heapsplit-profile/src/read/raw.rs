//! MemProf's raw format, versions 3 to 5, as a program built with `-fmemory-profile` writes it.

use std::collections::hash_map::Entry;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::records::{Block, FIELD_WIDTHS, Schema};
use super::stacks;
use crate::cursor::Cursor;
use crate::symbolizer::{Symbolizer, no_debug_info};
use crate::{Binary, Error, Profile, ProfileBuilder};

pub(super) const MAGIC: [u8; 8] = 0xff6d_7072_6f66_7281_u64.to_le_bytes();
const SEGMENT_SIZE: usize = 64;
const BUILD_ID_SIZE: usize = 32;
/// Version 3 lacks the two histogram fields.
const VERSION_3_FIELDS: usize = 25;
/// The runtime's default depth limit, and its greatest.
const USUAL_DEPTH_LIMITS: [usize; 2] = [30, 255];

pub(super) fn read(data: &[u8], binary: Option<&Binary>) -> Result<Profile, Error> {
    let mut file = Cursor::new(data);
    let mut dumps = Vec::new();
    while file.remaining() > 0 {
        dumps.push(Dump::read(&mut file)?);
    }
    let binary = binary.ok_or(Error::NeedsBinary)?;
    let mappings = dumps.iter().map(|dump| dump.mappings_of(binary));
    let mappings: Vec<_> = mappings.collect::<Result<_, _>>()?;
    let mut resolver = Resolver {
        symbolizer: Symbolizer::new(binary)?,
        builder: ProfileBuilder::new(),
        frames: FxHashMap::default(),
    };
    // Stack keys and load addresses belong to one process, so dumps are summed by their frames.
    for (dump, mappings) in dumps.iter().zip(&mappings) {
        resolver.add(dump, mappings)?;
    }
    Ok(resolver.builder.finish())
}

/// An executable mapping of the profiled process.
struct Segment<'a> {
    addresses: Range<u64>,
    load_bias: u64,
    build_id: &'a [u8],
}

/// Code addresses, innermost first.
type Addresses<'a> = &'a [[u8; 8]];

/// What one process wrote at one time.
struct Dump<'a> {
    segments: Vec<Segment<'a>>,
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

    /// The segments that hold the binary's code.
    fn mappings_of(&self, binary: &Binary) -> Result<Vec<&Segment<'a>>, Error> {
        let Some(build_id) = binary.build_id() else {
            return Err(Error::unusable_binary(
                "the binary has no build id to find it by in the profile; link with \
                 -Wl,--build-id and record again",
            ));
        };
        let mappings: Vec<_> = self
            .segments
            .iter()
            .filter(|segment| segment.build_id == build_id)
            .collect();
        if mappings.is_empty() {
            let profiled = self
                .segments
                .first()
                .map_or(&[][..], |segment| segment.build_id);
            return Err(Error::wrong_binary(format!(
                "its build id is {}, and the profiled program's is {}",
                hex(build_id),
                hex(profiled)
            )));
        }
        Ok(mappings)
    }

    /// The depth at which stacks were probably cut. The file does not state it, but a whole
    /// stack ends in start-up code, outside the binary.
    fn depth_limit(&self, ends_inside: impl Fn(Addresses<'a>) -> bool) -> Option<usize> {
        let stacks = self.allocations.iter().map(|&(addresses, _)| addresses);
        let deepest = stacks.clone().map(<[_]>::len).max()?;
        let is_cut =
            |addresses: Addresses<'a>| addresses.len() == deepest && ends_inside(addresses);
        (USUAL_DEPTH_LIMITS.contains(&deepest) || stacks.clone().any(is_cut)).then_some(deepest)
    }
}

fn hex(build_id: &[u8]) -> String {
    match build_id {
        [] => "missing".to_owned(),
        bytes => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
    }
}

fn read_segments(mut cursor: Cursor<'_>) -> Result<Vec<Segment<'_>>, Error> {
    const WHAT: &str = "a segment";
    let count = cursor.count(SEGMENT_SIZE, "segments")?;
    let segment = |_| {
        let addresses = cursor.u64(WHAT)?..cursor.u64(WHAT)?;
        let load_bias = cursor.u64(WHAT)?;
        let length = cursor.u64(WHAT)?.min(BUILD_ID_SIZE as u64) as usize;
        let build_id = &cursor.bytes(BUILD_ID_SIZE, WHAT)?[..length];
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

struct Resolver<'a> {
    symbolizer: Symbolizer<'a>,
    builder: ProfileBuilder,
    /// The frames at each of the binary's addresses seen so far.
    frames: FxHashMap<u64, Vec<u32>>,
}

impl Resolver<'_> {
    fn add(&mut self, dump: &Dump<'_>, mappings: &[&Segment<'_>]) -> Result<(), Error> {
        let in_binary = |address: &[u8; 8]| {
            let address = u64::from_le_bytes(*address);
            let segment = mappings
                .iter()
                .find(|segment| segment.addresses.contains(&address))?;
            Some(address.wrapping_sub(segment.load_bias))
        };
        // Each stack's first address is in the runtime's own allocator.
        let callers =
            |addresses: Addresses<'_>| addresses.iter().skip(1).map(in_binary).collect::<Vec<_>>();
        for &(addresses, _) in &dump.allocations {
            callers(addresses)
                .into_iter()
                .flatten()
                .try_for_each(|address| self.resolve(address))?;
        }
        if !self.frames.is_empty() && self.frames.values().all(Vec::is_empty) {
            return Err(no_debug_info());
        }

        let frames_at = |address: Option<u64>| {
            address
                .and_then(|address| self.frames.get(&address))
                .map_or(&[][..], Vec::as_slice)
        };
        let depth_limit = dump
            .depth_limit(|addresses| !frames_at(addresses.last().and_then(in_binary)).is_empty());
        let mut stack = Vec::new();
        for &(addresses, block) in &dump.allocations {
            stack.clear();
            for address in callers(addresses) {
                stacks::extend(&mut self.builder, &mut stack, frames_at(address));
            }
            let truncated = depth_limit == Some(addresses.len());
            self.builder
                .add(&stack, &block.measures().truncated(truncated));
        }
        Ok(())
    }

    fn resolve(&mut self, address: u64) -> Result<(), Error> {
        if let Entry::Vacant(entry) = self.frames.entry(address) {
            let mut frames = self.symbolizer.frames(address)?;
            // The runtime, which starts threads and intercepts libc, may have debug info too.
            if frames
                .last()
                .is_some_and(|frame| frame.file.contains("compiler-rt/lib/"))
            {
                frames.clear();
            }
            entry.insert(
                frames
                    .iter()
                    .map(|frame| stacks::intern(&mut self.builder, frame))
                    .collect(),
            );
        }
        Ok(())
    }
}
