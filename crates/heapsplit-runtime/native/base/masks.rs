//! Blocking signals, and seeing which of them wait.

use core::ffi::c_int;
use core::mem::{transmute, zeroed};

use libc::sigset_t;

use super::sys;

/// A set of signals as the kernel keeps it.
pub const fn bit(signal: c_int) -> u64 {
    1 << (signal - 1)
}

/// Returns the signals that were blocked before. glibc keeps its own few unblocked.
pub fn block_all() -> sigset_t {
    // SAFETY: any bits make a set.
    unsafe {
        let mut before = zeroed();
        let all = transmute::<[u64; 16], sigset_t>([u64::MAX; 16]);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        before
    }
}

pub fn restore(blocked: &sigset_t) {
    // SAFETY: the set is valid.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, blocked, core::ptr::null_mut()) };
}

pub fn with_all_blocked<T>(action: impl FnOnce() -> T) -> T {
    let before = block_all();
    let result = action();
    restore(&before);
    result
}

/// The blocked signals that have arrived.
pub fn pending() -> u64 {
    let mut set = 0_u64;
    // SAFETY: the kernel writes one set.
    _ = unsafe {
        sys::call(
            libc::SYS_rt_sigpending,
            [&raw mut set as usize, size_of::<u64>()],
        )
    };
    set
}

/// Runs an action that writes to a file, and drops the signal that a closed pipe or a size limit
/// raises. It would end a program that has done nothing wrong.
pub fn without_write_signals<T>(
    action: impl FnOnce() -> rustix::io::Result<T>,
) -> rustix::io::Result<T> {
    with_all_blocked(|| {
        let before = pending();
        action().inspect_err(|_| {
            let (raised, no_wait) = (
                (bit(libc::SIGPIPE) | bit(libc::SIGXFSZ)) & !before,
                sys::timespec(0),
            );
            let arguments = [
                &raw const raised as usize,
                0,
                &raw const no_wait as usize,
                size_of::<u64>(),
            ];
            // SAFETY: the kernel reads one set and one time.
            _ = unsafe { sys::call(libc::SYS_rt_sigtimedwait, arguments) };
        })
    })
}
