//! Writing text and files from inside the allocator: with no allocation, no signal, and no endless wait.

use core::ffi::{CStr, c_char, c_int};
use core::fmt::{self, Write};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fd::{AsFd, BorrowedFd};
use rustix::fs::{self, Mode, OFlags};
use rustix::io::{Errno, Result};

use super::patience::{self, Patience};
use super::{masks, sys};

// SAFETY: at worst the program has closed it, and a write fails.
pub const STDERR: BorrowedFd<'static> = unsafe { BorrowedFd::borrow_raw(libc::STDERR_FILENO) };
/// How long a line may wait for a reader, in milliseconds.
const LINE_PATIENCE: u64 = 2000;

unsafe extern "C" {
    /// Unlike `strerror`, this takes no lock and does not allocate.
    safe fn strerrordesc_np(number: c_int) -> *const c_char;
}

/// A pipe must not block, unless the bytes are few enough to go in one piece.
pub fn write_all(file: BorrowedFd<'_>, mut bytes: &[u8], patience: &mut Patience) -> Result<()> {
    masks::without_write_signals(|| {
        patience.renew();
        while !bytes.is_empty() {
            let mut files = [PollFd::from_borrowed_fd(file, PollFlags::OUT)];
            let written = match poll(&mut files, Some(&sys::timespec(patience::STEP))) {
                Ok(0) => Err(Errno::AGAIN),
                _ => rustix::io::write(file, bytes),
            };
            match written {
                Ok(0) | Err(Errno::AGAIN | Errno::INTR) => patience.check()?,
                Ok(written) => {
                    bytes = &bytes[written..];
                    patience.renew();
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    })
}

/// Replaces a file, all or nothing.
pub fn replace(path: &CStr, bytes: &[u8]) -> Result<()> {
    let mut draft = Path::new();
    (draft.push(path.to_bytes()))
        .and_then(|()| write!(draft, ".{}.tmp", sys::process_id()))
        .map_err(|_| Errno::NAMETOOLONG)?;
    let draft = draft.as_c_str();
    _ = fs::unlink(draft);
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let file = fs::open(draft, flags, Mode::from_raw_mode(0o666))?;
    write_all(file.as_fd(), bytes, &mut Patience::new(0))
        .and_then(|()| fs::rename(draft, path))
        .inspect_err(|_| _ = fs::unlink(draft))
}

/// Writes `heapsplit: MESSAGE` in one piece. A long message is cut.
pub fn write_line(file: BorrowedFd<'_>, message: fmt::Arguments<'_>) {
    let mut line = Text::<1024>::new();
    _ = write!(line, "heapsplit: {message}");
    line.bytes[line.length] = b'\n';
    _ = write_all(
        file,
        &line.bytes[..=line.length],
        &mut Patience::new(LINE_PATIENCE),
    );
}

pub fn warn(message: fmt::Arguments<'_>) {
    write_line(STDERR, message);
}

pub fn die(message: fmt::Arguments<'_>) -> ! {
    warn(message);
    // SAFETY: the default action is always valid. A handler might come back into the runtime.
    unsafe {
        libc::signal(libc::SIGABRT, libc::SIG_DFL);
        libc::abort()
    }
}

pub fn describe(error: Errno) -> Lossy<'static> {
    match strerrordesc_np(error.raw_os_error()) {
        unknown if unknown.is_null() => Lossy(c"unknown error"),
        // SAFETY: the description is a static string.
        text => Lossy(unsafe { CStr::from_ptr(text) }),
    }
}

/// Shows bytes that may not be UTF-8.
pub struct Lossy<'a>(pub &'a CStr);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.to_bytes().utf8_chunks() {
            f.write_str(chunk.valid())?;
            f.write_str(if chunk.invalid().is_empty() { "" } else { "?" })?;
        }
        Ok(())
    }
}

/// Up to `N - 1` bytes, with a NUL after them. What does not fit is cut off, and is an error.
#[derive(Clone)]
pub struct Text<const N: usize> {
    bytes: [u8; N],
    length: usize,
}

impl<const N: usize> Text<N> {
    pub const fn new() -> Self {
        Self {
            bytes: [0; N],
            length: 0,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) -> fmt::Result {
        let taken = bytes.len().min(N - 1 - self.length);
        self.bytes[self.length..][..taken].copy_from_slice(&bytes[..taken]);
        self.length += taken;
        (taken == bytes.len()).then_some(()).ok_or(fmt::Error)
    }

    pub fn as_c_str(&self) -> &CStr {
        CStr::from_bytes_until_nul(&self.bytes).unwrap_or_default()
    }
}

impl<const N: usize> Write for Text<N> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes())
    }
}

pub type Path = Text<{ libc::PATH_MAX as usize }>;

/// A path that stays right when the program changes its folder.
pub fn absolute(name: &CStr) -> Result<Path> {
    let mut path = Path::new();
    if !name.to_bytes().starts_with(b"/") {
        let buffer = [path.bytes.as_mut_ptr() as usize, path.bytes.len()];
        // SAFETY: the kernel writes no more than the buffer holds.
        path.length = unsafe { sys::call(libc::SYS_getcwd, buffer) }? - 1;
        _ = path.push(b"/");
    }
    path.push(name.to_bytes()).map_err(|_| Errno::NAMETOOLONG)?;
    Ok(path)
}

/// The milliseconds between two writes of a running program's profile, if the user has set them.
pub fn period() -> Option<u64> {
    let setting = sys::variable("HEAPSPLIT_EVERY_SECONDS")?;
    let seconds = setting.to_str().ok().and_then(|it| it.parse::<f32>().ok());
    let seconds = seconds.filter(|it| (0.0..1e9).contains(it));
    if seconds.is_none() {
        let setting = Lossy(setting);
        warn(format_args!(
            "HEAPSPLIT_EVERY_SECONDS={setting} is ignored; give it a number, such as 60"
        ));
    }
    seconds.map(|it| (it * 1000.0) as u64)
}
