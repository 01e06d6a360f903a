//! What each heap holds now. It is counted from the pages, so allocating pays nothing for it.

use heapsplit_heaps::Heap;

use super::mapped;
use super::mimalloc::Page;
use super::residency::Residency;
use crate::blocks;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The bytes in live blocks.
    pub live: usize,
    /// The same with the free slots between them.
    pub held: usize,
    /// The live blocks that have a mapping each, and their bytes.
    pub mappings: usize,
    pub mapped: usize,
}

fn for_each_page(heap: Heap, visit: &mut dyn FnMut(&Page)) {
    blocks::for_each_page(heap, visit);
    mapped::for_each(heap as usize, visit);
}

/// The sums over some heaps.
pub fn of(heaps: &[Heap]) -> Usage {
    let mut usage = Usage::default();
    for &heap in heaps {
        for_each_page(heap, &mut |page| {
            usage.live += page.live_bytes;
            usage.held += page.slot_bytes;
            if page.has_own_mapping && page.live_bytes > 0 {
                usage.mappings += 1;
                usage.mapped += page.live_bytes;
            }
        });
    }
    usage
}

pub fn resident_bytes(heap: Heap) -> usize {
    let residency = Residency::open();
    // Neighbours are asked about together.
    let (mut run, mut bytes) = (0..0, 0);
    for_each_page(heap, &mut |page| {
        if page.start != run.end {
            bytes += residency.bytes_in(run.clone());
            run.start = page.start;
        }
        run.end = page.start + page.size;
    });
    bytes + residency.bytes_in(run)
}
