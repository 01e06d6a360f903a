//! Running and watching the user's program.
#![expect(unsafe_code, reason = "std has no signals and no CPU clocks")]

use std::ffi::{c_int, c_void};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;
use std::{io, mem, ptr};

const STOP_REQUESTS: [c_int; 2] = [libc::SIGINT, libc::SIGTERM];
static CHILD: AtomicI32 = AtomicI32::new(0);

/// Runs a program to its end. Meanwhile SIGINT and SIGTERM go to it, and do not end this process.
pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `info`, and `kill` is safe in a handler.
        unsafe {
            // The terminal signals the whole group, so the child has that one already.
            if (*info).si_code != libc::SI_KERNEL {
                libc::kill(CHILD.load(Ordering::Relaxed), signal);
            }
        }
    }
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, Ordering::Relaxed);
    // SAFETY: all zeros is a valid `sigaction`, and the old ones are put back.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = pass_on as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        let before = STOP_REQUESTS.map(|signal| {
            let mut old = mem::zeroed();
            libc::sigaction(signal, &action, &mut old);
            (signal, old)
        });
        let status = child.wait();
        for (signal, old) in before {
            libc::sigaction(signal, &old, ptr::null_mut());
        }
        status
    }
}

/// Waits until the child has ended, but leaves it to be reaped, so that its clock can be read.
pub(crate) fn wait_for_end(child: &Child) {
    wait(child, libc::WEXITED);
}

/// Whether the child has ended. It is left to be reaped.
pub(crate) fn has_ended(child: &Child) -> bool {
    wait(child, libc::WEXITED | libc::WNOHANG).is_none_or(|it| it != 0)
}

/// Waits until all the child's threads have stopped. Returns false if it ended instead.
pub(crate) fn wait_for_pause(child: &Child) -> bool {
    wait(child, libc::WSTOPPED | libc::WEXITED) == Some(libc::CLD_STOPPED)
}

/// Stops all the child's threads. Returns false if it ended instead.
pub(crate) fn pause(child: &Child) -> bool {
    send(child, libc::SIGSTOP);
    wait_for_pause(child)
}

pub(crate) fn resume(child: &Child) {
    send(child, libc::SIGCONT);
}

fn send(child: &Child, signal: c_int) {
    // SAFETY: the child has not been reaped, so the id is still its own.
    unsafe { libc::kill(child.id() as i32, signal) };
}

/// What happened to the child, as a `CLD_` code, or 0 if nothing has yet.
fn wait(child: &Child, options: c_int) -> Option<c_int> {
    // SAFETY: all zeros is a valid `siginfo_t`, which `waitid` fills in.
    unsafe {
        let mut info: libc::siginfo_t = mem::zeroed();
        let result = libc::waitid(libc::P_PID, child.id(), &mut info, options | libc::WNOWAIT);
        (result == 0).then_some(info.si_code)
    }
}

/// The user and system time of all the child's threads so far.
pub(crate) fn cpu_time(child: &Child) -> Duration {
    // SAFETY: both calls only fill in what they are given, and all zeros is a valid `timespec`.
    unsafe {
        let (mut clock, mut time) = (0, mem::zeroed::<libc::timespec>());
        if libc::clock_getcpuclockid(child.id() as i32, &mut clock) == 0 {
            libc::clock_gettime(clock, &mut time);
        }
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}
