//! A thread that glibc does not know of.
//!
//! With one of glibc's, a single-threaded program would start to lock in `malloc` and in stdio, and
//! its `setuid` could abort. This one has no thread-local storage, and calls nothing that uses any.

use core::arch::asm;
use core::sync::atomic::Ordering::Acquire;

use rustix::fs;

use crate::base::sys;
use crate::memory::Process;

/// Starts it unless it runs already. The caller has all signals blocked, and so then has the thread.
pub fn start(process: &'static Process, run: extern "C" fn()) {
    use libc::*;
    const FLAGS: i32 = CLONE_VM
        | CLONE_FS
        | CLONE_FILES
        | CLONE_SIGHAND
        | CLONE_THREAD
        | CLONE_SETTLS
        | CLONE_CHILD_CLEARTID;
    if process.has_thread.swap(1, Acquire) != 0 {
        return;
    }
    // SAFETY: the stack is free, since the kernel has said that the last such thread is gone. The new
    // one never leaves this block. If there is none, the flag stays set and nobody tries again.
    unsafe {
        asm!(
            "syscall",
            "test eax, eax",
            "jnz 2f",
            "xor ebp, ebp",
            "call r9",
            "mov eax, {exit}",
            "xor edi, edi",
            "syscall",
            "2:",
            exit = const SYS_exit,
            inlateout("rax") SYS_clone => _,
            in("rdi") FLAGS as usize,
            in("rsi") process.background_stack.top(),
            in("rdx") 0,
            in("r10") process.has_thread.as_ptr(),
            in("r8") process.background_words.as_ptr(),
            in("r9") run,
            out("rcx") _, out("r11") _,
        );
    }
}

/// Gives the calling thread an empty table of descriptors. The program then cannot close our files,
/// or get other numbers because of them.
pub fn leave_files() {
    let all = [0, u32::MAX as usize, libc::CLOSE_RANGE_UNSHARE as usize];
    // SAFETY: only this thread's copies are closed.
    _ = unsafe { sys::call(libc::SYS_close_range, all) };
}

/// Who the program is. When that changes the thread must end, or it would keep what was given up.
#[derive(PartialEq)]
pub struct Rights {
    user_and_group: Option<(u32, u32)>,
    capabilities: [u32; 6],
}

impl Rights {
    /// Those of the first thread.
    pub fn of_program() -> Self {
        const VERSION_3: i32 = 0x2008_0522;
        let (mut header, mut capabilities) = ([VERSION_3, sys::process_id()], [0; 6]);
        // SAFETY: the kernel reads the header, and writes two sets of three words.
        _ = unsafe {
            sys::call(
                libc::SYS_capget,
                [&raw mut header as usize, &raw mut capabilities as usize],
            )
        };
        Self {
            user_and_group: fs::stat(c"/proc/self/")
                .ok()
                .map(|it| (it.st_uid, it.st_gid)),
            capabilities,
        }
    }

    /// Whether the calling thread has more than these. It may have started just before they changed.
    pub fn are_below_own(&self) -> bool {
        rustix::process::geteuid().is_root() && self.user_and_group.is_some_and(|it| it.0 != 0)
    }
}
