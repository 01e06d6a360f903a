//! Writing the profile before a signal ends the process. Our handler stands in for the default
//! action, and the program is told that it is the default.

use core::ffi::c_int;

use crate::common::sys::{self, SIG_DFL, SignalAction};
use crate::ending::heapsplit_record_finish;

const FATAL: [c_int; 4] = [sys::SIGHUP, sys::SIGINT, sys::SIGABRT, sys::SIGTERM];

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

fn swap_handler(signal: c_int, handler: Option<usize>) -> usize {
    let new = handler.map(|handler| SignalAction {
        handler,
        flags: sys::SA_RESTART,
        ..Default::default()
    });
    let mut old = SignalAction::default();
    // SAFETY: the handler is `stop` or the default.
    unsafe { sys::sigaction(signal, new.as_ref(), Some(&mut old)) };
    old.handler
}

extern "C" fn stop(signal: c_int) {
    // A library's handler may pass the signal on to the one that it replaced.
    if swap_handler(signal, None) == ours() {
        heapsplit_record_finish();
        swap_handler(signal, Some(SIG_DFL));
        sys::kill(sys::getpid(), signal);
    }
}

/// The program calls this in place of `sigaction`.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_record_sigaction(
    signal: c_int,
    new: *const SignalAction,
    old: *mut SignalAction,
) -> c_int {
    let mut before = SignalAction::default();
    // SAFETY: the contracts are the same.
    unsafe {
        let result = sys::sigaction(signal, new.as_ref(), Some(&mut before));
        if result == 0 && !old.is_null() {
            let is_ours = before.handler == ours();
            old.write(if is_ours {
                SignalAction::default()
            } else {
                before
            });
        }
        stand_in_for_default(signal);
        result
    }
}

/// The program calls this in place of `signal`.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_record_signal(signal: c_int, handler: usize) -> usize {
    // SAFETY: the contracts are the same.
    let before = unsafe { sys::signal(signal, handler) };
    stand_in_for_default(signal);
    if before == ours() { SIG_DFL } else { before }
}
