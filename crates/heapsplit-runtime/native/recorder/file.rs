//! Adding a run to the profile on disk: one process at a time, and all or nothing. A failure is a
//! warning, and never changes what the program does.

use alloc::ffi::CString;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ffi::CStr;

use heapsplit_codec::Tally;
use rustix::fd::{AsFd, OwnedFd};
use rustix::fs::{self, CWD, FileType, FlockOperation, Mode, OFlags, RenameFlags};
use rustix::io::{Errno, Result};

use crate::common::patience::Patience;
use crate::common::{Lossy, describe, output, sys, warn};

const MAX_LINKS: usize = 40;

/// Where the profile goes. It is absolute, since the program may change its directory.
pub fn destination() -> CString {
    let name = sys::variable("HEAPSPLIT_PROFILE").unwrap_or(c"heapsplit.profile");
    output::absolute(name).map_or(name.into(), |it| it.as_c_str().into())
}

/// Says whether it could.
pub fn add_run(path: &CStr, profile: Tally<'static>, patience: &mut Patience) -> bool {
    patience.renew();
    let written = match fs::stat(path).map(|it| FileType::from_raw_mode(it.st_mode)) {
        Ok(FileType::RegularFile) | Err(_) => update(&follow_links(path.into()), profile, patience),
        Ok(kind) => stream(path, kind, &profile, patience),
    };
    if let Err(error) = written {
        let (path, cause) = (Lossy(path), describe(error));
        match error {
            Errno::INTR | Errno::TIMEDOUT => {
                warn(format_args!("cannot write {path}: nothing reads from it"))
            }
            _ => warn(format_args!(
                "cannot write {path}: {cause}; set HEAPSPLIT_PROFILE to another place"
            )),
        }
    }
    written.is_ok()
}

/// No call may block, since signals cannot interrupt it.
fn open(path: &CStr, flags: OFlags) -> Result<OwnedFd> {
    let flags = flags | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    fs::open(path, flags, Mode::from_raw_mode(0o666))
}

/// Writes to a pipe or a device.
fn stream(path: &CStr, kind: FileType, profile: &Tally<'_>, patience: &mut Patience) -> Result<()> {
    loop {
        match open(path, OFlags::WRONLY) {
            // It has no reader yet.
            Err(Errno::NXIO) if kind == FileType::Fifo => patience.pause()?,
            file => return output::write_all(file?.as_fd(), &profile.encode(), patience),
        }
    }
}

/// The lock is on the profile itself, which a writer then replaces. So whoever gets the lock must
/// check that it is still on the file of that name, and else start again.
fn update(path: &CStr, mut profile: Tally<'static>, patience: &mut Patience) -> Result<()> {
    let obstacle = loop {
        // NFS locks only files that are open for writing.
        let earlier = match open(path, OFlags::RDWR).or_else(|_| open(path, OFlags::RDONLY)) {
            Err(Errno::NOENT) => match replace(path, &profile, RenameFlags::NOREPLACE, patience) {
                Err(Errno::EXIST) if fs::stat(path).is_ok() => continue,
                created => return created,
            },
            earlier => earlier?,
        };
        let Some(_lock) = Lock::take(&earlier, patience) else {
            break "is locked by another process";
        };
        let (locked, named) = (fs::fstat(&earlier)?, fs::stat(path));
        if named.is_ok_and(|it| (it.st_dev, it.st_ino) == (locked.st_dev, locked.st_ino)) {
            let data = read(&earlier, locked.st_size as usize)?.leak();
            if data.is_empty() || profile.merge(data) {
                return replace(path, &profile, RenameFlags::empty(), patience);
            }
            break "is not a profile that this run can be added to";
        }
        if patience.check() == Err(Errno::INTR) {
            break "is busy";
        }
        patience.renew();
    };
    let beside = joined(&[
        path.to_bytes(),
        format!(".{}", sys::process_id()).as_bytes(),
    ]);
    warn(format_args!(
        "{} {obstacle}, so the run goes to {}",
        Lossy(path),
        Lossy(&beside)
    ));
    replace(&beside, &profile, RenameFlags::empty(), patience)
}

struct Lock<'a>(&'a OwnedFd);

impl<'a> Lock<'a> {
    /// `None` if another keeps it. Where files cannot be locked, the write goes ahead.
    fn take(file: &'a OwnedFd, patience: &Patience) -> Option<Self> {
        while fs::flock(file, FlockOperation::NonBlockingLockExclusive) == Err(Errno::WOULDBLOCK) {
            patience.pause().ok()?;
        }
        Some(Self(file))
    }
}

impl Drop for Lock<'_> {
    /// Closing is not enough: a child that was forked meanwhile would keep the lock.
    fn drop(&mut self) {
        _ = fs::flock(self.0, FlockOperation::Unlock);
    }
}

fn replace(
    path: &CStr,
    profile: &Tally<'_>,
    flags: RenameFlags,
    patience: &mut Patience,
) -> Result<()> {
    let draft = &*joined(&[
        path.to_bytes(),
        format!(".{}.tmp", sys::process_id()).as_bytes(),
    ]);
    _ = fs::unlink(draft);
    let file = open(draft, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
    output::write_all(file.as_fd(), &profile.encode(), patience)
        .and_then(|()| fs::fsync(&file))
        .and_then(|()| match fs::renameat_with(CWD, draft, CWD, path, flags) {
            // Some file systems take no flags, and then the last of two first runs wins.
            Err(Errno::INVAL | Errno::NOSYS) => fs::rename(draft, path),
            renamed => renamed,
        })
        .inspect_err(|_| _ = fs::unlink(draft))
}

/// A file that is too large to be a profile is read only in part, and then fails to open.
fn read(file: &OwnedFd, size: usize) -> Result<Vec<u8>> {
    let (mut data, mut length) = (vec![0; size.min(u32::MAX as usize)], 0);
    while let more @ 1.. = rustix::io::read(file, &mut data[length..])? {
        length += more;
    }
    data.truncate(length);
    Ok(data)
}

/// A symbolic link must stay one.
fn follow_links(mut path: CString) -> CString {
    let mut target = vec![0; libc::PATH_MAX as usize];
    for _ in 0..MAX_LINKS {
        match fs::readlinkat_raw(CWD, &*path, &mut target[..]) {
            Ok(length) => path = resolve(parent(&path), &target[..length]),
            Err(_) => break,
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
