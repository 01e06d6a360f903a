//! Making a profile: frames and stacks are interned, and equal stacks summed.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::names::TAG_SEPARATOR;
use crate::{Frame, Measures, Profile, base_name, guid};

/// Makes a [`Profile`] from a source that [`read`](crate::read) does not know.
///
/// ```
/// use heapsplit_profile::{Frame, Measures, ProfileBuilder};
///
/// let mut builder = ProfileBuilder::new();
/// let main = builder.function("main");
/// let call = builder.frame(Frame::new(main, 2, 13));
/// builder.add(&[call], &Measures::new(4, 256).surviving_bytes(64));
/// assert_eq!(builder.finish().context(0).unwrap().surviving_share(), Some(0.25));
/// ```
#[derive(Debug, Default)]
pub struct ProfileBuilder {
    profile: Profile,
    frames: FxHashMap<Frame, u32>,
    files: FxHashMap<String, u32>,
    /// Each context's index, with its stack's hash so that growing need not read the stacks.
    contexts: HashTable<(u32, u32)>,
}

impl Profile {
    /// Adds `other`, summing contexts with equal stacks. Profiles of any formats can be mixed:
    /// each mean is taken over the runs that measured it.
    pub fn merge(&mut self, other: Profile) {
        if self.stack_ends.is_empty() {
            *self = other;
            return;
        }
        let mut builder = ProfileBuilder::extending(std::mem::take(self));
        builder.add_profile(other);
        *self = builder.finish();
    }
}

impl ProfileBuilder {
    /// A builder with no contexts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Records a function's name, less any clone suffix, and returns its GUID.
    pub fn function(&mut self, name: &str) -> u64 {
        let name = base_name(name);
        let function = guid(name.as_bytes());
        self.profile
            .names
            .entry(function)
            .or_insert_with(|| name.to_owned());
        function
    }

    /// Keeps some text with a named function, by which a later build can tell it from others of
    /// its name. The first tag stays.
    pub fn tag_function(&mut self, function: u64, tag: &str) {
        let name = self.profile.names.get_mut(&function);
        if let Some(name) = name.filter(|it| !it.contains(TAG_SEPARATOR)) {
            name.push(TAG_SEPARATOR);
            name.push_str(tag);
        }
    }

    /// Returns the index that stands for `frame` in stacks.
    pub fn frame(&mut self, frame: Frame) -> u32 {
        *self.frames.entry(frame).or_insert_with(|| {
            self.profile.frames.push(frame);
            self.profile.frames.len() as u32 - 1
        })
    }

    /// Records the source file and line of the frame at `index`. The first location stays.
    pub fn locate(&mut self, index: u32, file: &str, line: u32) {
        if index as usize >= self.profile.frames.len()
            || self.profile.locations.contains_key(&index)
        {
            return;
        }
        let file = self.files.get(file).copied().unwrap_or_else(|| {
            let next = self.profile.files.len() as u32;
            self.profile.files.push(file.to_owned());
            self.files.insert(file.to_owned(), next);
            next
        });
        self.profile.locations.insert(index, (file, line));
    }

    /// Adds `measures` to the context with this stack, innermost frame first. An empty stack
    /// counts as [`Frame::OUTSIDE`].
    ///
    /// # Panics
    ///
    /// If an index did not come from [`frame`](Self::frame).
    pub fn add(&mut self, stack: &[u32], measures: &Measures) {
        let frames = self.profile.frames.len();
        assert!(
            stack.iter().all(|&index| (index as usize) < frames),
            "unknown frame index"
        );
        let context = self.context(stack);
        self.add_to(context, measures);
    }

    /// The finished profile.
    pub fn finish(self) -> Profile {
        self.profile
    }

    pub(crate) fn extending(profile: Profile) -> Self {
        let mut contexts = HashTable::with_capacity(profile.stack_ends.len());
        for (context, index) in profile.contexts().zip(0..) {
            let hash = stack_hash(context.stack());
            contexts.insert_unique(widen(hash), (index, hash), |&(_, hash)| widen(hash));
        }
        Self {
            frames: profile.frames.iter().copied().zip(0..).collect(),
            files: profile.files.iter().cloned().zip(0..).collect(),
            contexts,
            profile,
        }
    }

    pub(crate) fn add_profile(&mut self, mut other: Profile) {
        let indexes: Vec<u32> = other
            .frames
            .iter()
            .map(|&frame| self.frame(frame))
            .collect();
        for (&frame, &(file, line)) in &other.locations {
            self.locate(indexes[frame as usize], &other.files[file as usize], line);
        }
        let mut stack = Vec::new();
        for context in other.contexts() {
            stack.clear();
            stack.extend(context.stack().iter().map(|&frame| indexes[frame as usize]));
            self.add(&stack, &context.measures());
        }
        self.profile.names.append(&mut other.names);
        self.profile.nominal_time |= other.nominal_time;
        self.profile.is_dump = false;
        self.profile.timeline.keep_busier(other.timeline);
    }

    /// The profile so far.
    pub(crate) fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Finds or makes the context with this stack.
    pub(crate) fn context(&mut self, stack: &[u32]) -> u32 {
        if stack.is_empty() {
            let outside = self.frame(Frame::OUTSIDE);
            return self.context(&[outside]);
        }
        let profile = &mut self.profile;
        let hash = stack_hash(stack);
        let entry = self.contexts.entry(
            widen(hash),
            |&(index, other)| other == hash && profile.stack(index as usize) == stack,
            |&(_, hash)| widen(hash),
        );
        let entry = entry.or_insert_with(|| {
            profile.stacks.extend_from_slice(stack);
            profile.stack_ends.push(profile.stacks.len());
            (profile.stack_ends.len() as u32 - 1, hash)
        });
        entry.get().0
    }

    pub(crate) fn add_to(&mut self, context: u32, measures: &Measures) {
        let context = context as usize;
        for (column, &value) in self.profile.columns.iter_mut().zip(&measures.0) {
            if value == 0 {
                continue;
            }
            if let Some(cell) = column.get_mut(context) {
                *cell = cell.saturating_add(value);
            } else {
                column.resize(context, 0);
                column.push(value);
            }
        }
    }
}

fn stack_hash(stack: &[u32]) -> u32 {
    FxBuildHasher.hash_one(stack) as u32
}

/// The table reads both ends of a 64-bit hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
