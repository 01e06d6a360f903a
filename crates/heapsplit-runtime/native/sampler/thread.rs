//! Each thread's countdown to its next sample.
//!
//! The distances between samples are exponential, so every byte is as likely to be sampled as any
//! other, whatever the pattern of sizes.

use core::arch::{asm, global_asm};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use rustix::time::{ClockId, clock_gettime};

use crate::base::{masks, sys};
use crate::memory;

/// The mean bytes between samples. At this, a context of 50 MiB is known to 3.5%.
pub const LEAST_INTERVAL: u64 = 64 << 10;
/// The mean for the next draws.
pub static INTERVAL: AtomicU64 = AtomicU64::new(LEAST_INTERVAL);

#[repr(C)]
pub struct Own {
    bytes_left: u64,
    /// The mean that `bytes_left` was drawn with, or 0 before the first draw.
    interval: u64,
    random: u64,
    /// Whether the sampler is running, and so whatever libc allocates is for its sake.
    is_inside: bool,
}

global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".balign 8",
    ".globl heapsplit_sampler_thread",
    ".hidden heapsplit_sampler_thread",
    ".type heapsplit_sampler_thread,@object",
    "heapsplit_sampler_thread: .zero {size}",
    ".popsection",
    size = const size_of::<Own>(),
);

/// Counts an allocation, and says whether the countdown has ended within it.
#[inline(always)]
pub fn is_due(size: usize) -> bool {
    // SAFETY: this is the initial-exec sequence, which holds in whatever is loaded at the start.
    unsafe {
        asm!(
            "mov rax, qword ptr [rip + heapsplit_sampler_thread@gottpoff]",
            "sub qword ptr fs:[rax], {size}",
            "jb {due}",
            size = in(reg) size,
            due = label { return true; },
            out("rax") _,
            options(nostack),
        );
    }
    false
}

fn own() -> *mut Own {
    let address;
    // SAFETY: as in `is_due`.
    unsafe {
        asm!(
            "mov {0}, qword ptr [rip + heapsplit_sampler_thread@gottpoff]",
            "add {0}, qword ptr fs:[0]",
            out(reg) address,
            options(pure, readonly, nostack),
        );
    }
    address
}

/// Runs an action on one of the sampler's stacks, with no signals, and with `errno` kept. It does
/// nothing if the sampler is off, or this thread is in it already.
pub fn inside(mut action: impl FnMut()) {
    let Some(process) = memory::process() else {
        return;
    };
    let take = || {
        process
            .is_stack_taken
            .iter()
            .position(|it| !it.swap(true, Acquire))
    };
    // SAFETY: only this thread uses its variable, and no handler runs while it is set. The stack is
    // this thread's until its flag is cleared.
    unsafe {
        let flag = &raw mut (*own()).is_inside;
        if flag.read_volatile() {
            return;
        }
        masks::with_all_blocked(|| {
            flag.write_volatile(true);
            let taken = loop {
                match take() {
                    Some(index) => break index,
                    None => sys::sleep_for(1),
                }
            };
            sys::keeping_errno(|| run_on(process.stacks[taken].top(), &mut action));
            process.is_stack_taken[taken].store(false, Release);
            flag.write_volatile(false);
        });
    }
}

/// # Safety
/// `top` is the aligned end of a stack that nothing else uses.
unsafe fn run_on(top: *mut u8, mut action: &mut dyn FnMut()) {
    extern "C" fn call(action: &mut &mut dyn FnMut()) {
        action();
    }
    // SAFETY: the callee keeps r12, so the stack pointer comes back.
    unsafe {
        asm!(
            "mov r12, rsp", "mov rsp, {top}", "call {call}", "mov rsp, r12",
            top = in(reg) top,
            call = sym call,
            in("rdi") &raw mut action,
            out("r12") _,
            clobber_abi("C"),
        );
    }
}

/// A number between 0 and 1, by SplitMix64.
pub fn random() -> f64 {
    // SAFETY: only this thread uses its variable. A handler in between can only repeat a number.
    let mut bits = unsafe {
        let seed = &raw mut (*own()).random;
        *seed = (*seed).wrapping_add(0x9e37_79b9_7f4a_7c15);
        *seed
    };
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    (((bits ^ (bits >> 31)) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
}

/// Without this, the children of one parent would all sample the same blocks.
pub fn reseed() {
    let time = clock_gettime(ClockId::Monotonic);
    let seed = (time.tv_sec as u64) << 30 ^ time.tv_nsec as u64 ^ (own().addr() as u64) << 16;
    // SAFETY: only this thread uses its variable.
    unsafe { (*own()).random = seed };
}

/// Starts the next countdown, after [`is_due`]. If the block is a sample, this returns the bytes that
/// it stands for: its size, divided by its chance.
pub fn weigh(size: usize) -> Option<u64> {
    let next = INTERVAL.load(Relaxed);
    let draw = || (-libm::log(random()) * next as f64) as u64;
    // SAFETY: only this thread uses its variable, and any value is valid.
    let interval = match unsafe { (&raw mut (*own()).interval).replace(next) } {
        // A thread's countdown starts at nothing, which says nothing of its first block.
        0 => {
            reseed();
            (draw() < size as u64).then_some(next)
        }
        drawn_with => Some(drawn_with),
    };
    // SAFETY: as above.
    unsafe { (*own()).bytes_left = draw() };
    let chance = -libm::expm1(-(size as f64) / interval? as f64);
    Some((size as f64 / chance) as u64)
}
