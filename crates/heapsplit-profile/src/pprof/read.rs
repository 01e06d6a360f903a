//! Reading a pprof heap profile as a dump of what was alive.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use prost::Message;
use rustc_hash::FxHashMap;

use super::schema::{Location, Pprof};
use crate::address::{Address, Module};
use crate::stacks::{Call, Calls};
use crate::symbolizer::SourceFrame;
use crate::{Error, Measures, Profile, ProfileBuilder, Symbols};

const GZIP: &[u8] = b"\x1f\x8b";
/// A small file can unpack to any size, and its few locations can each have many lines.
const MAX_BYTES: u64 = 256 << 20;
const MAX_FRAMES: usize = 256 << 20;
/// The names that Go, jemalloc's converters and TCMalloc give to the live bytes and blocks.
const BYTES: [&str; 2] = ["inuse_space", "space"];
const BLOCKS: [&str; 2] = ["inuse_objects", "objects"];

/// The format has no mark of its own, but its first fields hold small numbers, which text does not.
pub(crate) fn may_be_pprof(data: &[u8]) -> bool {
    let mut start = Vec::new();
    match data.starts_with(GZIP) {
        true => drop(MultiGzDecoder::new(data).take(3).read_to_end(&mut start)),
        false => start.extend(data.iter().take(3)),
    }
    match start[..] {
        // A message that starts with its own first field.
        [0x0a | 0x12 | 0x1a | 0x22 | 0x2a | 0x5a, _, 0x08] => true,
        // The empty string that leads the table, or a time in nanoseconds.
        [0x32, 0, _] => true,
        [0x48, low, high] => low.min(high) >= 0x80,
        _ => false,
    }
}

pub(crate) fn read(data: &[u8], symbols: &mut Symbols<'_>) -> Result<Profile, Error> {
    let pprof = decode(data)?;
    let text = |index: i64| {
        let string = usize::try_from(index)
            .ok()
            .and_then(|it| pprof.strings.get(it));
        string.map_or("", String::as_str)
    };
    let types = || pprof.sample_types.iter().map(|it| text(it.name));
    let [bytes_at, blocks_at] =
        [BYTES, BLOCKS].map(|names| types().position(|it| names.contains(&it)));
    let bytes_at = bytes_at.ok_or_else(|| {
        let found = types().collect::<Vec<_>>().join(", ");
        Error::not_a_profile(format!(
            "this pprof profile measures [{found}], and not inuse_space; take one of the heap"
        ))
    })?;

    let mut builder = ProfileBuilder::new();
    let (calls, lengths) = calls(&pprof, &text, &mut builder, symbols)?;
    let indexes: FxHashMap<_, _> = pprof
        .locations
        .iter()
        .map(|it| it.id)
        .zip(0_u32..)
        .collect();
    let mut frames = 0;
    for (number, sample) in pprof.samples.iter().enumerate() {
        let damaged =
            |problem| Error::damaged(data.len(), format_args!("sample {number} {problem}"));
        let value = |at: usize| sample.values.get(at).and_then(|&it| u64::try_from(it).ok());
        let bytes = value(bytes_at).ok_or_else(|| damaged("has no size, or a negative one"))?;
        let blocks = blocks_at.and_then(value).unwrap_or(1);
        let stack = sample
            .location_ids
            .iter()
            .map(|it| indexes.get(it).copied());
        let stack: Vec<_> =
            (stack.collect::<Option<_>>()).ok_or_else(|| damaged("names no known location"))?;
        frames += stack.iter().map(|&it| lengths[it as usize]).sum::<usize>();
        if frames > MAX_FRAMES {
            return Err(Error::not_a_profile(format!(
                "its stacks have over {MAX_FRAMES} frames"
            )));
        }
        // A block that is smaller than the period was sampled only now and then.
        let samples = (bytes.div_ceil(pprof.period.max(1) as u64)).min(blocks.max(1));
        let stack = calls.stack(&mut builder, &stack);
        builder.add(&stack, &Measures::dumped(blocks, bytes, samples));
    }
    Ok(builder.finish_dump())
}

fn decode(data: &[u8]) -> Result<Pprof, Error> {
    let mut unpacked = Vec::new();
    if data.starts_with(GZIP) {
        let mut decoder = MultiGzDecoder::new(data).take(MAX_BYTES);
        decoder
            .read_to_end(&mut unpacked)
            .map_err(|it| Error::damaged(data.len(), it))?;
        if decoder.limit() == 0 {
            return Err(Error::not_a_profile(format!(
                "it unpacks to over {} MiB",
                MAX_BYTES >> 20
            )));
        }
    }
    let whole = if unpacked.is_empty() { data } else { &unpacked };
    let mut rest = whole;
    Pprof::decode(&mut rest).map_err(|it| Error::damaged(whole.len() - rest.len(), it))
}

/// For each location, its call and how many frames that has.
fn calls<'p>(
    pprof: &'p Pprof,
    text: &impl Fn(i64) -> &'p str,
    builder: &mut ProfileBuilder,
    symbols: &mut Symbols<'_>,
) -> Result<(Calls, Vec<usize>), Error> {
    let functions: FxHashMap<_, _> = pprof.functions.iter().map(|it| (it.id, it)).collect();
    let modules = pprof.mappings.iter().map(|it| {
        let (path, build_id) = (text(it.file).to_owned(), text(it.build_id).to_owned());
        (it.id, (it, Module { path, build_id }))
    });
    let modules: FxHashMap<_, _> = modules.collect();
    let place = |location: &Location| {
        let (mapping, module) = modules.get(&location.mapping_id)?;
        let offset = location
            .address
            .wrapping_sub(mapping.start)
            .wrapping_add(mapping.file_offset);
        Some((module, Address::FileOffset(offset)))
    };
    let bare = pprof.locations.iter().filter(|it| it.lines.is_empty());
    symbols.look_up(&bare.filter_map(place).collect::<Vec<_>>())?;

    let call = |location: &Location| {
        let lines = location.lines.iter().zip(1..).filter_map(|(line, depth)| {
            let function = functions.get(&line.function_id)?;
            let names = [text(function.symbol), text(function.name)];
            Some(SourceFrame {
                function: names.into_iter().find(|it| !it.is_empty())?.to_owned(),
                file: text(function.file).to_owned(),
                line: line.line as u32,
                column: line.column as u32,
                function_line: Some(function.first_line as u32).filter(|&it| it > 0),
                inline: depth < location.lines.len(),
                ..SourceFrame::default()
            })
        });
        let lines: Vec<_> = lines.collect();
        let frames = match place(location) {
            Some((module, address)) if lines.is_empty() => symbols.frames(module, address),
            _ => &lines,
        };
        let is_system = place(location).is_some_and(|it| it.0.is_system());
        (Call::new(builder, frames, is_system), frames.len())
    };
    let (calls, lengths): (Vec<_>, _) = pprof.locations.iter().map(call).unzip();
    Ok((calls.into_iter().collect(), lengths))
}
