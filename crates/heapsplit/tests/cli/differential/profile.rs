//! A profile of a program's real stacks, each with a random type and size.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use fastrand::Rng;
use serde_json::Value;

use crate::tools::Folder;

/// The `__hot_cold_t` values.
pub const COLD: u8 = 1;
pub const NOT_COLD: u8 = 128;

/// A function, a line offset and a column.
type Frame = (String, u64, u64);

pub struct RandomProfile {
    pub yaml: String,
    /// The type of each allocation in the trace.
    pub types: Vec<u8>,
}

impl RandomProfile {
    /// `trace` is what `program` listed. Stacks are cut to `depth` frames.
    pub fn new(folder: &Folder, program: &str, trace: &str, depth: usize, rng: &mut Rng) -> Self {
        let random = |_, rng: &mut Rng| if rng.u8(..5) < 2 { COLD } else { NOT_COLD };
        Self::with_types(folder, (program, trace), depth, rng, random)
    }

    /// `pick` gives a context its type, from the position of its first allocation in the trace.
    pub fn with_types(
        folder: &Folder,
        (program, trace): (&str, &str),
        depth: usize,
        rng: &mut Rng,
        pick: impl Fn(usize, &mut Rng) -> u8,
    ) -> Self {
        let frames_at = symbolise(folder, program, trace);
        let mut contexts: BTreeMap<Vec<&Frame>, u8> = BTreeMap::new();
        let mut types = Vec::new();
        for line in trace.lines() {
            let addresses = line.split(' ').skip(1);
            let stack = addresses.flat_map(|it| &frames_at[it]).take(depth);
            let context = contexts.entry(stack.collect());
            types.push(*context.or_insert_with(|| pick(types.len(), rng)));
        }
        let yaml = yaml(&contexts, rng);
        Self { yaml, types }
    }
}

/// The hint that each allocation in a trace was passed.
pub fn hints(trace: &str) -> impl Iterator<Item = u8> {
    (trace.lines()).map(|it| it.split(' ').next().unwrap().parse().unwrap())
}

fn symbolise<'t>(folder: &Folder, program: &str, trace: &'t str) -> BTreeMap<&'t str, Vec<Frame>> {
    let addresses = trace.lines().flat_map(|line| line.split(' ').skip(1));
    let addresses = Vec::from_iter(BTreeSet::from_iter(addresses));
    let command = format!(
        "llvm-symbolizer --no-demangle --output-style=JSON -e {program} {}",
        addresses.join(" ")
    );
    let answers: Vec<Value> = serde_json::from_str(&folder.run(&command).out).unwrap();
    let frame = |it: &Value| {
        let [line, start, column] =
            ["Line", "StartLine", "Column"].map(|key| it[key].as_u64().unwrap());
        match it["FunctionName"].as_str().unwrap() {
            // The symboliser prefers a function's other name.
            "alias" => ("aliased".to_owned(), line - start, column),
            name if start > 0 => (name.to_owned(), line.saturating_sub(start), column),
            _ => ("libc".to_owned(), 0, 0),
        }
    };
    let frames = |it: &Value| it["Symbol"].as_array().unwrap().iter().map(frame).collect();
    addresses
        .into_iter()
        .zip(answers.iter().map(frames))
        .collect()
}

/// LLVM annotates only the call sites that the profile lists.
fn yaml(contexts: &BTreeMap<Vec<&Frame>, u8>, rng: &mut Rng) -> String {
    let entry = |(function, line, column): &Frame| {
        format!(
            "          - {{ Function: {function}, LineOffset: {line}, Column: {column}, IsInlineFrame: false }}\n"
        )
    };
    let mut records: BTreeMap<&str, (String, BTreeSet<String>)> = BTreeMap::new();
    for (stack, &kind) in contexts {
        let (lifetime, density) = if kind == COLD {
            (400_000, 1)
        } else {
            (10, 900)
        };
        writeln!(
            records.entry(&stack[0].0).or_default().0,
            "      - Callstack:\n{}        MemInfoBlock: {{ AllocCount: 1, TotalSize: {}, \
             TotalLifetime: {lifetime}, TotalLifetimeAccessDensity: {density} }}",
            stack.iter().map(|it| entry(it)).collect::<String>(),
            1 << rng.u8(3..16)
        )
        .unwrap();
        for frame in &stack[1..] {
            let calls = &mut records.entry(&frame.0).or_default().1;
            calls.insert(format!("      - Frames:\n{}", entry(frame)));
        }
    }
    let mut text = String::from("---\nHeapProfileRecords:\n");
    for (function, (allocations, calls)) in records {
        writeln!(text, "  - GUID: {function}").unwrap();
        for (key, list) in [
            ("AllocSites", allocations),
            ("CallSites", String::from_iter(calls)),
        ] {
            if !list.is_empty() {
                write!(text, "    {key}:\n{list}").unwrap();
            }
        }
    }
    text + "...\n"
}
