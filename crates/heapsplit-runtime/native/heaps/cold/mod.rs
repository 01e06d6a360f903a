//! The cold tier: a heap in a `region` of its own, which can be in a `file` and get `advice`.

pub mod advice;
mod backing;
mod file;
mod region;

pub use backing::watch_forks;

use crate::common::mimalloc::*;
use crate::common::{describe, sys, warn};

const VARIABLES: [&str; 3] = [
    "HEAPSPLIT_COLD_DIR",
    "HEAPSPLIT_COLD_ADVICE",
    "HEAPSPLIT_COLD_NODE",
];

pub fn configure() {
    file::configure();
    advice::configure();
}

/// Whether the user wants cold blocks to leave memory.
pub fn is_configured() -> bool {
    file::is_wanted() || advice::is_wanted()
}

/// `None` if address space is limited.
pub fn make_heap() -> Option<*mut mi_heap_t> {
    let start = region::reserve().inspect_err(|&error| {
        for name in VARIABLES
            .into_iter()
            .filter(|it| sys::variable(it).is_some())
        {
            warn(format_args!(
                "{name} has no effect: cannot reserve the cold heap's address space: {}; \
                 it needs `ulimit -v unlimited`",
                describe(error)
            ));
        }
    });
    // SAFETY: options may be set at any time, and the region is new and is never unmapped.
    let heap = unsafe {
        let backing = match file::is_wanted() {
            true => {
                // mimalloc would otherwise ask again for slices that hold blocks.
                mi_option_set(mi_option_page_commit_on_demand, 0);
                Backing::Custom(backing::provide)
            }
            false => Backing::OnDemand,
        };
        heap_in(start.ok()?, region::SIZE, backing)?
    };
    region::set_heap(heap);
    Some(heap)
}
