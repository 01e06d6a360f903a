//! Charging the free space on mimalloc's pages to the survivors that keep those pages resident.

use crate::common::mimalloc::{mi_good_size, mix_page_capacity};
use crate::header::Header;
use crate::live;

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
        live::for_each_in(page.start..page.start + page.size, |_, header| {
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
    live::for_each_again(|address, header| {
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
    /// How many blocks it has made room for. The rest of a young page is not resident yet.
    slots: u64,
    /// What a block would take in a build with no headers.
    bare_slot: usize,
    survivors: u64,
    stragglers: u64,
}

impl Page {
    fn around(address: usize, header: &Header) -> Self {
        let size = match header.footprint() <= SMALL_PAGE.0 {
            true => SMALL_PAGE.1,
            false => MEDIUM_PAGE.1,
        };
        Self {
            start: address - address % size,
            size,
            slots: mix_page_capacity(address) as u64,
            // SAFETY: this takes any size.
            bare_slot: unsafe { mi_good_size(header.size()) },
            survivors: 0,
            stragglers: 0,
        }
    }

    fn free_bytes(&self) -> u64 {
        self.slots.saturating_sub(self.survivors) * self.bare_slot as u64
    }
}
