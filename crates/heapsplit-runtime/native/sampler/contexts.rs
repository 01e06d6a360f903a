//! The sampled stacks, and the sums of each one's blocks.

use alloc::vec::Vec;
use core::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::Map;
use crate::unwinding::Call;

/// Once the stacks hold this many frames, new ones keep only their innermost few.
const MOST_FRAMES: usize = 2 << 20;
const FRAMES_WHEN_FULL: usize = 12;

#[derive(Default)]
pub struct Contexts {
    pub calls: Vec<Call>,
    pub all: Vec<Context>,
    call_indexes: Map<Call, u32>,
    /// By a hash of the stack, which is wide enough to stand for it.
    indexes: Map<u64, u32>,
    frames: usize,
}

/// Each sample counts with its weight in bytes.
#[derive(Clone, Default)]
pub struct Context {
    /// Indexes into [`Contexts::calls`], innermost first.
    pub stack: &'static [u32],
    pub is_cut: bool,
    pub samples: u64,
    pub bytes: u64,
    pub blocks: f64,
    /// On the clock of bytes: the moments of birth, and their squares.
    pub births: [f64; 2],
    /// The lifetimes of those that have ended, on the clock of bytes and in milliseconds.
    pub lifetimes: [f64; 2],
    /// The work for which blocks were watched, and the part of it in which they were touched.
    pub watched: f64,
    pub touched: f64,
    /// The bytes freed in `epoch`, and in the one before it.
    freed: [u64; 2],
    epoch: u64,
}

impl Contexts {
    pub fn intern(&mut self, calls: &[Call], is_whole: bool) -> u32 {
        let words = calls
            .iter()
            .map(|it| u64::from(it.0) << 32 | u64::from(it.1));
        let key = words.fold(0, |hash: u64, it| FxBuildHasher.hash_one(hash ^ it));
        if let Some(&known) = self.indexes.get(&key) {
            return known;
        }
        if self.frames > MOST_FRAMES && calls.len() > FRAMES_WHEN_FULL {
            return self.intern(&calls[..FRAMES_WHEN_FULL], false);
        }
        let index_of = |&call: &Call| {
            *self.call_indexes.entry(call).or_insert_with(|| {
                self.calls.push(call);
                self.calls.len() as u32 - 1
            })
        };
        self.all.push(Context {
            stack: calls.iter().map(index_of).collect::<Vec<_>>().leak(),
            is_cut: !is_whole,
            ..Context::default()
        });
        self.frames += calls.len();
        self.indexes.insert(key, self.all.len() as u32 - 1);
        self.all.len() as u32 - 1
    }
}

impl Context {
    pub fn note_freed(&mut self, bytes: u64, epoch: u64) {
        self.freed = self.freed_up_to(epoch);
        self.freed[0] += bytes;
        self.epoch = epoch;
    }

    pub fn freed_up_to(&self, epoch: u64) -> [u64; 2] {
        match epoch - self.epoch {
            0 => self.freed,
            1 => [0, self.freed[0]],
            _ => [0, 0],
        }
    }
}
