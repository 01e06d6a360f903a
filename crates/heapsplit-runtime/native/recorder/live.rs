//! Finding the live blocks in the arena by their seals. Other threads may still run, so each is checked.

use core::ops::Range;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use crate::common::NATURAL_ALIGNMENT;
use crate::common::mimalloc::mix_slot_start;
use crate::header::{HEADER_SIZE, Header};
use crate::{arena, contexts};

/// Visits the live blocks in order of address.
pub fn for_each(mut visit: impl FnMut(usize, &Header)) {
    let mut next = 0;
    for chunk in arena::used_chunks() {
        next = for_each_in(next.max(chunk.start)..chunk.end, &mut visit);
    }
}

/// The same for a walk that is repeated, and so must not cost as much as the heap's largest size.
/// It passes over the chunks that it last found empty. Only the holder of the lock may call this.
pub fn for_each_again(mut visit: impl FnMut(usize, &Header)) {
    let mut next = 0;
    for (mark, chunk) in arena::occupied_chunks() {
        // This comes first, so that a block which is allocated during the walk marks it again.
        mark.store(false, SeqCst);
        let mut is_empty = true;
        next = for_each_in(next.max(chunk.start)..chunk.end, |address, header| {
            is_empty = false;
            visit(address, header);
        });
        mark.fetch_or(!is_empty, Relaxed);
    }
}

/// Visits those that start in a part of the arena, and returns where the next one could start.
pub fn for_each_in(part: Range<usize>, mut visit: impl FnMut(usize, &Header)) -> usize {
    let mut address = part.start.max(arena::whole().start + HEADER_SIZE);
    while address < part.end {
        // SAFETY: the whole arena stays readable.
        let header = unsafe { Header::find(address) };
        match header
            .filter(|it| it.context() < contexts::count() && arena::contains(address, it.size()))
        {
            Some(header) => {
                visit(address, &header);
                address += header.size().next_multiple_of(NATURAL_ALIGNMENT) + HEADER_SIZE;
            }
            None => address += NATURAL_ALIGNMENT,
        }
    }
    address
}

/// The bytes of the live block that any address points into. Only the first 4 MiB of one are found.
pub fn around(address: usize) -> Option<Range<usize>> {
    let slot = arena::contains(address, 1).then(|| mix_slot_start(address))?;
    let mut found = None;
    if arena::contains(slot, 1) && slot.is_multiple_of(NATURAL_ALIGNMENT) {
        for_each_in(slot..address + 1, |start, header| {
            found = Some(start..start + header.size())
        });
    }
    found.filter(|it| it.contains(&address))
}
