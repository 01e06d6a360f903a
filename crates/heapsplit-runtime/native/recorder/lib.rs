//! The recorder: serves an instrumented program's allocations, and writes its heap profile.
//!
//! The program keeps a stack of call sites (`thread`), marks its accesses (`shadow`) and counts
//! its work (`clock`). Each block's stack is interned (`contexts`), and when the block is freed
//! its history is added to the context's `totals`. When the heap `falls`, a `census` counts what
//! each context holds and `pins`. The `ending` writes it all out.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#![no_std]
#![allow(unsafe_code, reason = "this is an allocator")]

extern crate alloc;

mod blake3;
mod blocks;
mod census;
mod clock;
#[path = "../common/mod.rs"]
mod common;
mod contexts;
mod ending;
mod falls;
mod file;
mod libraries;
mod lock;
mod pins;
mod profile;
mod scratch;
mod shadow;
mod signals;
mod thread;
mod totals;

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use common::{die, mimalloc, run_from, sys};

static STARTED: AtomicBool = AtomicBool::new(false);

run_from!(".preinit_array", start);

/// Runs before any instrumented code, and before there are threads.
extern "C" fn start() {
    if STARTED.swap(true, Relaxed) {
        return;
    }
    shadow::start();
    contexts::start();
    census::start();
    thread::start();
    ending::note_process();
    sys::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
    mimalloc::mi_process_init();
    blocks::start();
    libraries::start();
}

extern "C" fn before_fork() {
    lock::acquire();
}

extern "C" fn after_fork() {
    lock::release();
}

/// The child is a run of its own. The blocks that it inherits count only for their accesses.
extern "C" fn in_child() {
    lock::release();
    ending::note_process();
    blocks::disown();
    shadow::clear();
    clock::restart();
    thread::forget_totals();
    falls::restart();
}

/// Zeroed address space for the recorder's tables, which core dumps leave out.
fn reserve<T>(count: usize) -> *mut T {
    let size = count * size_of::<T>();
    let start = sys::reserve(size, common::PAGE_SIZE).unwrap_or_else(|| out_of_address_space());
    // SAFETY: the advice changes no contents.
    unsafe { sys::madvise(start, size, sys::MADV_DONTDUMP) };
    start.cast()
}

fn out_of_address_space() -> ! {
    die(format_args!(
        "the recorder cannot reserve address space; it needs `ulimit -v unlimited`, \
         and vm.overcommit_memory other than 2"
    ))
}
