//! `cc/shared/host.c`, as a Rust program that has idle blocks of its own too.

use std::hint::black_box;

const ENTRIES: usize = 10_000;

unsafe extern "C" {
    safe fn shelf_block(size: usize) -> &'static u8;
    safe fn shelf_load();
    safe fn shelf_scan() -> i64;
}

fn main() {
    shelf_load();
    let mut busy = [&0; ENTRIES];
    for block in &mut busy {
        *block = shelf_block(48);
        black_box(shelf_block(300));
        black_box(vec![1_u8; 100]).leak();
    }
    let round = |_| {
        shelf_scan()
            + black_box(&busy)
                .iter()
                .map(|&&it| i64::from(it))
                .sum::<i64>()
    };
    println!("{}", (0..300).map(round).sum::<i64>());
}
