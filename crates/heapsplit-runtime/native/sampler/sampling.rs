//! What happens to a block that is due, or that may have been sampled; and the start and the end.

use core::ffi::c_void;
use core::sync::atomic::Ordering::Relaxed;

use crate::base::patience::Patience;
use crate::base::{PAGE_SIZE, describe, masks, run_from, sys, warn};
use crate::state::{self, State};
use crate::unwinding::Start;
use crate::usage::{self, Sight};
use crate::{background, filter, memory, settings, snapshot, thread, warnings};

/// A block up to this size is watched only on pages of its own. A larger one has little else on its.
const LARGEST_MOVED: usize = 64 << 10;
/// How long the end waits for a snapshot that is being written, in milliseconds.
const PATIENCE: u64 = 5000;

unsafe extern "C" {
    pub fn __libc_malloc(size: usize) -> *mut u8;
    fn __libc_memalign(alignment: usize, size: usize) -> *mut u8;
    fn __libc_free(block: *mut c_void);
}

/// Whether a new block already holds something that the program may read.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Blank,
    Written,
}

/// Takes a block for which the countdown ended, and returns the one for the program. `may_move` says
/// that it came from glibc, whose `free` needs no size, and that it needs no more than a page's alignment.
///
/// # Safety
/// The block is null, or has this size and is not yet known to the program.
#[inline(never)]
pub unsafe fn sample(
    mut block: *mut u8,
    size: usize,
    contents: Contents,
    may_move: bool,
) -> *mut u8 {
    let Some(weight) = thread::weigh(size).filter(|_| !block.is_null()) else {
        return block;
    };
    let caller = Start::here();
    thread::inside(|| {
        if memory::is_full() {
            return;
        }
        let is_chosen =
            settings::watches_use() && thread::random() * (usage::INTERVAL as f64) < weight as f64;
        let rounded = size.next_multiple_of(PAGE_SIZE);
        let sight = match size {
            _ if !is_chosen => Sight::NotChosen,
            ..=LARGEST_MOVED
                // SAFETY: the block is glibc's, and new.
                if may_move && unsafe { move_to_own_pages(&mut block, size, contents) } =>
            {
                Sight::Own(block.addr()..block.addr() + rounded)
            }
            ..=LARGEST_MOVED => Sight::Hidden,
            _ => Sight::Own(block.addr()..block.addr() + size),
        };
        let taken = state::with(|state| {
            state.add(block.addr(), size as u64, weight, sight, caller);
            state.taken
        });
        go_on(taken);
    });
    block
}

/// # Safety
/// The block is glibc's, has this size, and is known to nobody else.
unsafe fn move_to_own_pages(block: &mut *mut u8, size: usize, contents: Contents) -> bool {
    // SAFETY: both blocks hold `size` bytes.
    unsafe {
        let moved = __libc_memalign(PAGE_SIZE, size.next_multiple_of(PAGE_SIZE));
        if !moved.is_null() {
            // A copy makes every page resident, though a program may never fill its buffer.
            if contents == Contents::Written {
                moved.copy_from_nonoverlapping(*block, size);
            }
            __libc_free(core::mem::replace(block, moved).cast());
        }
        !moved.is_null()
    }
}

/// What only one of the program's own threads can do.
fn go_on(samples_taken: Option<u64>) {
    if samples_taken >= Some(snapshot::LEAST_SAMPLES) {
        background::start();
    }
    warnings::say_any();
}

/// Call this before a block that the [`filter`] may hold is freed, or another thread could get it first.
pub fn forget(block: *mut u8) {
    // A child of `fork` that has no state yet has its parent's filter.
    if filter::likely_holds(block.addr())
        && memory::process().is_some_and(|it| it.id.load(Relaxed) != 0)
    {
        thread::inside(|| {
            let remove = |state: &mut State| {
                state.remove(block.addr());
                state.taken
            };
            go_on(memory::has_room().then(|| state::with(remove)).flatten());
        });
    }
}

pub fn start() {
    extern "C" fn count_fork() {
        usage::FORKS.fetch_add(1, Relaxed);
    }
    /// The last snapshot may call blocks idle that the child will use, and the parent may never write again.
    extern "C" fn take_back_idleness() {
        if usage::HAS_SEEN_ANY.swap(false, Relaxed) {
            thread::inside(|| snapshot::write(false));
        }
    }
    extern "C" fn nothing() {}
    settings::read();
    warnings::start();
    sys::watch_forks(count_fork, take_back_idleness, nothing);
    if let Err(error) = memory::start() {
        warn(format_args!("nothing is sampled: {}", describe(error)));
    }
}

run_from!(".fini_array", finish);

pub extern "C" fn finish() {
    let is_ours = |it: &&memory::Process| it.id.load(Relaxed) == sys::process_id() as u32;
    let Some(process) = memory::process().filter(is_ours) else {
        return;
    };
    let is_free = masks::with_all_blocked(|| {
        let patience = Patience::new(PATIENCE);
        while process.writer.is_held() && patience.pause().is_ok() {}
        !process.writer.is_held()
    });
    if is_free {
        thread::inside(|| {
            snapshot::write(true);
            warnings::say_any();
        });
    }
}
