//! Reads profiles made by the real producers, and checks them against LLVM's own reader.

mod classify;
mod damage;
mod memprof;
mod names;
mod stored;
mod support;
mod valgrind;
mod yaml;
