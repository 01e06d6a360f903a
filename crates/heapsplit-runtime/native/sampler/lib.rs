//! The sampler: watches a few of an ordinary program's blocks, on the program's own allocator.
//!
//! Each `thread` counts down the bytes to its next sample. A sampled block's stack is found
//! (`unwinding`) and interned (`contexts`), and the block joins the `samples`. Those give the falls,
//! and the `pins`. A `background` thread checks which blocks were touched (`usage`), and writes a
//! `snapshot` now and then. Its frames are addresses, which the `heapsplit` command looks up.
//!
//! Each module uses only those in the groups above its own.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#![no_std]
#![allow(unsafe_code, reason = "this stands in front of an allocator")]

extern crate alloc;

#[path = "../base/mod.rs"]
mod base;

mod filter;
mod memory;
mod modules;
mod pins;
mod settings;

mod clock;
mod own_thread;
mod thread;
mod warnings;

mod contexts;
mod unwinding;
mod usage;

mod samples;

mod state;

mod snapshot;

mod background;

mod sampling;

mod entry;

/// Parts of `alloc` name these, though nothing here unwinds. The build makes them local.
#[cfg(panic = "abort")]
mod never_called {
    #[unsafe(no_mangle)]
    extern "C" fn rust_eh_personality() {}

    #[unsafe(no_mangle)]
    extern "C" fn _Unwind_Resume() -> ! {
        crate::base::die(format_args!("internal error in the sampler"))
    }
}

type Map<K, V> = hashbrown::HashMap<K, V, rustc_hash::FxBuildHasher>;
