//! Opens `libshelf.so`, with `RTLD_DEEPBIND` if it is given an argument, and lets that load.

use std::ffi::{c_char, c_int, c_void};

const NOW: c_int = 2;
const DEEPBIND: c_int = 8;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn()>;
}

fn main() {
    let flags = std::env::args().nth(1).map_or(NOW, |_| NOW | DEEPBIND);
    // SAFETY: the names are strings, and the function takes nothing.
    let load = unsafe {
        dlsym(
            dlopen(c"./libshelf.so".as_ptr(), flags),
            c"shelf_load".as_ptr(),
        )
    };
    load.unwrap()();
    // Enough work that what was loaded counts as idle.
    let sum: u64 = (0..20_000_000).map(std::hint::black_box).sum();
    println!("{sum}");
}
