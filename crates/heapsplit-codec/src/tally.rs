//! Adding up runs, as the recorder does when it finds an earlier profile.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use crate::{ADDRESSES, Frame, Reader, Sums, Timeline, encode};

/// A profile that is being put together.
#[derive(Default)]
pub struct Tally<'a> {
    flags: u64,
    frames: Vec<Frame<'a>>,
    frame_indexes: BTreeMap<(u64, u32, u32, bool), u32>,
    contexts: BTreeMap<Vec<u32>, Sums>,
    timeline: Timeline,
}

impl<'a> Tally<'a> {
    /// The index that stands for a frame in stacks.
    pub fn intern(&mut self, frame: Frame<'a>) -> u32 {
        let key = (
            frame.function,
            frame.line_offset,
            frame.column,
            frame.inline,
        );
        *self.frame_indexes.entry(key).or_insert_with(|| {
            self.frames.push(frame);
            self.frames.len() as u32 - 1
        })
    }

    /// Adds to the context with this stack, innermost first.
    pub fn add(&mut self, stack: &[u32], more: &Sums) {
        match self.contexts.get_mut(stack) {
            Some(sums) => {
                let pairs = sums.iter_mut().zip(more);
                pairs.for_each(|(sum, &it)| *sum = sum.saturating_add(it));
            }
            None => drop(self.contexts.insert(stack.to_vec(), *more)),
        }
    }

    /// Offers a run's timeline, of which the profile keeps one.
    pub fn add_timeline(&mut self, timeline: Timeline) {
        self.timeline.keep_busier(timeline);
    }

    /// Adds a stored profile, and says whether it could. It adds nothing of one that is damaged, or
    /// that has a later release's fields, which would be lost.
    #[must_use]
    pub fn merge(&mut self, data: &'a [u8]) -> bool {
        let is_whole = |it: &Reader<'_>| {
            !it.has_unknown_fields()
                && it.flags & ADDRESSES == 0
                && it.for_each_context(|_, _| {}).is_ok()
        };
        let Some(reader) = Reader::new(data).ok().filter(is_whole) else {
            return false;
        };
        self.flags |= reader.flags;
        let indexes: Vec<u32> = reader.frames.iter().map(|&it| self.intern(it)).collect();
        let mut stack = Vec::new();
        let add = |frames: &[u32], sums: &Sums| {
            stack.clear();
            stack.extend(frames.iter().map(|&it| indexes[it as usize]));
            self.add(&stack, sums);
        };
        let timeline = reader.for_each_context(add);
        timeline.map(|it| self.add_timeline(it)).is_ok()
    }

    /// The profile as it is stored.
    pub fn encode(&self) -> Vec<u8> {
        let contexts = self.contexts.iter().map(|(stack, sums)| (&stack[..], sums));
        encode(
            self.flags,
            &self.frames,
            contexts.collect(),
            |&&sums| sums,
            &self.timeline,
        )
    }
}
