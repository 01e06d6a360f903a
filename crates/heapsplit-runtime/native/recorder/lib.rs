//! The recorder: serves an instrumented program's allocations, and writes its heap profile.
//!
//! The program keeps a stack of call sites (`thread`), marks its accesses (`shadow`) and counts
//! its work (`clock`). Each block's stack is interned (`contexts`), and when the block is freed
//! its history is added to the context's `totals`. When the heap `falls`, a `census` counts what
//! each context holds and `pins`. The `ending` writes it all out.
//!
//! Each module uses only those in the groups above its own.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#![no_std]
#![allow(unsafe_code, reason = "this is an allocator")]

extern crate alloc;

#[path = "../common/mod.rs"]
mod common;

mod file;
mod lock;
mod space;

mod arena;
mod contexts;
mod header;
mod scratch;
mod tables;

mod live;
mod shadow;
mod sites;

mod clock;
mod pins;
mod unseen;

mod census;
mod timeline;
mod totals;

mod falls;

mod resident;
mod thread;

mod gathering;

mod snapshots;

mod ending;

mod signals;

mod start;

mod probes;

mod blocks;
