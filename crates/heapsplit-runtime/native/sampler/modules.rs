//! The program and its libraries, as the loader has placed them. No lock of the loader's is taken.

use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::ffi::{CStr, c_char, c_int};
use core::fmt::Write;
use core::ops::Range;
use core::slice;

use libc::{Elf64_Ehdr, Elf64_Phdr};

use crate::base::{PAGE_SIZE, output, sys};

const NT_GNU_BUILD_ID: u32 = 3;
/// How `.eh_frame_hdr` starts when it points to `.eh_frame` by a relative 32-bit number.
const USUAL_HEADER: [u8; 2] = [1, 0x1b];

/// glibc's `struct dl_find_object`.
#[repr(C)]
pub struct Found {
    flags: u64,
    pub addresses: [usize; 2],
    link_map: *const LinkMap,
    eh_frame_hdr: usize,
    reserved: [u64; 7],
}

/// The start of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    bias: usize,
    name: *const c_char,
}

unsafe extern "C" {
    fn _dl_find_object(address: usize, found: *mut Found) -> c_int;
}

impl Found {
    /// `address` is in code that is running or on the stack, so its module stays meanwhile.
    pub fn at(address: usize) -> Option<Self> {
        // SAFETY: all zeros is a valid value, which glibc fills in.
        unsafe {
            let mut found: Self = core::mem::zeroed();
            (_dl_find_object(address, &mut found) == 0).then_some(found)
        }
    }

    fn link_map(&self) -> (usize, &CStr) {
        // SAFETY: the module is loaded.
        unsafe { ((*self.link_map).bias, CStr::from_ptr((*self.link_map).name)) }
    }

    pub fn is_program(&self) -> bool {
        self.link_map().1.is_empty()
    }

    fn segments(&self) -> &'static [Elf64_Phdr] {
        // SAFETY: the kernel describes the program. A library's header is checked before it is used.
        unsafe {
            if self.is_program() {
                let [table, count] = [libc::AT_PHDR, libc::AT_PHNUM].map(|it| libc::getauxval(it));
                return slice::from_raw_parts(table as *const _, count as usize);
            }
            let start = self.addresses[0];
            let header = is_readable(start).then(|| &*(start as *const Elf64_Ehdr));
            let in_first_page = |it: &&Elf64_Ehdr| {
                let size = u64::from(it.e_phnum) * size_of::<Elf64_Phdr>() as u64;
                it.e_ident.starts_with(b"\x7fELF")
                    && it.e_phoff <= (PAGE_SIZE as u64).saturating_sub(size)
            };
            header.filter(in_first_page).map_or(&[], |it| {
                slice::from_raw_parts((start + it.e_phoff as usize) as *const _, it.e_phnum.into())
            })
        }
    }
}

/// Asks the kernel, which copies the word before it refuses the rest of the call.
pub fn is_readable(address: usize) -> bool {
    // SAFETY: no such way to change the mask exists, so nothing changes.
    let result = unsafe {
        sys::call(
            libc::SYS_rt_sigprocmask,
            [usize::MAX, address, 0, size_of::<u64>()],
        )
    };
    address != 0 && result == Err(rustix::io::Errno::INVAL)
}

pub struct Module {
    /// What to subtract from an address to get that in the file.
    pub bias: usize,
    pub addresses: Range<usize>,
    /// Its build id and its path, as the profile stores them.
    pub label: &'static str,
    /// `.eh_frame_hdr` and `.eh_frame`. The second runs on to the end of its segment.
    pub unwind_tables: Option<[&'static [u8]; 2]>,
    name: Vec<u8>,
    eh_frame_hdr: usize,
    end: usize,
}

impl Module {
    pub fn of(found: &Found) -> Self {
        let ((bias, name), segments) = (found.link_map(), found.segments());
        let of_kind = |kind| {
            let chosen = segments.iter().filter(move |it| it.p_type == kind);
            chosen.map(move |it| {
                bias.wrapping_add(it.p_vaddr as usize)
                    ..bias.wrapping_add((it.p_vaddr + it.p_filesz) as usize)
            })
        };
        let bytes_from = |start: usize| {
            let end = of_kind(libc::PT_LOAD).find(|it| it.contains(&start))?.end;
            // SAFETY: the range is loaded, and is read only while the module is.
            is_readable(start)
                .then(|| unsafe { slice::from_raw_parts(start as *const u8, end - start) })
        };
        let unwind_tables = bytes_from(found.eh_frame_hdr).and_then(|header| {
            let pointer = header
                .get(4..)
                .filter(|_| header.starts_with(&USUAL_HEADER))?;
            let distance = i32::from_le_bytes(*pointer.first_chunk()?);
            Some([
                header,
                bytes_from(
                    pointer
                        .as_ptr()
                        .addr()
                        .wrapping_add_signed(distance as isize),
                )?,
            ])
        });
        let mut notes =
            of_kind(libc::PT_NOTE).filter_map(|it| bytes_from(it.start)?.get(..it.len()));
        let mut label = String::new();
        for byte in notes.find_map(build_id).unwrap_or_default() {
            _ = write!(label, "{byte:02x}");
        }
        let [start, end] = found.addresses;
        let loaded = of_kind(libc::PT_LOAD);
        Self {
            addresses: loaded.fold(start..end, |all, it| {
                all.start.min(it.start)..all.end.max(it.end)
            }),
            label: format!("{label} {}", path(name)).leak(),
            name: name.to_bytes().into(),
            eh_frame_hdr: found.eh_frame_hdr,
            bias,
            unwind_tables,
            end,
        }
    }

    /// After `dlclose`, another library may lie in its place.
    pub fn is(&self, found: &Found) -> bool {
        let (bias, name) = found.link_map();
        (self.bias, self.eh_frame_hdr, &self.name[..])
            == (bias, found.eh_frame_hdr, name.to_bytes())
            && (name.is_empty() || self.end == found.addresses[1])
    }
}

fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    loop {
        let words = notes.split_off(..12)?.as_chunks().0;
        let [name_size, size, kind] = [0, 1, 2].map(|at| u32::from_le_bytes(words[at]));
        let name = notes.split_off(..(name_size as usize).next_multiple_of(4))?;
        let value = notes.split_off(..(size as usize).next_multiple_of(4))?;
        if (name, kind) == (b"GNU\0", NT_GNU_BUILD_ID) {
            return Some(&value[..size as usize]);
        }
    }
}

fn path(name: &CStr) -> String {
    let mut bytes = vec![0; libc::PATH_MAX as usize];
    if name.is_empty() {
        // Valgrind stands in only for the first, which is gone once `main` has called `pthread_exit`.
        let mut read = |link| rustix::fs::readlinkat_raw(rustix::fs::CWD, link, &mut bytes[..]);
        let length = read(c"/proc/self/exe").or_else(|_| read(c"/proc/thread-self/exe"));
        bytes.truncate(length.unwrap_or(0));
    } else {
        bytes = output::absolute(name).map_or(Vec::new(), |it| it.as_c_str().to_bytes().into());
    }
    String::from_utf8_lossy(&bytes).into()
}
