//! libLLVM, loaded at run time and driven through its C API.
#![expect(unsafe_code, reason = "LLVM is reached through its C API")]

mod api;
mod find;
mod unit;

use std::ffi::{CStr, c_char};
use std::path::{Path, PathBuf};

use crate::Error;
use api::{Api, Ref};
#[cfg(target_os = "linux")]
pub(crate) use find::toolchain_folder;
pub use unit::Unit;

/// Whether the bytes begin as LLVM bitcode does, bare or in its wrapper.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xC0\xDE") || bytes.starts_with(b"\xDE\xC0\x17\x0B")
}

/// A loaded libLLVM. It stays in memory until the process ends.
pub struct Llvm {
    api: &'static Api,
    path: PathBuf,
}

impl Llvm {
    /// Loads the library that `HEAPSPLIT_LIBLLVM` names, or else the newest of the Rust
    /// toolchain's and the system's.
    pub fn find() -> Result<Self, Error> {
        Self::load(&find::newest().ok_or(Error::NoLlvm)?)
    }

    /// Like [`find`](Self::find), but prefers the Rust toolchain's to a newer one.
    pub fn for_rust() -> Result<Self, Error> {
        Self::load(&find::for_rust().ok_or(Error::NoLlvm)?)
    }

    /// Loads the shared library at `path`, which runs its code.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let failed = |error: libloading::Error| Error::Load {
            path: path.to_owned(),
            reason: std::error::Error::source(&error)
                .map_or_else(|| error.to_string(), ToString::to_string),
        };
        // SAFETY: libLLVM's initialisers only register its options.
        let library = unsafe { libloading::Library::new(path) }.map_err(failed)?;
        let api = Box::leak(Box::new(
            Api::new(Box::leak(Box::new(library))).map_err(failed)?,
        ));
        // Without this, the parser aborts on an invalid module and drops invalid debug info.
        // We want the verifier to report both.
        let options = [c"heapsplit", c"-disable-auto-upgrade-debug-info"].map(CStr::as_ptr);
        // SAFETY: the strings are static, and all of these may be called again.
        unsafe {
            (api.LLVMParseCommandLineOptions)(2, options.as_ptr(), c"".as_ptr());
            (api.LLVMInitializeX86TargetInfo)();
            (api.LLVMInitializeX86Target)();
            (api.LLVMInitializeX86TargetMC)();
            (api.LLVMInitializeX86AsmPrinter)();
            (api.LLVMInitializeX86AsmParser)();
        }
        Ok(Self {
            api,
            path: path.to_owned(),
        })
    }

    /// Like [`find`](Self::find), but prefers a library whose file has this name.
    pub(crate) fn like(file_name: &str) -> Result<Self, Error> {
        Self::load(&find::like(file_name).ok_or(Error::NoLlvm)?)
    }

    /// The library's file.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The library's major version.
    pub fn version(&self) -> u32 {
        self.full_version()[0]
    }

    pub(crate) fn full_version(&self) -> [u32; 3] {
        let [mut major, mut minor, mut patch] = [0; 3];
        // SAFETY: it writes three integers.
        unsafe { (self.api.LLVMGetVersion)(&mut major, &mut minor, &mut patch) };
        [major, minor, patch]
    }

    /// Reads a module from bitcode or text. It is not verified.
    pub fn parse(&self, bytes: &[u8]) -> Result<Unit, Error> {
        Unit::parse(self.api, bytes).map_err(|message| match producer(&message) {
            Some(needed) if needed > self.version() => Error::TooOld {
                path: self.path.clone(),
                found: self.version(),
                needed,
            },
            _ => Error::Llvm {
                action: "read",
                message,
            },
        })
    }
}

/// The major version of LLVM that wrote some bitcode, from the reader's complaint about it.
fn producer(message: &str) -> Option<u32> {
    find::leading_number(message.split_once("Producer: 'LLVM")?.1)
}

impl Api {
    /// Copies and frees a message.
    ///
    /// # Safety
    /// It must be null, or a message from this library that has not been freed.
    unsafe fn take_message(&self, message: *mut c_char) -> Vec<u8> {
        if message.is_null() {
            return Vec::new();
        }
        // SAFETY: as the caller promises.
        unsafe {
            let bytes = CStr::from_ptr(message).to_bytes().to_vec();
            (self.LLVMDisposeMessage)(message);
            bytes
        }
    }

    /// Copies and frees a memory buffer.
    ///
    /// # Safety
    /// It must be a buffer from this library that has not been freed.
    unsafe fn take_buffer(&self, buffer: Ref) -> Vec<u8> {
        // SAFETY: as the caller promises.
        unsafe {
            let start = (self.LLVMGetBufferStart)(buffer);
            let bytes =
                std::slice::from_raw_parts(start, (self.LLVMGetBufferSize)(buffer)).to_vec();
            (self.LLVMDisposeMemoryBuffer)(buffer);
            bytes
        }
    }
}

#[test]
fn the_producer_is_read_from_the_readers_complaint() {
    let message = "Unknown attribute kind (105) (Producer: 'LLVM23.1.0' Reader: 'LLVM 22.1.2')";
    assert_eq!(producer(message), Some(23));
    assert_eq!(producer("Invalid record"), None);
}
