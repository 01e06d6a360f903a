//! Busy and idle blocks whose stacks differ only in a generic argument, or in a crate's version.

use std::hint::black_box;

#[inline(never)]
fn filled<const FILL: u8>() -> Box<[u8]> {
    Box::new([FILL; 64])
}

fn work() -> usize {
    let makers: [fn() -> Box<[u8]>; 4] = [filled::<1>, old::block, filled::<2>, new::block];
    let mut blocks = Vec::with_capacity(32_000);
    for (maker, count) in black_box(makers)
        .into_iter()
        .zip([3_000, 4_000, 5_000, 20_000])
    {
        blocks.extend((0..count).map(|_| black_box(maker)()));
    }
    let busy = || blocks[..7_000].iter().map(|it| usize::from(it[0]));
    let sum = (0..1_000).map(|_| black_box(busy()).sum::<usize>()).sum();
    std::mem::forget(blocks);
    sum
}

fn main() {
    println!("{}", work());
}
