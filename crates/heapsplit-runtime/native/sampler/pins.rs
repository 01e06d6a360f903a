//! Estimating the free bytes that survivors would pin on mimalloc's pages.
//!
//! mimalloc fills a page with blocks of one size, in the order of their births. So the samples of
//! each size are put in that order. Where survivors keep turning up among those that fell, the two
//! share pages: `ffsfffsffsf` pins, and `sssffffffff` does not.

use alloc::vec::Vec;

/// The sizes of mimalloc's pages, each after the largest block that goes on such a page.
const SMALL_PAGE: (u64, u64) = (10 << 10, 64 << 10);
const MEDIUM_PAGE: (u64, u64) = (80 << 10, 512 << 10);
/// With fewer runs of fallen blocks between survivors, the two may just have taken turns.
const LEAST_RUNS: usize = 3;
/// A run counts for no more than this many median runs. A longer one is a phase with no survivors.
const LONGEST_RUN: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    pub class: u64,
    pub birth: u64,
    pub weight: u64,
    pub context: u32,
    pub survives: bool,
}

pub fn shares_a_page(size: u64) -> bool {
    size <= MEDIUM_PAGE.0
}

/// The size that mimalloc rounds a block up to: four steps to each power of two.
pub fn class_of(size: u64) -> u64 {
    size.next_multiple_of((size.max(1).next_power_of_two() / 8).max(16))
}

/// Calls `charge` with survivors' contexts, and the bytes that they pin. `blocks` are sorted.
pub fn estimate(blocks: &[Block], mut charge: impl FnMut(u32, u64)) {
    for alike in blocks.chunk_by(|one, other| one.class == other.class) {
        let runs = alike.chunk_by(|one, other| one.survives == other.survives);
        let runs: Vec<_> = runs.collect();
        let bytes = |run: &[Block]| run.iter().map(|it| it.weight).sum::<u64>();
        let inner = runs.iter().take(runs.len() - 1).skip(1);
        let mut lengths: Vec<_> =
            (inner.filter(|it| !it[0].survives).map(|it| bytes(it))).collect();
        if lengths.len() < LEAST_RUNS {
            continue;
        }
        lengths.sort_unstable();
        let (median, class) = (lengths[lengths.len() / 2], alike[0].class);
        let page = if class <= SMALL_PAGE.0 {
            SMALL_PAGE.1
        } else {
            MEDIUM_PAGE.1
        };
        for (at, run) in runs.iter().enumerate().filter(|it| !it.1[0].survives) {
            let survivor = match at {
                0 => runs[1][0],
                _ => runs[at - 1][runs[at - 1].len() - 1],
            };
            let falls = median as f64 / (median + survivor.weight) as f64;
            let has_survivor = 1.0 - libm::pow(falls, (page / class) as f64);
            let exposed = bytes(run).min(LONGEST_RUN * median);
            charge(survivor.context, (exposed as f64 * has_survivor) as u64);
        }
    }
}
