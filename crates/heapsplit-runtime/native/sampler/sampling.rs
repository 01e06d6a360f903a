//! What happens to a block that is due, or that may have been sampled; and the start and the end.

use core::ffi::c_void;
use core::sync::atomic::Ordering::Relaxed;

use crate::base::patience::Patience;
use crate::base::{PAGE_SIZE, describe, masks, run_from, sys, warn};
use crate::{background, filter, memory, settings, snapshot, state, thread, usage};

/// A block up to this size is watched only on pages of its own. A larger one has little else on its.
const LARGEST_MOVED: usize = 64 << 10;
/// How long the end waits for a snapshot that is being written, in milliseconds.
const PATIENCE: u64 = 5000;

unsafe extern "C" {
    pub fn __libc_malloc(size: usize) -> *mut u8;
    fn __libc_memalign(alignment: usize, size: usize) -> *mut u8;
    fn __libc_free(block: *mut c_void);
}

/// Takes a block for which the countdown ended, and returns the one for the program. `may_move` says
/// that it came from glibc, whose `free` needs no size, and that it needs no more than a page's alignment.
///
/// # Safety
/// The block is null, or has this size and is not yet known to the program.
pub unsafe fn sample(mut block: *mut u8, size: usize, may_move: bool) -> *mut u8 {
    let Some(weight) = thread::weigh(size).filter(|_| !block.is_null()) else {
        return block;
    };
    thread::inside(|| {
        if memory::is_full() {
            return;
        }
        let is_watched =
            settings::watches_use() && thread::random() * (usage::INTERVAL as f64) < weight as f64;
        let mut own_size = (is_watched && size > LARGEST_MOVED).then_some(size);
        if is_watched && size <= LARGEST_MOVED && may_move {
            let rounded = size.next_multiple_of(PAGE_SIZE);
            // SAFETY: both blocks are glibc's, and hold `size` bytes.
            unsafe {
                let moved = __libc_memalign(PAGE_SIZE, rounded);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size);
                    __libc_free(block.cast());
                    (block, own_size) = (moved, Some(rounded));
                }
            }
        }
        let own_bytes = own_size.map(|it| block.addr()..block.addr() + it);
        let taken = state::with(|state| {
            state.add(block.addr(), size as u64, weight, own_bytes);
            state.taken
        });
        if taken >= Some(snapshot::LEAST_SAMPLES) {
            background::start();
        }
    });
    block
}

/// Call this before a block that the [`filter`] may hold is freed, or another thread could get it first.
pub fn forget(block: *mut u8) {
    if filter::likely_holds(block.addr()) {
        thread::inside(|| state::with(|it| it.remove(block.addr())));
    }
}

pub fn start() {
    extern "C" fn count_fork() {
        usage::FORKS.fetch_add(1, Relaxed);
    }
    extern "C" fn nothing() {}
    settings::read();
    sys::watch_forks(count_fork, nothing, nothing);
    if let Err(error) = memory::start() {
        let cause = describe(error);
        warn(format_args!(
            "nothing is sampled: {cause}; `ulimit -v` and `-d` must allow 512 MiB"
        ));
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
        thread::inside(|| snapshot::write(true));
    }
}
