//! Running and watching the user's program.
#![expect(unsafe_code, reason = "std has no signals and no CPU clocks")]

mod group;

use std::ffi::{c_int, c_void};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicI32, AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, mem, ptr};

pub(crate) use group::{Group, StopRequests};

static CHILD: AtomicI32 = AtomicI32::new(0);
/// What we inherited for SIGPIPE. Rust ignores it before `main`, and resets it in children.
static FIRST_SIGPIPE: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

#[used]
#[unsafe(link_section = ".init_array")]
static NOTE_SIGPIPE: extern "C" fn() = {
    extern "C" fn note() {
        // SAFETY: all zeros is a valid `sigaction`, which the call only fills in.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(libc::SIGPIPE, ptr::null(), &mut action);
            FIRST_SIGPIPE.store(action.sa_sigaction, Ordering::Relaxed);
        }
    }
    note
};

/// Runs a program to its end. Meanwhile SIGINT and SIGTERM go to it, and do not end this process.
pub fn run_in_foreground(command: &mut Command) -> io::Result<ExitStatus> {
    let (mut child, _handlers) = spawn_passing(command, &[libc::SIGINT, libc::SIGTERM])?;
    child.wait()
}

/// Stands in for a program until it ends: it gets the signals that people send to services. `meanwhile`
/// is called many times a second.
pub fn stand_in_for(command: &mut Command, mut meanwhile: impl FnMut()) -> io::Result<ExitStatus> {
    use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
    // SAFETY: this only has orphans become our children, for `has_children` to see.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1_u64, 0_u64, 0_u64, 0_u64) };
    let usual = [
        SIGHUP,
        SIGINT,
        SIGQUIT,
        SIGTERM,
        SIGUSR1,
        SIGUSR2,
        SIGALRM,
        SIGWINCH,
        libc::SIGPWR,
    ];
    let signals: Vec<_> = usual
        .into_iter()
        .chain(libc::SIGRTMIN()..=libc::SIGRTMAX())
        .collect();
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGPIPE, FIRST_SIGPIPE.load(Ordering::Relaxed));
            Ok(())
        })
    };
    let (child, _handlers) = spawn_passing(command, &signals)?;
    loop {
        match reap() {
            Ok(Some((id, status))) if id == child.id() => return Ok(status),
            Ok(Some(_orphan)) => continue,
            Ok(None) => std::thread::sleep(Duration::from_millis(20)),
            Err(error) => return Err(error),
        }
        meanwhile();
    }
}

/// Whether a program that we stood in for has left processes running, as a daemon does.
pub fn has_children() -> bool {
    std::iter::repeat_with(reap)
        .find(|it| !matches!(it, Ok(Some(_))))
        .is_some_and(|it| it.is_ok())
}

/// Any child that has ended. It fails if there are no children.
fn reap() -> io::Result<Option<(u32, ExitStatus)>> {
    let mut status = 0;
    // SAFETY: the call only fills in the status.
    match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
        -1 => Err(io::Error::last_os_error()),
        id => Ok((id > 0).then(|| (id as u32, ExitStatus::from_raw(status)))),
    }
}

/// Ends this process as another one ended, by its signal if it had one.
pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // SAFETY: the default action is always valid. The core that matters is the program's.
        unsafe {
            libc::prctl(libc::PR_SET_DUMPABLE, 0_u64, 0_u64, 0_u64, 0_u64);
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    std::process::exit(status.code().unwrap_or(1))
}

/// Whether a folder's file system lets libraries be loaded from it.
pub(crate) fn may_hold_code(folder: &std::path::Path) -> bool {
    let path = std::ffi::CString::new(folder.as_os_str().as_encoded_bytes()).unwrap_or_default();
    // SAFETY: all zeros is a valid value, which the call fills in.
    unsafe {
        let mut status: libc::statvfs = mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut status) == 0 && status.f_flag & libc::ST_NOEXEC == 0
    }
}

fn spawn_passing(command: &mut Command, signals: &[c_int]) -> io::Result<(Child, Handlers)> {
    extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the kernel passes a valid `info`, and `kill` is safe in a handler.
        unsafe {
            // The terminal signals the whole group, so the child has that one already.
            if (*info).si_code != libc::SI_KERNEL {
                libc::kill(CHILD.load(Ordering::Relaxed), signal);
            }
        }
    }
    let child = command.spawn()?;
    CHILD.store(child.id() as i32, Ordering::Relaxed);
    Ok((child, Handlers::install(signals, pass_on)))
}

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Handlers for signals. Dropping this puts the old ones back.
struct Handlers(Vec<(c_int, libc::sigaction)>);

impl Handlers {
    fn install(signals: &[c_int], handler: Handler) -> Self {
        // SAFETY: all zeros is a valid `sigaction`.
        let install = |&signal: &c_int| unsafe {
            let (mut action, mut old): (libc::sigaction, _) = mem::zeroed();
            action.sa_sigaction = handler as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, &mut old);
            (signal, old)
        };
        Self(signals.iter().map(install).collect())
    }

    /// A signal that was ignored, as by `nohup`, stays so.
    fn install_unless_ignored(signals: &[c_int], handler: Handler) -> Self {
        let mut handlers = Self::install(signals, handler);
        let ignored = (handlers.0).extract_if(.., |it| it.1.sa_sigaction == libc::SIG_IGN);
        drop(Self(ignored.collect()));
        handlers
    }
}

impl Drop for Handlers {
    fn drop(&mut self) {
        for (signal, old) in &self.0 {
            // SAFETY: the kernel gave us this action.
            unsafe { libc::sigaction(*signal, old, ptr::null_mut()) };
        }
    }
}

/// Has the kernel kill the child if this thread ends first, however that comes about.
pub(crate) fn die_with_parent(command: &mut Command) -> &mut Command {
    set_in_child(command, libc::PR_SET_PDEATHSIG, libc::SIGKILL as _)
}

/// Keeps the child, and what it starts, off transparent huge pages.
pub(crate) fn forbid_huge_pages(command: &mut Command) -> &mut Command {
    set_in_child(command, libc::PR_SET_THP_DISABLE, 1)
}

fn set_in_child(command: &mut Command, option: c_int, value: libc::c_ulong) -> &mut Command {
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(
            move || match libc::prctl(option, value, 0_u64, 0_u64, 0_u64) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            },
        )
    }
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
