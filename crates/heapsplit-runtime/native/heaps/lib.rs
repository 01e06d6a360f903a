//! The split heaps: one mimalloc heap for each kind of memory.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]
#![no_std]
#![allow(unsafe_code, reason = "this is an allocator")]

mod activity;
mod arenas;
mod background;
mod blocks;
mod cold;
#[path = "../common/mod.rs"]
mod common;
mod fast;
mod gate;
mod metrics;
mod pauses;
mod pools;
mod process;
mod purging;
mod registry;
mod stats;
mod thread;
