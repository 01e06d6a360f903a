//! Starting a background thread, and a lock that is safe beside signals.

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_void};
use core::mem::{MaybeUninit, zeroed};
use core::ptr::null_mut;

use rustix::fs;
use rustix::io::{Errno, Result};

use super::output::Path;
use super::{masks, sys};

/// As large as a main thread's, since `exit` runs on whichever thread ends last.
const STACK_SIZE: usize = 8 << 20;

/// A lock whose holder takes no signals. A handler that calls `exit` would otherwise wait for the
/// lock that its own thread holds.
pub struct Mutex<T> {
    inner: UnsafeCell<libc::pthread_mutex_t>,
    holders_signals: UnsafeCell<MaybeUninit<libc::sigset_t>>,
    value: UnsafeCell<T>,
}

// SAFETY: only glibc touches the first field, and only the holder the others.
unsafe impl<T: Send> Sync for Mutex<T> {}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self {
            inner: UnsafeCell::new(libc::PTHREAD_MUTEX_INITIALIZER),
            holders_signals: UnsafeCell::new(MaybeUninit::uninit()),
            value: UnsafeCell::new(value),
        }
    }

    /// Runs an action, and keeps the lock until [`unlock`](Self::unlock).
    pub fn lock_and<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let before = masks::block_all();
        // SAFETY: the mutex is valid, and then this thread is the holder.
        unsafe {
            libc::pthread_mutex_lock(self.inner.get());
            (*self.holders_signals.get()).write(before);
            action(&mut *self.value.get())
        }
    }

    /// # Safety
    /// This thread holds the lock, or did so in the parent of its `fork`.
    pub unsafe fn unlock(&self) {
        // SAFETY: the holder stored its signals.
        unsafe {
            let before = (*self.holders_signals.get()).assume_init();
            libc::pthread_mutex_unlock(self.inner.get());
            masks::restore(&before);
        }
    }

    pub fn hold<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        let result = self.lock_and(action);
        // SAFETY: this thread has just taken the lock.
        unsafe { self.unlock() };
        result
    }
}

/// Starts a detached thread that takes none of the program's signals.
pub fn spawn_without_signals(start: extern "C" fn(*mut c_void) -> *mut c_void) -> Result<()> {
    // SAFETY: the attributes are initialised before use, and the thread needs no argument.
    let error = sys::keeping_errno(|| unsafe {
        let mut attributes = zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
        // Finding the default size takes a lock under which glibc allocates.
        libc::pthread_attr_setstacksize(&mut attributes, STACK_SIZE);
        masks::with_all_blocked(|| libc::pthread_create(&mut 0, &attributes, start, null_mut()))
    });
    (error == 0)
        .then_some(())
        .ok_or_else(|| Errno::from_raw_os_error(error))
}

/// Whether this process has a thread of that id.
pub fn thread_exists(thread: c_int) -> bool {
    let arguments = [sys::process_id() as usize, thread as usize, 0];
    // SAFETY: signal 0 is never sent.
    unsafe { sys::call(libc::SYS_tgkill, arguments) != Err(Errno::SRCH) }
}

/// Whether `main` has left by `pthread_exit`, and only the caller still keeps the process alive.
pub fn is_alone() -> bool {
    // The folder has two links of its own, and one for each thread, the ended first one included.
    fs::stat(c"/proc/self/task").is_ok_and(|it| it.st_nlink == 4)
        && fs::readlinkat_raw(fs::CWD, c"/proc/self/exe", &mut [0_u8; 1]) == Err(Errno::NOENT)
}

/// A file that the user touches to ask for something.
pub struct Request {
    path: Path,
    changed: Option<(i64, u64)>,
}

impl Request {
    pub fn new(path: &Path) -> Self {
        let mut request = Self {
            path: path.clone(),
            changed: None,
        };
        request.is_new();
        request
    }

    /// Whether it has been touched since the last call.
    pub fn is_new(&mut self) -> bool {
        let status = fs::stat(self.path.as_c_str()).ok();
        let changed = status.map(|it| (it.st_ctime, it.st_ctime_nsec));
        core::mem::replace(&mut self.changed, changed) != changed && changed.is_some()
    }
}
