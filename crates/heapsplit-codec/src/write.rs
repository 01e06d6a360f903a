//! Writing a profile.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::{FIELD_COUNT, Frame, MAGIC, MAX_SHARED_FRAMES, Sums, Timeline, VERSION, checksum};

/// A whole profile. Each of the `contexts` is a stack of indexes into `frames`, innermost first,
/// with whatever `sums_of` needs to find its sums.
pub fn encode<T>(
    flags: u64,
    frames: &[Frame<'_>],
    contexts: Vec<(&[u32], T)>,
    sums_of: impl Fn(&T) -> Sums,
    timeline: &Timeline,
) -> Vec<u8> {
    let mut out = Writer(MAGIC.to_vec());
    out.number(VERSION);
    out.number(flags);
    out.frames(frames);
    out.contexts(contexts, sums_of);
    out.timeline(timeline);
    let checksum = checksum(&out.0);
    out.0.extend(checksum);
    out.0
}

pub(crate) struct Writer(pub Vec<u8>);

impl Writer {
    pub fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    pub fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    fn text(&mut self, text: &str) {
        self.count(text.len());
        self.0.extend(text.as_bytes());
    }

    pub fn frames(&mut self, frames: &[Frame<'_>]) {
        let (mut files, mut file_indexes) = (Vec::new(), BTreeMap::new());
        for (file, _) in frames.iter().filter_map(|it| it.location) {
            file_indexes.entry(file).or_insert_with(|| {
                files.push(file);
                files.len() - 1
            });
        }
        self.count(files.len());
        files.iter().for_each(|file| self.text(file));

        let mut functions: Vec<_> = frames.iter().map(|it| (it.function, it.name)).collect();
        functions.sort_by_key(|&(guid, name)| (guid, name.is_empty()));
        functions.dedup_by_key(|it| it.0);
        self.count(functions.len());
        for (guid, name) in &functions {
            self.0.extend(guid.to_le_bytes());
            self.text(name);
        }

        self.count(frames.len());
        for frame in frames {
            self.count(functions.partition_point(|it| it.0 < frame.function));
            self.number(frame.line_offset.into());
            self.number(frame.column.into());
            self.number(frame.inline.into());
            match frame.location {
                Some((file, line)) => {
                    self.count(file_indexes[file] + 1);
                    self.number(line.into());
                }
                None => self.number(0),
            }
        }
    }

    /// It comes last, where readers that do not know of it have stopped.
    fn timeline(&mut self, timeline: &Timeline) {
        if timeline.spans.is_empty() {
            return;
        }
        self.number(timeline.span_millis);
        self.count(timeline.spans.len());
        for it in &timeline.spans {
            let figures = [it.least, it.most, it.allocated, it.resident, it.falls];
            figures.into_iter().for_each(|figure| self.number(figure));
        }
    }

    fn contexts<T>(&mut self, mut contexts: Vec<(&[u32], T)>, sums_of: impl Fn(&T) -> Sums) {
        let mut is_used = [false; FIELD_COUNT];
        for (_, context) in &contexts {
            let pairs = is_used.iter_mut().zip(sums_of(context));
            pairs.for_each(|(is_used, sum)| *is_used |= sum != 0);
        }
        let fields: Vec<usize> = (0..FIELD_COUNT).filter(|&it| is_used[it]).collect();
        self.count(fields.len());
        fields.iter().for_each(|&field| self.count(field));

        // Sorted from the outermost frame, neighbours share most of their stacks.
        contexts.sort_unstable_by(|a, b| a.0.iter().rev().cmp(b.0.iter().rev()));
        self.count(contexts.len());
        let mut previous: &[u32] = &[];
        for (stack, context) in &contexts {
            let pairs = stack.iter().rev().zip(previous.iter().rev());
            let shared = (pairs.take(MAX_SHARED_FRAMES).take_while(|(a, b)| a == b)).count();
            let own = &stack[..stack.len() - shared];
            self.count(shared);
            self.count(own.len());
            own.iter().for_each(|&frame| self.number(frame.into()));
            let sums = sums_of(context);
            fields.iter().for_each(|&field| self.number(sums[field]));
            previous = stack;
        }
    }
}
