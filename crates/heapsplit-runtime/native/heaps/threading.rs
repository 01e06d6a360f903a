//! What the background thread needs of glibc and of the kernel.

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_int, c_long};
use core::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use crate::common::sys;

const ESRCH: c_int = 3;
const SYS_PRCTL: c_long = 157;
const SYS_GETTID: c_long = 186;
const SYS_FUTEX: c_long = 202;
const SYS_TGKILL: c_long = 234;
const SYS_MEMBARRIER: c_long = 324;
const PR_SET_NAME: c_long = 15;
const FUTEX_WAIT_PRIVATE: c_long = 128;
const FUTEX_WAKE_PRIVATE: c_long = 129;
const MEMBARRIER_PRIVATE_EXPEDITED: c_long = 8;
const MEMBARRIER_REGISTER_PRIVATE_EXPEDITED: c_long = 16;
const PTHREAD_CREATE_DETACHED: c_int = 1;
/// As large as a main thread's, since `exit` runs on whichever thread ends last.
const STACK_SIZE: usize = 8 << 20;

/// `pthread_attr_t`
type Attributes = [u64; 7];

/// A `pthread_mutex_t` whose holder takes no signals. A handler that calls `exit` would otherwise
/// wait for the mutex that its own thread holds.
#[repr(C)]
pub struct Mutex {
    inner: UnsafeCell<[u64; 5]>,
    holders_signals: UnsafeCell<sys::SignalSet>,
}

// SAFETY: only glibc touches the first field, and only the holder the second.
unsafe impl Sync for Mutex {}

unsafe extern "C" {
    safe static __libc_single_threaded: AtomicU8;
    safe fn pthread_mutex_lock(mutex: &Mutex) -> c_int;
    safe fn pthread_mutex_unlock(mutex: &Mutex) -> c_int;
    safe fn pthread_attr_init(attributes: &mut Attributes) -> c_int;
    safe fn pthread_attr_setdetachstate(attributes: &mut Attributes, state: c_int) -> c_int;
    safe fn pthread_attr_setstacksize(attributes: &mut Attributes, size: usize) -> c_int;
    safe fn pthread_create(
        thread: &mut usize,
        attributes: &Attributes,
        start: extern "C" fn(usize) -> usize,
        argument: usize,
    ) -> c_int;
}

impl Mutex {
    pub const fn new() -> Self {
        Self {
            inner: UnsafeCell::new([0; 5]),
            holders_signals: UnsafeCell::new([0; 16]),
        }
    }

    pub fn lock(&self) {
        let before = sys::block_signals();
        pthread_mutex_lock(self);
        // SAFETY: this thread is the holder.
        unsafe { self.holders_signals.get().write(before) };
    }

    pub fn unlock(&self) {
        // SAFETY: this thread is the holder.
        let before = unsafe { self.holders_signals.get().read() };
        pthread_mutex_unlock(self);
        sys::restore_signals(&before);
    }

    pub fn hold<T>(&self, action: impl FnOnce() -> T) -> T {
        self.lock();
        let result = action();
        self.unlock();
        result
    }
}

/// Whether this process, or one that it was forked from, has ever begun to make a thread.
#[inline(always)]
pub fn has_made_threads() -> bool {
    __libc_single_threaded.load(Ordering::Relaxed) == 0
}

/// Starts a detached thread that takes none of the program's signals, or gives an error number.
pub fn spawn_without_signals(start: extern "C" fn(usize) -> usize) -> Result<(), c_int> {
    let mut attributes = Attributes::default();
    pthread_attr_init(&mut attributes);
    pthread_attr_setdetachstate(&mut attributes, PTHREAD_CREATE_DETACHED);
    // Finding the default size takes a lock under which glibc allocates.
    pthread_attr_setstacksize(&mut attributes, STACK_SIZE);
    match sys::with_signals_blocked(|| pthread_create(&mut 0, &attributes, start, 0)) {
        0 => Ok(()),
        error => Err(error),
    }
}

pub fn name_thread(name: &CStr) {
    // SAFETY: the name is terminated.
    unsafe { sys::syscall(SYS_PRCTL, PR_SET_NAME, name.as_ptr()) };
}

pub fn gettid() -> c_int {
    // SAFETY: the call has no arguments and no effects.
    unsafe { sys::syscall(SYS_GETTID) as c_int }
}

/// Whether this process has a thread of that id.
pub fn thread_exists(thread: c_int) -> bool {
    // SAFETY: signal 0 is never sent.
    unsafe { sys::syscall(SYS_TGKILL, sys::getpid(), thread, 0) == 0 || sys::errno() != ESRCH }
}

/// Has every running thread of this process pass a memory barrier. It fails before Linux 4.14.
pub fn barrier_on_all_threads() -> bool {
    // SAFETY: neither command touches memory. Registering again costs nothing.
    let run = |command: c_long| unsafe { sys::syscall(SYS_MEMBARRIER, command, 0, 0) == 0 };
    run(MEMBARRIER_REGISTER_PRIVATE_EXPEDITED) && run(MEMBARRIER_PRIVATE_EXPEDITED)
}

/// Sleeps while `word` holds `value`, until [`wake`] or a signal, or until the time is up.
pub fn wait_while(word: &AtomicU32, value: u32, milliseconds: Option<u64>) {
    let time = milliseconds.map(|it| [it / 1000, it % 1000 * 1_000_000]);
    // SAFETY: the kernel only reads the word and the `timespec`, which may be null.
    unsafe { sys::syscall(SYS_FUTEX, word, FUTEX_WAIT_PRIVATE, value, time.as_ref()) };
}

pub fn wake(word: &AtomicU32) {
    // SAFETY: the kernel uses only the word's address.
    unsafe { sys::syscall(SYS_FUTEX, word, FUTEX_WAKE_PRIVATE, c_int::MAX) };
}

pub fn sleep_for(milliseconds: u64) {
    wait_while(&AtomicU32::new(0), 0, Some(milliseconds));
}

/// The time on a clock that never goes back.
pub fn milliseconds() -> u64 {
    let mut time = [0; 2];
    sys::clock_gettime(sys::CLOCK_MONOTONIC_COARSE, &mut time);
    (time[0] * 1000 + time[1] / 1_000_000) as u64
}
