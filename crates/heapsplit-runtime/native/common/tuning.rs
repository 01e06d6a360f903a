//! glibc's functions for tuning and inspecting its own `malloc`. A static link that found one in
//! libc would get libc's `malloc` with it.

use core::ffi::{c_int, c_void};

use super::export;
use crate::blocks;

/// `struct mallinfo` and `struct mallinfo2`, all zeros.
#[repr(C)]
struct Figures<T>([T; 10]);

#[unsafe(no_mangle)]
extern "C" fn malloc_trim(_padding: usize) -> c_int {
    blocks::trim();
    1
}

export!("mallopt", "__libc_mallopt"; fn(_parameter: c_int, _value: c_int) -> c_int {
    1
});

export!("mallinfo", "__libc_mallinfo"; fn() -> Figures<c_int> {
    Figures([0; 10])
});

#[unsafe(no_mangle)]
extern "C" fn mallinfo2() -> Figures<usize> {
    Figures([0; 10])
}

#[unsafe(no_mangle)]
extern "C" fn malloc_stats() {}

#[unsafe(no_mangle)]
extern "C" fn malloc_info(_options: c_int, _stream: *mut c_void) -> c_int {
    0
}
