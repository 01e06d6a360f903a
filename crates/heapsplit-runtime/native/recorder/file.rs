//! Adding a run to the profile on disk: one process at a time, and all or nothing.

use alloc::ffi::CString;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ffi::{CStr, c_int};

use crate::common::{Lossy, sys, warn};
use crate::profile::Profile;

const MAX_LINKS: usize = 40;
const FILE_TYPE: u32 = 0o170000;
const REGULAR_FILE: u32 = 0o100000;

/// Where the profile goes. It is absolute, since the program may change its directory.
pub fn destination() -> CString {
    let name = sys::variable(c"HEAPSPLIT_PROFILE").unwrap_or(c"heapsplit.profile");
    let mut buffer = vec![0; sys::PATH_MAX];
    // SAFETY: the buffer has that size.
    let found = !unsafe { sys::getcwd(buffer.as_mut_ptr(), buffer.len()) }.is_null();
    let directory = CStr::from_bytes_until_nul(&buffer).ok().filter(|_| found);
    resolve(directory.unwrap_or(c".").to_bytes(), name.to_bytes())
}

pub fn add_run(path: &CStr, profile: Profile<'static>) {
    let path = follow_links(path.into());
    // Renaming replaces the file, so it is the directory that is locked.
    let directory = sys::open_file(&joined(&[parent(&path)]), sys::O_RDONLY);
    if let Ok(directory) = directory {
        while sys::flock(directory, sys::LOCK_EX) != 0 && sys::errno() == sys::EINTR {}
    }
    if let Err(error) = update(&path, profile) {
        warn(format_args!(
            "cannot write {}: {}; set HEAPSPLIT_PROFILE to another place",
            Lossy(&path),
            sys::describe(error)
        ));
    }
    if let Ok(directory) = directory {
        // A child forked meanwhile would otherwise keep the lock.
        sys::flock(directory, sys::LOCK_UN);
        sys::close(directory);
    }
}

fn update(path: &CStr, mut profile: Profile<'static>) -> Result<(), c_int> {
    let earlier = match sys::open_file(path, sys::O_RDONLY | sys::O_NONBLOCK) {
        Err(sys::ENOENT) => Some(Vec::new()),
        file => closing(file?, read_regular)?,
    };
    let Some(earlier) = earlier else {
        return closing(sys::open_file(path, sys::O_WRONLY)?, |it| {
            write(it, &profile)
        });
    };
    if earlier.is_empty() || profile.merge(earlier.leak()).is_some() {
        return replace(path, &profile);
    }
    let beside = joined(&[path.to_bytes(), format!(".{}", sys::getpid()).as_bytes()]);
    warn(format_args!(
        "{} is not a profile that this run can be added to, so it goes to {}",
        Lossy(path),
        Lossy(&beside)
    ));
    replace(&beside, &profile)
}

fn replace(path: &CStr, profile: &Profile<'_>) -> Result<(), c_int> {
    let draft = joined(&[
        path.to_bytes(),
        format!(".{}.tmp", sys::getpid()).as_bytes(),
    ]);
    // SAFETY: the path is terminated.
    let remove_draft = || unsafe { sys::unlink(draft.as_ptr()) };
    remove_draft();
    let file = sys::open_file(&draft, sys::O_WRONLY | sys::O_CREAT | sys::O_EXCL)?;
    closing(file, |it| {
        write(it, profile).and_then(|()| check(sys::fsync(it) == 0))
    })
    // SAFETY: both paths are terminated.
    .and_then(|()| check(unsafe { sys::rename(draft.as_ptr(), path.as_ptr()) } == 0))
    .inspect_err(|_| _ = remove_draft())
}

/// `None` for a device or a pipe.
fn read_regular(file: c_int) -> Result<Option<Vec<u8>>, c_int> {
    let mut status = sys::Status::default();
    check(sys::fstat(file, &mut status) == 0)?;
    if status.mode & FILE_TYPE != REGULAR_FILE {
        return Ok(None);
    }
    let (mut data, mut buffer) = (Vec::new(), vec![0; 1 << 16]);
    loop {
        // SAFETY: the buffer has that size.
        match unsafe { sys::read(file, buffer.as_mut_ptr(), buffer.len()) } {
            0 => return Ok(Some(data)),
            length @ 1.. => data.extend(&buffer[..length as usize]),
            _ => return Err(sys::errno()),
        }
    }
}

fn write(file: c_int, profile: &Profile<'_>) -> Result<(), c_int> {
    check(sys::write_all(file, &profile.encode()))
}

fn check(succeeded: bool) -> Result<(), c_int> {
    if succeeded { Ok(()) } else { Err(sys::errno()) }
}

fn closing<T>(file: c_int, action: impl FnOnce(c_int) -> T) -> T {
    let result = action(file);
    sys::close(file);
    result
}

/// A symbolic link must stay one.
fn follow_links(mut path: CString) -> CString {
    let mut target = vec![0; sys::PATH_MAX];
    for _ in 0..MAX_LINKS {
        // SAFETY: the path is terminated, and the buffer has that size.
        match unsafe { sys::readlink(path.as_ptr(), target.as_mut_ptr(), target.len()) } {
            length @ 1.. => path = resolve(parent(&path), &target[..length as usize]),
            _ => break,
        }
    }
    path
}

fn resolve(directory: &[u8], path: &[u8]) -> CString {
    if path.starts_with(b"/") {
        joined(&[path])
    } else {
        joined(&[directory, b"/", path])
    }
}

fn parent(path: &CStr) -> &[u8] {
    let path = path.to_bytes();
    &path[..path.iter().rposition(|&it| it == b'/').unwrap_or(0).max(1)]
}

fn joined(parts: &[&[u8]]) -> CString {
    CString::new(parts.concat()).unwrap_or_default()
}
