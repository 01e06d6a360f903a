//! Allocates as a rewritten Rust module does, and prints what the heaps then hold.

use std::alloc::{GlobalAlloc, Layout, System};

use heapsplit_heaps::Heap;

unsafe extern "C" {
    fn heapsplit_rust_alloc(size: usize, alignment: usize, heap: usize) -> *mut u8;
    fn heapsplit_rust_dealloc(block: *mut u8);
}

fn main() {
    unsafe {
        for (size, alignment) in [(4096, 1 << 30), (1 << 40, 1)] {
            let layout = Layout::from_size_align(size, alignment).unwrap();
            let block = heapsplit_rust_alloc(size, alignment, 0);
            assert!(!block.is_null() || alignment == 1);
            assert!(block.is_null() || !System.alloc(layout).is_null());
            assert!(block.addr().is_multiple_of(alignment));
            if !block.is_null() {
                heapsplit_rust_dealloc(block);
            }
        }
        heapsplit_rust_alloc(4 << 20, 8, Heap::Cold as usize).write_bytes(1, 2 << 20);
    }
    for heap in Heap::ALL {
        let [live, resident] = [heap.live_bytes(), heap.resident_bytes()].map(|it| it.unwrap() >> 20);
        if live > 0 {
            println!("{}: {live} MiB live, {resident} resident", heap.name());
        }
    }
}
