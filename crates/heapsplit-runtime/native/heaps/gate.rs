//! Lets the background thread take the pages of a thread that is idle.
//!
//! mimalloc's threads use their own pages without locks, so another thread may take those pages
//! only while the owner is outside the allocator and cannot come in. Each thread therefore has a
//! gate, which it passes on every call.
//!
//! ```text
//!          each tick           still closed a tick later              pages are given up
//!   OPEN ────────────▶ CLOSED ───────────────────────────▶ SWEEPING ────────────────────▶ SWEPT
//!    ▲                   │                                (a call waits)                    │
//!    └───────────────────┴──────────────────── the owner's next call ───────────────────────┘
//! ```
//!
//! Passing an open gate takes no atomic instruction: the owner marks itself inside, and then reads
//! the state, or on a [`Fast`] path what closing has disarmed. The background thread closes the gate,
//! has the kernel run a memory barrier on every thread, and then reads the mark. So either it sees
//! that the owner is inside, or the owner sees that the gate is closed. Both leave `CLOSED` by
//! compare-and-swap, so only one of them gets in.
//!
//! A `fork` closes the gates too, to bring their owners to a [`standstill`].

use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicUsize, compiler_fence};

use crate::common::mimalloc::*;
use crate::common::threading;
use crate::common::{HEAP_COUNT, standstill, sys};
use crate::fast::Fast;
use crate::{activity, registry};

/// Threads beyond this number have no gate, and are never swept.
const CAPACITY: usize = 1 << 15;

const VACANT: u32 = 0;
/// The gate is changing hands.
const CLAIMED: u32 = 1;
const OPEN: u32 = 2;
const CLOSED: u32 = 3;
const SWEEPING: u32 = 4;
const SWEPT: u32 = 5;

/// Gates are not thread-local variables, because a thread whose first call comes after its
/// destructors have run ends without telling us, and would leave a dangling pointer.
static GATES: [Gate; CAPACITY] = [const { Gate::vacant() }; CAPACITY];
/// No gate from this index on has ever had an owner.
static USED: AtomicUsize = AtomicUsize::new(0);
static OWNERS: AtomicUsize = AtomicUsize::new(0);

/// Each has a cache line to itself, since its owner writes to it on every call.
#[repr(C, align(64))]
pub struct Gate {
    pub fast: Fast,
    state: AtomicU32,
    /// How many slow paths the owner is inside. They nest when the runtime calls libc.
    depth: AtomicU32,
    owner: AtomicI32,
    /// The owner's share of each heap that it has used.
    shares: [AtomicPtr<Share>; HEAP_COUNT],
}

/// While this exists, no other thread touches the owner's pages.
pub struct Inside(&'static Gate);

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        let depth = &self.0.depth;
        depth.store(depth.load(Relaxed) - 1, Release);
    }
}

impl Inside {
    /// Threads that live at the same time have different numbers, and small ones.
    pub fn number(&self) -> usize {
        (core::ptr::from_ref(self.0).addr() - GATES.as_ptr().addr()) / size_of::<Gate>()
    }

    pub fn add_share(&self, heap: usize, share: *mut Share) {
        self.0.shares[heap].store(share, Relaxed);
    }

    /// Hands the owner's empty pages to their arenas, with those that other threads emptied.
    pub fn release_empty_pages(&self) {
        for share in self.0.shares() {
            // SAFETY: the share is this thread's own.
            unsafe { mix_theap_release_empty_pages(share) };
        }
    }

    /// Gives the gate up, for a thread that is ending.
    pub fn vacate(self) {
        let gate = self.0;
        // The next owner may already be counting by the time that this would be dropped.
        core::mem::forget(self);
        gate.vacate();
    }
}

impl Gate {
    const fn vacant() -> Self {
        Self {
            state: AtomicU32::new(VACANT),
            fast: Fast::unused(),
            depth: AtomicU32::new(0),
            owner: AtomicI32::new(0),
            shares: [const { AtomicPtr::new(null_mut()) }; HEAP_COUNT],
        }
    }

    /// Makes the calling thread the owner of a gate.
    pub fn claim() -> Option<&'static Self> {
        let index = GATES.iter().position(|it| it.change(VACANT, CLAIMED))?;
        let gate = &GATES[index];
        USED.fetch_max(index + 1, SeqCst);
        OWNERS.fetch_add(1, SeqCst);
        gate.fast.reset();
        gate.depth.store(0, Relaxed);
        gate.owner.store(sys::thread_id(), Relaxed);
        for share in &gate.shares {
            share.store(null_mut(), Relaxed);
        }
        gate.state.store(OPEN, SeqCst);
        Some(gate)
    }

    /// Only the owner may call this. It opens the gate if need be, after any sweep that is under way.
    pub fn open(&'static self) -> Inside {
        let is_nested = !self.is_owner_outside();
        self.depth.store(self.depth.load(Relaxed) + 1, Relaxed);
        let inside = Inside(self);
        // The processor's half of this fence is the barrier that follows the closing of gates.
        compiler_fence(SeqCst);
        if !is_nested && standstill::is_on() {
            self.wait_outside();
        }
        if !self.is(OPEN) {
            self.reopen(&inside, is_nested);
        }
        inside
    }

    #[cold]
    fn wait_outside(&self) {
        loop {
            self.depth.store(0, Release);
            let has_ended = standstill::wait();
            self.depth.store(1, SeqCst);
            if !standstill::is_on() || !has_ended {
                return;
            }
        }
    }

    /// A thread in use is never swept, so it tidies up for itself at its first call after a tick.
    #[cold]
    fn reopen(&self, inside: &Inside, is_nested: bool) {
        while !(self.change(CLOSED, OPEN) || self.is(OPEN)) {
            if self.change(SWEPT, OPEN) {
                self.forget_deleted_shares();
                break;
            }
            sys::wait_while(&self.state, SWEEPING, None);
        }
        if !is_nested {
            inside.release_empty_pages();
        }
        activity::report();
    }

    fn is_owner_outside(&self) -> bool {
        self.depth.load(Acquire) == 0 && !self.fast.is_passing()
    }

    /// Whether the owner is outside, and cannot come in without opening the gate. The order matters,
    /// since it may open the gate, arm its fast paths and leave.
    fn is_owner_shut_out(&self) -> bool {
        self.is_owner_outside() && self.fast.is_disarmed() && !self.is(OPEN)
    }

    fn change(&self, from: u32, to: u32) -> bool {
        self.is(from) && (self.state.compare_exchange(from, to, SeqCst, SeqCst)).is_ok()
    }

    fn is(&self, state: u32) -> bool {
        self.state.load(SeqCst) == state
    }

    fn shares(&self) -> impl Iterator<Item = *mut Share> {
        (self.shares.iter().map(|it| it.load(Relaxed))).filter(|it| !it.is_null())
    }

    fn vacate(&self) {
        self.state.store(VACANT, SeqCst);
        OWNERS.fetch_sub(1, SeqCst);
    }

    fn forget_deleted_shares(&self) {
        for (heap, share) in self.shares.iter().enumerate().skip(1) {
            if !share.swap(null_mut(), Relaxed).is_null() {
                // SAFETY: the heap exists, since the owner had a share of it.
                unsafe { mix_share_forget(registry::find(heap)) };
            }
        }
    }

    /// The gate is `SWEEPING`.
    fn sweep(&self) {
        if !threading::thread_exists(self.owner.load(Relaxed)) {
            return self.vacate();
        }
        for (heap, share) in self.shares.iter().map(|it| it.load(Relaxed)).enumerate() {
            // SAFETY: the owner is outside mimalloc, and can neither come in nor end meanwhile. It
            // forgets the deleted shares when it opens the gate. mimalloc cannot do without the first.
            unsafe {
                match heap {
                    _ if share.is_null() => {}
                    0 => mi_theap_quiescent_abandon(share),
                    _ => mix_share_delete(share),
                }
            }
        }
        self.state.store(SWEPT, SeqCst);
        sys::wake(&self.state);
    }
}

fn used() -> impl Iterator<Item = &'static Gate> {
    GATES.iter().take(USED.load(SeqCst))
}

/// How many threads have a gate.
pub fn owners() -> usize {
    OWNERS.load(SeqCst)
}

pub fn is_owner(thread: c_int) -> bool {
    used().any(|it| !it.is(VACANT) && it.owner.load(Relaxed) == thread)
}

/// Whether every other owner is outside, and will ask before it comes in again.
pub fn are_others_shut_out(own: Option<&'static Gate>) -> bool {
    others(own).all(|it| it.is(VACANT) || it.is_owner_shut_out())
}

fn others(own: Option<&'static Gate>) -> impl Iterator<Item = &'static Gate> {
    used().filter(move |&it| own.is_none_or(|own| !core::ptr::eq(it, own)))
}

/// Only the background thread may call this, or one that keeps it between ticks.
pub fn close_all() {
    for gate in used() {
        gate.change(OPEN, CLOSED);
        // An owner that was inside at the last closing may have armed them again just after it.
        if gate.is(CLOSED) {
            gate.fast.disarm();
        }
    }
}

/// Takes all pages from each thread that has made no call since `close_all`, and says whether
/// there was such a thread. Only the background thread may call this.
///
/// Empty pages go to their arenas. The others are abandoned, as if the thread had ended, so that
/// whoever frees the last block of one releases it. A swept thread therefore needs no second visit.
/// Its shares of all heaps but the first go too, since each takes 10 KiB.
pub fn sweep_idle_threads() -> bool {
    if !used().any(|it| it.is(CLOSED)) || !standstill::barrier_on_all_threads() {
        return false;
    }
    for gate in used() {
        if gate.is(CLOSED) && gate.is_owner_shut_out() && gate.change(CLOSED, SWEEPING) {
            gate.sweep();
        }
    }
    true
}

/// Frees the gates of threads that ended without telling us. Only the background thread may call
/// this.
pub fn forget_ended_threads() {
    for gate in used() {
        let owner = gate.owner.load(Relaxed);
        // A gate that still names an owner who is gone cannot be changing hands.
        if !threading::thread_exists(owner)
            && ![VACANT, CLAIMED].contains(&gate.state.load(SeqCst))
            && gate.owner.load(Relaxed) == owner
        {
            gate.vacate();
        }
    }
}

/// In the child of a `fork`, frees the gates of the threads that were left behind.
pub fn keep_only(survivor: Option<&'static Gate>) {
    for gate in others(survivor) {
        gate.state.store(VACANT, Relaxed);
    }
    if let Some(gate) = survivor {
        gate.owner.store(sys::thread_id(), Relaxed);
    }
    OWNERS.store(survivor.iter().len(), SeqCst);
}
