//! The kernel and glibc on x86-64 Linux.
//!
//! C leaves names such as `open` and `mmap` to the program, whose own function would capture a call.
//! So system calls go through `rustix`, which makes them itself and leaves `errno` alone.

use core::ffi::{CStr, c_char, c_int, c_long};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU8, AtomicU32};

use rustix::io::{Errno, Result};
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use rustix::process::{Resource, getrlimit};
use rustix::thread::futex;
use rustix::time::{ClockId, Timespec, clock_gettime};

pub const READ_WRITE: ProtFlags = ProtFlags::READ.union(ProtFlags::WRITE);

// The `libc` crate lacks these.
unsafe extern "C" {
    safe static __environ: AtomicPtr<*const c_char>;
    safe static __libc_single_threaded: AtomicU8;
}

static FIRST_ENVIRONMENT: AtomicPtr<*const c_char> = AtomicPtr::new(null_mut());

/// Makes a system call that `rustix` does not offer, or one of mimalloc's.
///
/// # Safety
/// As for that call.
#[unsafe(export_name = "mix_system_call")]
unsafe extern "C" fn raw_call(number: c_long, arguments: &[usize; 6]) -> isize {
    let result;
    // SAFETY: this is the kernel's calling convention.
    unsafe {
        core::arch::asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") arguments[0], in("rsi") arguments[1], in("rdx") arguments[2],
            in("r10") arguments[3], in("r8") arguments[4], in("r9") arguments[5],
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// # Safety
/// As for that system call. Pointers must have their provenance exposed, as `as usize` does.
pub unsafe fn call<const N: usize>(number: c_long, arguments: [usize; N]) -> Result<usize> {
    let all = core::array::from_fn(|at| arguments.get(at).copied().unwrap_or(0));
    // SAFETY: the contracts are the same.
    match unsafe { raw_call(number, &all) } {
        error @ -4095..0 => Err(Errno::from_raw_os_error(-error as c_int)),
        result => Ok(result as usize),
    }
}

pub fn set_errno(number: c_int) {
    // SAFETY: libc gives this thread's own variable.
    unsafe { *libc::__errno_location() = number }
}

pub fn keeping_errno<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: libc gives this thread's own variable.
    let before = unsafe { *libc::__errno_location() };
    let result = action();
    set_errno(before);
    result
}

/// Keeps what the loader passes to the first constructors, which run before libc knows it.
pub fn remember_environment(environment: *mut *const c_char) {
    FIRST_ENVIRONMENT.store(environment, Relaxed);
}

/// The list of variables, or null.
#[unsafe(export_name = "mix_environment")]
extern "C" fn environment() -> *mut *const c_char {
    match __environ.load(Relaxed) {
        unset if unset.is_null() => FIRST_ENVIRONMENT.load(Relaxed),
        current => current,
    }
}

/// An environment variable that is set and not empty. A set-user-ID program sees none.
pub fn variable(name: &str) -> Option<&'static CStr> {
    let list = environment();
    // SAFETY: the list ends with null, and glibc never frees its strings.
    unsafe {
        if list.is_null() || libc::getauxval(libc::AT_SECURE) != 0 {
            return None;
        }
        let entries = (0..).map(|at| *list.add(at)).take_while(|it| !it.is_null());
        let value = entries
            .map(|it| CStr::from_ptr(it).to_bytes_with_nul())
            .find_map(|it| it.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
        CStr::from_bytes_with_nul(value?)
            .ok()
            .filter(|it| !it.is_empty())
    }
}

pub fn process_id() -> c_int {
    rustix::process::getpid().as_raw_pid()
}

pub fn thread_id() -> c_int {
    rustix::thread::gettid().as_raw_pid()
}

/// Whether this process, or one that it was forked from, has ever begun to make a thread.
#[inline(always)]
pub fn has_made_threads() -> bool {
    __libc_single_threaded.load(Relaxed) == 0
}

pub fn limit(resource: Resource) -> Option<u64> {
    getrlimit(resource).current
}

/// Zeroed address space with no access, that starts at a multiple of `alignment`.
pub fn reserve(size: usize, alignment: usize, flags: MapFlags) -> Result<*mut u8> {
    let padded = size.checked_add(alignment).ok_or(Errno::NOMEM)?;
    // SAFETY: the mapping is new, and only its own ends are cut off.
    unsafe {
        let whole = mm::mmap_anonymous(
            null_mut(),
            padded,
            ProtFlags::empty(),
            MapFlags::PRIVATE | flags,
        )?;
        let lead = whole.addr().next_multiple_of(alignment) - whole.addr();
        _ = mm::munmap(whole, lead);
        _ = mm::munmap(whole.byte_add(lead + size), alignment - lead);
        Ok(whole.byte_add(lead).cast())
    }
}

/// Lets a part of what was reserved be read and written. The kernel applies its limits now.
///
/// # Safety
/// The range is the caller's own.
pub unsafe fn make_writable(start: *mut core::ffi::c_void, size: usize) -> Result<()> {
    // SAFETY: more access harms nobody.
    unsafe { mm::mprotect(start, size, MprotectFlags::READ | MprotectFlags::WRITE) }
}

/// The time on a clock that never goes back, to the kernel's tick.
#[inline(always)]
pub fn milliseconds() -> u64 {
    milliseconds_on(ClockId::MonotonicCoarse)
}

#[inline(always)]
pub fn milliseconds_on(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000
}

/// mimalloc asks only for the monotonic clock.
#[unsafe(no_mangle)]
extern "C" fn mix_clock_gettime(_clock: c_int, time: &mut Timespec) -> c_int {
    *time = clock_gettime(ClockId::Monotonic);
    0
}

pub fn timespec(milliseconds: u64) -> Timespec {
    Timespec {
        tv_sec: (milliseconds / 1000) as i64,
        tv_nsec: (milliseconds % 1000 * 1_000_000) as i64,
    }
}

/// Sleeps while `word` holds `value`, until [`wake`] or a signal, or until the time is up.
pub fn wait_while(word: &AtomicU32, value: u32, milliseconds: Option<u64>) {
    _ = futex::wait(
        word,
        futex::Flags::PRIVATE,
        value,
        milliseconds.map(timespec).as_ref(),
    );
}

pub fn wake(word: &AtomicU32) {
    _ = futex::wake(word, futex::Flags::PRIVATE, c_int::MAX as u32);
}

pub fn sleep_for(milliseconds: u64) {
    wait_while(&AtomicU32::new(0), 0, Some(milliseconds));
}

/// Has `destructor` called in each thread that has passed the result to [`await_ending`].
pub fn watch_thread_endings(
    destructor: unsafe extern "C" fn(*mut core::ffi::c_void),
) -> Option<u32> {
    let mut key = 0;
    // SAFETY: the destructor takes any value.
    (unsafe { libc::pthread_key_create(&mut key, Some(destructor)) } == 0).then_some(key)
}

pub fn await_ending(key: u32) {
    // SAFETY: any value but null will do, and glibc checks the key.
    keeping_errno(|| unsafe { libc::pthread_setspecific(key, core::ptr::dangling()) });
}

/// Handlers nest: those that are registered last run first before a `fork`, and last after it.
pub fn watch_forks(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers are part of the executable, and so are never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
