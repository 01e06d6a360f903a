//! A global allocator that keeps to a budget, on top of jemalloc or of an arena of its own.

use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const LIMIT: usize = 8 << 20;
const GRAIN: usize = 4096;

#[repr(align(4096))]
struct Arena([u8; 8 * LIMIT]);

static mut ARENA: Arena = Arena([0; 8 * LIMIT]);
static TAKEN: AtomicUsize = AtomicUsize::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);

#[global_allocator]
static BUDGET: Budget = Budget;

struct Budget;

// SAFETY: this program's blocks fit in the arena, and none is aligned to more than its grain.
unsafe impl GlobalAlloc for Budget {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if LIVE.load(Relaxed) + layout.size() > LIMIT {
            return std::ptr::null_mut();
        }
        LIVE.fetch_add(layout.size(), Relaxed);
        if cfg!(feature = "arena") {
            let start = TAKEN.fetch_add(layout.size().next_multiple_of(GRAIN), Relaxed);
            return unsafe { (&raw mut ARENA.0).cast::<u8>().add(start) };
        }
        unsafe { sys::_rjem_mallocx(layout.size(), layout.align().ilog2() as i32) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        if !cfg!(feature = "arena") {
            unsafe { sys::_rjem_sdallocx(block, layout.size(), 0) }
        }
    }
}

#[repr(align(256))]
struct Aligned([u8; 256]);

#[inline(never)]
fn make() -> Box<Aligned> {
    Box::new(Aligned([1; 256]))
}

fn main() {
    let busy: Vec<_> = (0..3_000).map(|_| make()).collect();
    (0..5_000).for_each(|_| std::mem::forget(black_box(make())));
    let bytes = || busy.iter().map(|it| usize::from(it.0[0]));
    let sum: usize = (0..2_000).map(|_| black_box(bytes()).sum::<usize>()).sum();
    let aligned = busy
        .iter()
        .all(|it| black_box(&raw const **it).is_aligned());
    let refused = black_box(&mut Vec::<u8>::new()).try_reserve(LIMIT).is_err();
    println!("sum {sum}, aligned {aligned}, refused {refused}");
    println!("C {}, flagged {}", sys::seven(), sys::FLAGGED);
}
