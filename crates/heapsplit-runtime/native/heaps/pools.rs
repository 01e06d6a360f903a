//! Shares that belong to no thread, for the threads that have hardly allocated.
//!
//! Shares of its own cost a thread some 10 KiB for each heap and a page for each size, and the time
//! to set them up and take them down. That is most of the cost of a thread that serves one request,
//! or that only waits. So a new thread starts on a pool, which it locks for each allocation.
//! Threads that live at the same time prefer different pools, and so seldom share a cache line.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr};

use crate::common::mimalloc::*;
use crate::common::{HEAP_COUNT, standstill};
use crate::gate::Inside;

const COUNT: usize = 32;

static POOLS: [Pool; COUNT] = [const {
    Pool {
        is_taken: AtomicBool::new(false),
        was_used: AtomicBool::new(false),
        shares: [const { AtomicPtr::new(null_mut()) }; HEAP_COUNT],
    }
}; COUNT];

/// Only the thread that has taken it uses the other fields.
#[repr(align(64))]
struct Pool {
    is_taken: AtomicBool,
    /// Since the last tick.
    was_used: AtomicBool,
    shares: [AtomicPtr<Share>; HEAP_COUNT],
}

/// Nobody waits for a pool, so one that a signal or a `fork` leaves taken holds nothing up.
struct Taken(&'static Pool);

impl Taken {
    fn new(pool: &'static Pool) -> Option<Self> {
        (!pool.is_taken.swap(true, SeqCst)).then(|| Self(pool))
    }

    fn shares(&self) -> impl Iterator<Item = &AtomicPtr<Share>> {
        self.0
            .shares
            .iter()
            .filter(|it| !it.load(Relaxed).is_null())
    }

    fn delete_shares(&self) {
        for share in self.shares() {
            // SAFETY: no other thread uses the share, and none can find it afterwards.
            unsafe { mix_share_delete(share.swap(null_mut(), Relaxed)) };
        }
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.0.is_taken.store(false, Release);
    }
}

/// Runs `action` with a pool's share of the heap that has this number. It gives null if every pool
/// is taken, or memory is short.
pub fn with_share(
    inside: Option<&Inside>,
    number: usize,
    heap: *mut mi_heap_t,
    action: impl FnOnce(*mut Share) -> *mut u8,
) -> *mut u8 {
    let first = inside.map_or(0, Inside::number);
    let take = || (first..first + COUNT).find_map(|it| Taken::new(&POOLS[it % COUNT]));
    let mut taken = take();
    // For a thread with no gate, the pool's flag is the mark that it is inside.
    while inside.is_none() && standstill::is_on() {
        drop(taken);
        let has_ended = standstill::wait();
        taken = take();
        if !has_ended {
            break;
        }
    }
    let Some(taken) = taken else {
        return null_mut();
    };
    taken.0.was_used.store(true, Relaxed);
    let share = &taken.0.shares[number];
    if share.load(Relaxed).is_null() {
        // SAFETY: heaps are never deleted.
        share.store(unsafe { mix_pooled_share_new(heap) }, Relaxed);
    }
    match share.load(Relaxed) {
        none if none.is_null() => null_mut(),
        share => action(share),
    }
}

pub fn are_all_free() -> bool {
    POOLS.iter().all(|it| !it.is_taken.load(SeqCst))
}

/// Tidies the pools in use, and empties the others. Says whether any is in use.
pub fn tick() -> bool {
    let mut any = false;
    for pool in &POOLS {
        match Taken::new(pool) {
            Some(taken) if pool.was_used.swap(false, Relaxed) => {
                for share in taken.shares() {
                    // SAFETY: no other thread uses the share.
                    unsafe { mix_theap_release_empty_pages(share.load(Relaxed)) };
                }
                any = true;
            }
            Some(taken) => taken.delete_shares(),
            None => any = true,
        }
    }
    mix_release_deleted_shares();
    any
}

pub fn empty_all() {
    POOLS
        .iter()
        .filter_map(Taken::new)
        .for_each(|it| it.delete_shares());
    mix_release_deleted_shares();
}
