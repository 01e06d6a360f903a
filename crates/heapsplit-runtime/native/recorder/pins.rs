//! Charging the free space on mimalloc's pages to the survivors that keep those pages resident.

use crate::blocks::{self, Header};
use crate::common::mimalloc::mi_good_size;
use crate::common::{PAGE_SIZE, sys};

/// The sizes of mimalloc's pages, each after the largest block that goes on such a page. It gives
/// memory back a whole page at a time, and aligns each to its size.
const SMALL_PAGE: (usize, usize) = (10 << 10, 64 << 10);
const MEDIUM_PAGE: (usize, usize) = (80 << 10, 512 << 10);

/// One survivor's share of the free bytes on its page.
pub struct Charge {
    /// Shared among all the survivors there.
    pub among_all: u64,
    /// Shared among the *stragglers* there: the survivors of contexts that mostly went. These
    /// would keep the page even if all that stays had a heap of its own.
    pub among_stragglers: u64,
}

#[inline(always)]
pub fn shares_a_page(header: &Header) -> bool {
    header.footprint() <= MEDIUM_PAGE.0
}

/// Calls `visit` with the context and the charge of each live block that `survives`.
pub fn charge(
    survives: impl Fn(&Header) -> bool,
    mostly_went: impl Fn(usize) -> bool,
    mut visit: impl FnMut(usize, Charge),
) {
    let counts = |header: &Header| shares_a_page(header) && survives(header);
    let mut settle = |page: &Page| {
        let free = page.free_bytes();
        blocks::for_each_live_in(page.start..page.start + page.size, |_, header| {
            if counts(header) {
                let is_straggler = mostly_went(header.context());
                let charge = Charge {
                    among_all: free / page.survivors,
                    among_stragglers: u64::from(is_straggler) * free / page.stragglers.max(1),
                };
                visit(header.context(), charge);
            }
        });
    };
    let mut current: Option<Page> = None;
    blocks::for_each_live(|address, header| {
        if counts(header) {
            let finished = current.take_if(|page| address >= page.start + page.size);
            finished.iter().for_each(&mut settle);
            let page = current.get_or_insert_with(|| Page::around(address, header));
            page.survivors += 1;
            page.stragglers += u64::from(mostly_went(header.context()));
        }
    });
    current.iter().for_each(settle);
}

struct Page {
    start: usize,
    size: usize,
    /// What a block takes here, with its header.
    slot: usize,
    /// What it would take in a build with no headers.
    bare_slot: usize,
    survivors: u64,
    stragglers: u64,
}

impl Page {
    fn around(address: usize, header: &Header) -> Self {
        let slot = mi_good_size(header.footprint());
        let size = match slot <= SMALL_PAGE.0 {
            true => SMALL_PAGE.1,
            false => MEDIUM_PAGE.1,
        };
        Self {
            start: address - address % size,
            size,
            slot,
            bare_slot: mi_good_size(header.size()),
            survivors: 0,
            stragglers: 0,
        }
    }

    /// A page is filled from its start, so the end of a young one is not resident yet.
    fn free_bytes(&self) -> u64 {
        let mut flags = [0; MEDIUM_PAGE.1 / PAGE_SIZE];
        // SAFETY: the page is mapped, and there is a flag for each of the system's pages in it.
        unsafe { sys::mincore(self.start, self.size, flags.as_mut_ptr()) };
        let resident = PAGE_SIZE * flags.iter().filter(|&it| it & 1 == 1).count();
        ((resident / self.slot) as u64).saturating_sub(self.survivors) * self.bare_slot as u64
    }
}
