//! glibc on x86-64 Linux. The runtimes are built by `rustc` alone, so they cannot use a crate.

#![allow(dead_code, reason = "each runtime uses a part")]

use core::ffi::{CStr, c_char, c_int, c_long, c_uint};
use core::ptr::null_mut;

pub const STDERR: c_int = 2;
pub const ENOENT: c_int = 2;
pub const EINTR: c_int = 4;
pub const ENOMEM: c_int = 12;
pub const EINVAL: c_int = 22;
pub const O_RDONLY: c_int = 0;
pub const O_WRONLY: c_int = 1;
pub const O_RDWR: c_int = 2;
pub const O_CREAT: c_int = 0o100;
pub const O_EXCL: c_int = 0o200;
pub const O_APPEND: c_int = 0o2000;
pub const O_NONBLOCK: c_int = 0o4000;
pub const O_CLOEXEC: c_int = 0o2000000;
pub const O_TMPFILE: c_int = 0o20200000;
pub const LOCK_EX: c_int = 2;
pub const LOCK_UN: c_int = 8;
pub const PROT_READ_WRITE: c_int = 3;
pub const MAP_SHARED: c_int = 1;
pub const MAP_PRIVATE: c_int = 2;
pub const MAP_FIXED: c_int = 0x10;
pub const MAP_ANONYMOUS: c_int = 0x20;
pub const MAP_NORESERVE: c_int = 0x4000;
pub const MREMAP_TO_FIXED: c_int = 3;
pub const MADV_DONTNEED: c_int = 4;
pub const MADV_NOHUGEPAGE: c_int = 15;
pub const MADV_DONTDUMP: c_int = 16;
pub const MADV_COLD: c_int = 20;
pub const MADV_PAGEOUT: c_int = 21;
pub const SEEK_DATA: c_int = 3;
pub const SEEK_HOLE: c_int = 4;
pub const SIGHUP: c_int = 1;
pub const SIGINT: c_int = 2;
pub const SIGABRT: c_int = 6;
pub const SIGTERM: c_int = 15;
pub const SIGSTOP: c_int = 19;
pub const SIG_DFL: usize = 0;
pub const SIG_SETMASK: c_int = 2;
pub const SA_RESTART: c_int = 0x1000_0000;
pub const CLOCK_PROCESS_CPUTIME_ID: c_int = 2;
pub const CLOCK_MONOTONIC_COARSE: c_int = 6;
pub const SYS_MBIND: c_long = 237;
pub const MPOL_PREFERRED: c_long = 1;
pub const RUSAGE_SELF: c_int = 0;
pub const PATH_MAX: usize = 4096;

pub type SignalSet = [u64; 16];
type Handler = Option<extern "C" fn()>;

#[repr(C)]
#[derive(Default)]
pub struct SignalAction {
    pub handler: usize,
    pub mask: SignalSet,
    pub flags: c_int,
    pub restorer: usize,
}

/// `struct stat`, with only the field that is needed.
#[repr(C)]
#[derive(Default)]
pub struct Status {
    before: [u64; 3],
    pub mode: c_uint,
    after: [u32; 29],
}

/// `struct rusage`, with only the fields that are needed.
#[repr(C)]
#[derive(Default)]
pub struct Usage {
    times: [u64; 4],
    pub peak_kibibytes: usize,
    between: [u64; 3],
    pub minor_faults: usize,
    after: [u64; 9],
}

unsafe extern "C" {
    pub safe fn abort() -> !;
    pub safe fn close(file: c_int) -> c_int;
    pub safe fn flock(file: c_int, operation: c_int) -> c_int;
    pub safe fn fstat(file: c_int, status: &mut Status) -> c_int;
    pub safe fn fsync(file: c_int) -> c_int;
    pub safe fn ftruncate(file: c_int, length: i64) -> c_int;
    pub safe fn lseek(file: c_int, offset: i64, whence: c_int) -> i64;
    pub safe fn getrusage(who: c_int, usage: &mut Usage) -> c_int;
    pub safe fn getpid() -> c_int;
    pub safe fn getppid() -> c_int;
    pub safe fn kill(process: c_int, signal: c_int) -> c_int;
    pub safe fn sched_yield() -> c_int;
    pub safe fn clock_gettime(clock: c_int, time: &mut [i64; 2]) -> c_int;
    pub safe fn pthread_atfork(prepare: Handler, parent: Handler, child: Handler) -> c_int;
    pub safe fn pthread_key_create(key: &mut c_uint, destructor: extern "C" fn(usize)) -> c_int;
    pub safe fn pthread_setspecific(key: c_uint, value: usize) -> c_int;
    pub safe fn pthread_sigmask(how: c_int, new: &SignalSet, old: &mut SignalSet) -> c_int;
    pub fn sigaction(
        signal: c_int,
        new: Option<&SignalAction>,
        old: Option<&mut SignalAction>,
    ) -> c_int;
    pub fn signal(signal: c_int, handler: usize) -> usize;
    pub fn mmap(
        at: *mut u8,
        size: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        offset: i64,
    ) -> *mut u8;
    pub fn mremap(from: *mut u8, old_size: usize, size: usize, flags: c_int, ...) -> *mut u8;
    pub fn munmap(at: *mut u8, size: usize) -> c_int;
    pub fn madvise(at: *mut u8, size: usize, advice: c_int) -> c_int;
    pub fn syscall(number: c_long, ...) -> c_long;
    pub fn read(file: c_int, buffer: *mut u8, size: usize) -> isize;
    pub fn rename(from: *const c_char, to: *const c_char) -> c_int;
    pub fn unlink(path: *const c_char) -> c_int;
    pub fn readlink(path: *const c_char, buffer: *mut u8, size: usize) -> isize;
    pub fn getcwd(buffer: *mut u8, size: usize) -> *mut c_char;
    fn open(path: *const c_char, flags: c_int, ...) -> c_int;
    fn write(file: c_int, buffer: *const u8, size: usize) -> isize;
    fn secure_getenv(name: *const c_char) -> *const c_char;
    safe fn strerror(number: c_int) -> *const c_char;
    safe fn __errno_location() -> *mut c_int;
}

pub fn errno() -> c_int {
    // SAFETY: libc gives this thread's own variable.
    unsafe { *__errno_location() }
}

pub fn set_errno(number: c_int) {
    // SAFETY: libc gives this thread's own variable.
    unsafe { *__errno_location() = number }
}

pub fn keeping_errno<T>(action: impl FnOnce() -> T) -> T {
    let before = errno();
    let result = action();
    set_errno(before);
    result
}

pub fn describe(number: c_int) -> super::Lossy<'static> {
    // SAFETY: the message for a number that libc gave is a static string.
    super::Lossy(unsafe { CStr::from_ptr(strerror(number)) })
}

/// An environment variable that is set and not empty. A set-user-ID program sees none.
pub fn variable(name: &CStr) -> Option<&'static CStr> {
    // SAFETY: the name is terminated, and glibc never frees the environment's strings.
    let value = unsafe {
        secure_getenv(name.as_ptr())
            .as_ref()
            .map(|it| CStr::from_ptr(it))
    };
    value.filter(|it| !it.is_empty())
}

/// Gives a file descriptor, or an error number.
pub fn open_file(path: &CStr, flags: c_int) -> Result<c_int, c_int> {
    // SAFETY: the path is terminated.
    let file = unsafe { open(path.as_ptr(), flags | O_CLOEXEC, 0o666) };
    if file < 0 { Err(errno()) } else { Ok(file) }
}

pub fn write_all(file: c_int, mut bytes: &[u8]) -> bool {
    while !bytes.is_empty() {
        // SAFETY: the slice is readable.
        match unsafe { write(file, bytes.as_ptr(), bytes.len()) } {
            written @ 1.. => bytes = &bytes[written as usize..],
            _ if errno() == EINTR => {}
            _ => return false,
        }
    }
    true
}

/// Zeroed address space, off huge pages, that takes memory only where it is written.
pub fn reserve(size: usize, alignment: usize) -> Option<*mut u8> {
    let size = size + alignment.saturating_sub(super::PAGE_SIZE);
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    // SAFETY: the mapping is new, so nothing else is affected.
    unsafe {
        let start = mmap(null_mut(), size, PROT_READ_WRITE, flags, -1, 0);
        (start as isize != -1).then(|| {
            madvise(start, size, MADV_NOHUGEPAGE);
            start.map_addr(|it| it.next_multiple_of(alignment))
        })
    }
}

/// Returns the signals that were blocked before.
pub fn block_signals() -> SignalSet {
    let mut before = [0; 16];
    pthread_sigmask(SIG_SETMASK, &[u64::MAX; 16], &mut before);
    before
}

pub fn restore_signals(blocked: &SignalSet) {
    pthread_sigmask(SIG_SETMASK, blocked, &mut [0; 16]);
}

pub fn with_signals_blocked<T>(action: impl FnOnce() -> T) -> T {
    let before = block_signals();
    let result = action();
    restore_signals(&before);
    result
}
