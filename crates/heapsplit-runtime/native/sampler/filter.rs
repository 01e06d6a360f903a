//! Telling in a few instructions that a block was not sampled, as `free` must for nearly all.

use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

pub const BITS: u32 = 19;
type Counters = [AtomicU8; 1 << BITS];

/// How many samples have each index. Neighbouring blocks share a cache line of the first table.
pub static BY_ADDRESS: Counters = [const { AtomicU8::new(0) }; _];
static BY_HASH: Counters = [const { AtomicU8::new(0) }; _];

/// `free` has the same in assembly.
#[inline(always)]
fn first(block: usize) -> &'static AtomicU8 {
    &BY_ADDRESS[(block as u32 >> 4) as usize % BY_ADDRESS.len()]
}

fn second(block: usize) -> &'static AtomicU8 {
    &BY_HASH[block.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - BITS)]
}

#[inline(always)]
pub fn may_hold(block: usize) -> bool {
    first(block).load(Relaxed) != 0
}

/// Asked after [`may_hold`], this leaves about one in a thousand of the other blocks.
pub fn likely_holds(block: usize) -> bool {
    second(block).load(Relaxed) != 0
}

/// The caller holds the state's lock. A counter that has reached its limit stays there.
pub fn count(block: usize, change: i8) {
    for counter in [first(block), second(block)] {
        let count = counter.load(Relaxed);
        if count < u8::MAX {
            counter.store(count.saturating_add_signed(change), Relaxed);
        }
    }
}
