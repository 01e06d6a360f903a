//! Two recordings side by side: what grew, and what changed heap.

use std::cmp::Reverse;

use heapsplit_decide::Trough;
use heapsplit_graph::AllocType;
use serde::{Deserialize, Serialize};

use crate::place::Place;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// The earlier recording's name.
    pub against: String,
    pub measure: Measure,
    /// The sums of the sizes in the earlier recording, and in this one.
    pub totals: [u64; 2],
    /// The earlier recording's estimate.
    pub trough_before: Option<Trough>,
    /// The paths whose size or heap differs, from the most growth down.
    pub contexts: Vec<Change>,
}

/// What a context's size is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Measure {
    /// Its live bytes at a peak or after it, whichever are more.
    Held,
    /// All that it allocated, since one of the recordings does not say what was live.
    Allocated,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    /// The number in this recording of the path's largest context, whose heap this is.
    pub context: Option<usize>,
    /// Its innermost frames.
    pub places: Vec<Place>,
    pub before: Option<Side>,
    pub after: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Side {
    pub heap: AllocType,
    pub size: u64,
}

impl Change {
    pub fn growth(&self) -> i128 {
        let size = |side: Option<Side>| i128::from(side.map_or(0, |it| it.size));
        size(self.after) - size(self.before)
    }

    /// Its heaps before and after, if they differ.
    pub fn moved(&self) -> Option<(AllocType, AllocType)> {
        Some((self.before?.heap, self.after?.heap)).filter(|it| it.0 != it.1)
    }

    pub fn larger_size(&self) -> u64 {
        let sides = [self.before, self.after].into_iter().flatten();
        sides.map(|it| it.size).max().unwrap_or(0)
    }
}

impl Changes {
    /// Those that changed heap, largest first.
    pub fn moved(&self) -> Vec<&Change> {
        let mut moved: Vec<_> = (self.contexts.iter().filter(|it| it.moved().is_some())).collect();
        moved.sort_by_key(|it| Reverse(it.larger_size()));
        moved
    }

    /// The most first.
    pub fn grown(&self) -> Vec<&Change> {
        self.contexts.iter().filter(|it| it.growth() > 0).collect()
    }

    /// The most first.
    pub fn shrunk(&self) -> Vec<&Change> {
        (self.contexts.iter().rev().filter(|it| it.growth() < 0)).collect()
    }
}
