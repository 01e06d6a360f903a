//! One file for the cold heap. It has no name, so it goes away however the process ends.

use core::ffi::c_void;
use core::fmt;
use core::ops::Range;
use core::ptr::{null_mut, with_exposed_provenance_mut};

use rustix::fd::{AsRawFd, BorrowedFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use rustix::fs::{self, FallocateFlags, Mode, OFlags};
use rustix::io::Errno;
use rustix::mm::{self, Advice, MapFlags, MprotectFlags, MremapFlags};
use rustix::process::Resource;

use super::region::{self, SIZE, SLICES};
use crate::common::mimalloc::SLICE_SIZE;
use crate::common::setting::Setting;
use crate::common::{Lossy, describe, masks, output, sys, warn};

/// These file systems need new room to overwrite a block, so a full disk could raise `SIGBUS`.
const COPYING_ON_WRITE: [(u32, &str); 3] = [
    (0x9123_683e, "Btrfs"),
    (0x2fc1_2fc1, "ZFS"),
    (0xca45_1a4e, "bcachefs"),
];
/// Below this are the standard streams, which a daemon closes and opens again.
const FIRST_FREE_DESCRIPTOR: RawFd = 3;

static FOLDER: Setting = Setting::new();

pub fn configure() {
    let Some(folder) = sys::variable("HEAPSPLIT_COLD_DIR") else {
        return;
    };
    match output::absolute(folder) {
        Ok(path) => FOLDER.set(&path),
        Err(error) => return complain(error.into()),
    }
    if let Some(limit) = sys::limit(Resource::Fsize).filter(|&it| it < SIZE as u64) {
        warn(format_args!(
            "HEAPSPLIT_COLD_DIR: `ulimit -f` lets only the first {} MiB of the cold heap go to a file",
            limit >> 20
        ));
    }
}

pub fn is_wanted() -> bool {
    FOLDER.is_set()
}

/// Whether the folder is on a disk, so that its pages can leave memory without swap.
pub fn is_on_disk() -> bool {
    let is_in_memory = |it: fs::StatFs| it.f_type == libc::TMPFS_MAGIC;
    is_wanted() && !fs::statfs(FOLDER.get().as_c_str()).is_ok_and(is_in_memory)
}

pub enum Failure {
    Refused(Errno),
    CopiesOnWrite(&'static str),
}

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        Self::Refused(error)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused(error) => describe(*error).fmt(f),
            Self::CopiesOnWrite(name) => {
                write!(f, "{name} cannot set room aside, as ext4 and XFS can")
            }
        }
    }
}

pub fn complain(failure: Failure) {
    warn(format_args!(
        "HEAPSPLIT_COLD_DIR: cannot put the cold heap in {}: {failure}; new cold blocks stay in memory",
        Lossy(FOLDER.get().as_c_str())
    ));
}

/// Each slice of the region has the same offset in the file.
pub struct File {
    descriptor: RawFd,
    /// The device and the inode.
    identity: (u64, u64),
    /// The address of a private mapping of the whole file, which has no access and so no copies of
    /// pages. With it, [`File::freeze`] needs no descriptor, which the program may have closed.
    twin: usize,
}

impl File {
    pub fn create() -> Result<Self, Failure> {
        let flags = OFlags::RDWR | OFlags::TMPFILE | OFlags::CLOEXEC;
        let mut file = fs::open(FOLDER.get().as_c_str(), flags, Mode::RUSR | Mode::WUSR)?;
        if file.as_raw_fd() < FIRST_FREE_DESCRIPTOR {
            file = rustix::io::fcntl_dupfd_cloexec(&file, FIRST_FREE_DESCRIPTOR)?;
        }
        let (status, system) = (fs::fstat(&file)?, fs::fstatfs(&file)?.f_type as u32);
        if let Some(&(_, name)) = COPYING_ON_WRITE.iter().find(|it| it.0 == system) {
            return Err(Failure::CopiesOnWrite(name));
        }
        // SAFETY: the mapping is new. It is writable for a moment, to learn that the limits allow that.
        let twin = unsafe {
            let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
            let twin = mm::mmap(null_mut(), SIZE, sys::READ_WRITE, flags, &file, 0)?;
            mm::mprotect(twin, SIZE, MprotectFlags::empty())
                .inspect_err(|_| _ = mm::munmap(twin, SIZE))?;
            twin
        };
        Ok(Self {
            descriptor: file.into_raw_fd(),
            identity: (status.st_dev, status.st_ino),
            twin: twin.expose_provenance(),
        })
    }

    fn descriptor(&self) -> BorrowedFd<'_> {
        // SAFETY: `is_open` is asked before any use that could change another file.
        unsafe { BorrowedFd::borrow_raw(self.descriptor) }
    }

    /// Whether the program has left the descriptor alone.
    pub fn is_open(&self) -> bool {
        fs::fstat(self.descriptor()).is_ok_and(|it| (it.st_dev, it.st_ino) == self.identity)
    }

    /// Takes the disk space for some slices now, since a page fault cannot report that there is none.
    pub fn set_room_aside(&self, slices: &Range<usize>) -> Result<(), Errno> {
        let [offset, size] = [slices.start, slices.len()].map(|it| (it * SLICE_SIZE) as u64);
        masks::without_write_signals(|| {
            fs::fallocate(self.descriptor(), FallocateFlags::empty(), offset, size)
        })
    }

    /// # Safety
    /// The slices hold no blocks.
    pub unsafe fn map_shared(&self, slices: &Range<usize>) -> Result<(), Errno> {
        let ((start, size), offset) = (region::place_of(slices), slices.start * SLICE_SIZE);
        let flags = MapFlags::SHARED | MapFlags::FIXED;
        // SAFETY: nothing in the slices is needed, and neither advice changes contents.
        unsafe {
            mm::mmap(
                start,
                size,
                sys::READ_WRITE,
                flags,
                self.descriptor(),
                offset as u64,
            )?;
            // A child that is made without the fork handlers must not write into its parent.
            _ = region::advise(slices, Advice::LinuxDontFork);
            // Reading ahead makes large folios, and writing to one takes room for its neighbours too.
            _ = region::advise(slices, Advice::Random);
        }
        region::set_policies(slices);
        Ok(())
    }

    /// Swaps the shared mapping of each run of slices for a private one, after which the file never
    /// changes. The contents are the same, and the swap is atomic, so other threads may go on writing.
    ///
    /// # Safety
    /// The runs are in order, and are all that [`File::map_shared`] has left of this file.
    pub unsafe fn freeze(self, runs: impl Iterator<Item = Range<usize>>) -> Result<(), Errno> {
        let twin =
            |slice: usize| with_exposed_provenance_mut::<c_void>(self.twin + slice * SLICE_SIZE);
        // SAFETY: only this function uses the twin. A part that it has moved away is never touched
        // again, since another thread may have mapped something there.
        unsafe {
            let unmap = |slices: Range<usize>| {
                _ = mm::munmap(twin(slices.start), slices.len() * SLICE_SIZE)
            };
            // After `mlockall`, making it writable would copy pages that are still changing.
            let (mut result, mut end) = (mm::munlock(twin(0), SIZE), 0);
            for run in runs {
                unmap(end..run.start);
                let (start, size) = region::place_of(&run);
                result = sys::make_writable(twin(run.start), size)
                    .and_then(|()| {
                        mm::mremap_fixed(twin(run.start), size, size, MremapFlags::MAYMOVE, start)
                    })
                    .map(|_| region::set_policies(&run))
                    .and(result);
                end = run.end;
            }
            unmap(end..SLICES);
            if self.is_open() {
                drop(OwnedFd::from_raw_fd(self.descriptor));
            }
            result
        }
    }
}
