//! `cc/shared/shelf.c`, as a Rust library.

use std::sync::Mutex;

const ENTRIES: usize = 20_000;

static KEYS: Mutex<[&[u8]; ENTRIES]> = Mutex::new([&[]; ENTRIES]);

#[inline(never)]
fn filled(size: usize) -> &'static mut [u8] {
    std::hint::black_box(vec![1; size]).leak()
}

#[unsafe(no_mangle)]
extern "C" fn shelf_block(size: usize) -> *mut u8 {
    filled(size).as_mut_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn shelf_load() {
    for key in KEYS.lock().unwrap().iter_mut() {
        *key = filled(64);
        filled(sizes::of_note());
    }
}

#[unsafe(no_mangle)]
extern "C" fn shelf_scan() -> i64 {
    let keys = KEYS.lock().unwrap();
    keys.iter().map(|it| i64::from(it[0])).sum()
}
