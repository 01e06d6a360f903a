//! jemalloc's heap dumps: the sampled blocks that were alive at one moment.

use std::ops::Range;

use crate::address::{Address, Module};
use crate::stacks::Calls;
use crate::{Error, Measures, Profile, ProfileBuilder, Symbols};

pub(super) const MAGIC: &[u8] = b"heap_v2/";
const MAPPINGS: &str = "MAPPED_LIBRARIES:";

struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    module: Module,
}

pub(super) fn read(data: &[u8], symbols: &mut Symbols<'_>) -> Result<Profile, Error> {
    let text = String::from_utf8_lossy(data);
    let mut lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|it| !it.1.is_empty());
    let bad = |line: usize, expected: &str| {
        Error::on_line(
            line,
            format!(
                "expected {expected}; the dump is cut short or damaged, so copy or take it again"
            ),
        )
    };
    let (mut last, header) = lines.next().unwrap_or_default();
    let interval = header
        .get(MAGIC.len()..)
        .and_then(|it| it.parse::<u64>().ok());
    let interval = interval.ok_or_else(|| bad(last, "the bytes between samples"))?;

    let (mut addresses, mut stacks, mut waiting) = (Vec::new(), Vec::new(), None);
    loop {
        let line;
        (last, line) = lines.next().ok_or_else(|| bad(last, MAPPINGS))?;
        if let Some(calls) = line.strip_prefix('@').filter(|_| waiting.is_none()) {
            let start = addresses.len() as u32;
            for word in calls.split_whitespace() {
                let address = word.strip_prefix("0x").and_then(hexadecimal);
                addresses.push(address.ok_or_else(|| bad(last, "addresses"))?);
            }
            waiting = Some(start..addresses.len() as u32);
        } else if let Some(calls) = waiting.take() {
            let counts = line
                .strip_prefix("t*:")
                .and_then(|it| measures(it, interval));
            stacks.push((
                calls,
                counts.ok_or_else(|| bad(last, "the stack's counts, as `t*: 1: 64 [0: 0]`"))?,
            ));
        } else if line == MAPPINGS {
            break;
        } else if !line.starts_with(['t', 'f']) {
            return Err(bad(last, "a stack, as `@ 0x1234`"));
        }
    }
    let mappings = lines
        .map(|(number, line)| mapping(line).ok_or_else(|| bad(number, "a line of /proc/PID/maps")));
    let mut mappings = mappings.collect::<Result<Vec<_>, _>>()?;
    mappings.sort_by_key(|it| it.addresses.start);
    // The stack comes after all code.
    if !mappings.iter().any(|it| it.module.path == "[stack]") || !text.ends_with('\n') {
        return Err(bad(
            text.lines().count(),
            "the rest of the process's mappings",
        ));
    }

    // Code in no file, as from a JIT, counts as the system's.
    let nowhere = Module {
        path: "[unknown]".to_owned(),
        ..Module::default()
    };
    let calls = addresses.iter().map(|after_call| {
        let address = after_call.wrapping_sub(1);
        let before = &mappings[..mappings.partition_point(|it| it.addresses.start <= address)];
        match before
            .last()
            .filter(|it| it.addresses.contains(&address) && !it.module.path.is_empty())
        {
            Some(it) => (
                &it.module,
                Address::FileOffset(it.offset.wrapping_add(address - it.addresses.start)),
            ),
            None => (&nowhere, Address::Virtual(0)),
        }
    });
    let mut builder = ProfileBuilder::new();
    let calls = Calls::look_up(&mut builder, symbols, &calls.collect::<Vec<_>>())?;
    for (range, measures) in stacks {
        let stack = calls.stack(&mut builder, &range.collect::<Vec<_>>());
        builder.add(&stack, &measures);
    }
    Ok(builder.finish_dump())
}

fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

/// The counts are of the samples, which stand for more the smaller they are.
fn measures(counts: &str, interval: u64) -> Option<Measures> {
    let mut numbers = counts
        .split([':', '['])
        .map(|it| it.trim().parse::<u64>().ok());
    let (samples, bytes) = (numbers.next()??, numbers.next()??);
    let chance = match (samples, interval) {
        (0, _) | (_, 0) => 1.0,
        _ => -(-(bytes as f64) / samples as f64 / interval as f64).exp_m1(),
    };
    let [count, bytes] = [samples, bytes].map(|it| (it as f64 / chance).round() as u64);
    Some(Measures::dumped(count, bytes, samples))
}

fn mapping(line: &str) -> Option<Mapping> {
    let mut words = line.splitn(6, ' ');
    let (start, end) = words.next()?.split_once('-')?;
    let (offset, path) = (words.nth(1)?, words.nth(2).unwrap_or_default());
    Some(Mapping {
        addresses: hexadecimal(start)?..hexadecimal(end)?,
        offset: hexadecimal(offset)?,
        module: Module {
            path: path.trim().to_owned(),
            ..Module::default()
        },
    })
}
