//! Writing the profile before a signal ends the process. Our handler stands in for the default
//! action, and the program is told that it is the default.

use core::ffi::c_int;
use core::mem::zeroed;
use core::ptr::null;

use libc::{SIG_DFL, sighandler_t};

use crate::common::sys;
use crate::ending;

const FATAL: [c_int; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGABRT, libc::SIGTERM];

pub fn start() {
    FATAL.into_iter().for_each(stand_in_for_default);
}

fn ours() -> usize {
    stop as *const () as usize
}

fn stand_in_for_default(signal: c_int) {
    if FATAL.contains(&signal) && swap_handler(signal, None) == SIG_DFL {
        swap_handler(signal, Some(ours()));
    }
}

fn action(handler: sighandler_t, flags: c_int) -> libc::sigaction {
    // SAFETY: all zeros is the default action.
    let default = unsafe { zeroed() };
    libc::sigaction {
        sa_sigaction: handler,
        sa_flags: flags,
        ..default
    }
}

fn swap_handler(signal: c_int, handler: Option<sighandler_t>) -> sighandler_t {
    let new = handler.map(|it| action(it, libc::SA_RESTART));
    let mut old = action(SIG_DFL, 0);
    // SAFETY: the handler is `stop` or the default.
    unsafe { libc::sigaction(signal, new.as_ref().map_or(null(), |it| it), &mut old) };
    old.sa_sigaction
}

extern "C" fn stop(signal: c_int) {
    // A library's handler may pass the signal on to the one that it replaced.
    if swap_handler(signal, None) == ours() {
        ending::finish(true);
        swap_handler(signal, Some(SIG_DFL));
        // SAFETY: the call touches no memory.
        _ = unsafe {
            sys::call(
                libc::SYS_kill,
                [sys::process_id() as usize, signal as usize],
            )
        };
    }
}

/// The program calls this in place of `sigaction`.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_record_sigaction(
    signal: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    let mut before = action(SIG_DFL, 0);
    // SAFETY: the contracts are the same.
    unsafe {
        let result = libc::sigaction(signal, new, &mut before);
        if result == 0 && !old.is_null() {
            let is_ours = before.sa_sigaction == ours();
            old.write(if is_ours { action(SIG_DFL, 0) } else { before });
        }
        stand_in_for_default(signal);
        result
    }
}

/// The program calls this in place of `signal`, under whichever name `form` has.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_record_signal(
    signal: c_int,
    handler: sighandler_t,
    form: unsafe extern "C" fn(c_int, sighandler_t) -> sighandler_t,
) -> sighandler_t {
    // SAFETY: the contracts are the same.
    let before = unsafe { form(signal, handler) };
    stand_in_for_default(signal);
    if before == ours() { SIG_DFL } else { before }
}
