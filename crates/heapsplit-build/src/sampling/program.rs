//! What an executable says about whether a preloaded sampler can see its allocations.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use object::read::elf::{Dyn, ElfFile64, ProgramHeader};
use object::{Architecture, Endianness, Object, ObjectSymbol, elf};

use crate::Error;
use crate::error::at;

const LIBSTDCXX: &str = "libstdc++.so.6";
/// Symbols of the allocators that Rust programs carry inside them.
const BUNDLED: &[&str] = &[
    "_rjem_malloc",
    "_rjem_mallocx",
    "mi_malloc_aligned",
    "je_malloc",
];

/// A program that can be sampled, as far as its file shows. A script shows nothing.
#[derive(Default)]
pub struct Program {
    libraries: Vec<String>,
    calls_new: bool,
    has_bundled_allocator: bool,
}

impl Program {
    /// Finds it as a shell would, and refuses it if the sampler would see nothing.
    pub fn examine(name: &OsStr) -> Result<Self, Error> {
        let path = find(name);
        let refuse = |cause| {
            Err(Error::Unsampled {
                program: path.clone(),
                cause,
            })
        };
        let status = fs::metadata(&path).map_err(at(&path))?;
        let own = fs::metadata("/proc/self").map_err(at(Path::new("/proc/self")))?;
        if status.mode() & libc::S_ISUID != 0 && status.uid() != own.uid()
            || status.mode() & libc::S_ISGID != 0 && status.gid() != own.gid()
        {
            return refuse(
                "it is set-user-ID or set-group-ID, and the loader preloads nothing into those; run a copy without that bit, as the user that it needs",
            );
        }
        let data = fs::read(&path).unwrap_or_default();
        if !data.starts_with(&elf::ELFMAG) {
            return Ok(Self::default());
        }
        let file = ElfFile64::<Endianness>::parse(&*data).ok();
        let Some(file) = file.filter(|it| it.architecture() == Architecture::X86_64) else {
            return refuse("it is not a whole program for x86-64");
        };
        let mut segments = file.elf_program_headers().iter();
        let loader = segments.find_map(|it| it.interpreter(file.endian(), &*data).ok()?);
        let libraries = libraries(&file).unwrap_or_default();
        let defines = |name: &str| {
            file.dynamic_symbols()
                .any(|it| it.is_definition() && it.name() == Ok(name))
        };
        match loader.map(String::from_utf8_lossy) {
            None => refuse(
                "it is linked statically, so nothing can be preloaded; link it dynamically, or use `cargo heapsplit record --sampled` for Rust, or `heapsplit cc --record` for C and C++",
            ),
            Some(it) if it.contains("musl") => refuse("it runs on musl; build it for glibc"),
            _ if libraries.iter().any(|it| it.starts_with("libasan")) || defines("__asan_init") => {
                refuse(
                    "AddressSanitizer must be its allocator; build it without -fsanitize=address",
                )
            }
            _ if defines("malloc") => refuse(
                "it has a malloc of its own, which comes before any that is preloaded; build it for the system's malloc, or with its allocator as a shared library",
            ),
            _ => Ok(Self {
                calls_new: (file.dynamic_symbols())
                    .any(|it| matches!(it.name(), Ok("_Znwm" | "_Znam"))),
                has_bundled_allocator: file.symbols().any(|it| {
                    it.is_definition() && it.name().is_ok_and(|it| BUNDLED.contains(&it))
                }),
                libraries,
            }),
        }
    }

    /// Whether it carries an allocator that its own code calls without `malloc`.
    pub fn has_bundled_allocator(&self) -> bool {
        self.has_bundled_allocator
    }

    /// jemalloc and TCMalloc have an `operator new` that does not call `malloc`. The standard one does.
    pub(super) fn also_preloaded(&self) -> Option<&'static str> {
        let preloaded = env::var("LD_PRELOAD").unwrap_or_default();
        let mut libraries = self.libraries.iter().chain([&preloaded]);
        (self.calls_new && libraries.any(|it| it.contains("malloc"))).then_some(LIBSTDCXX)
    }
}

fn find(name: &OsStr) -> PathBuf {
    let folders = env::var_os("PATH").filter(|_| !name.as_encoded_bytes().contains(&b'/'));
    let mut paths = folders
        .iter()
        .flat_map(env::split_paths)
        .map(|it| it.join(name));
    paths.find(|it| it.is_file()).unwrap_or_else(|| name.into())
}

fn libraries(file: &ElfFile64<'_, Endianness>) -> Option<Vec<String>> {
    let (endian, data, sections) = (file.endian(), file.data(), file.elf_section_table());
    let (entries, link) = sections.dynamic(endian, data).ok()??;
    let strings = sections.strings(endian, data, link).ok()?;
    let needed = entries
        .iter()
        .filter(|it| it.d_tag(endian) == elf::DT_NEEDED);
    let names = needed.filter_map(|it| it.string(endian, strings).ok());
    Some(names.map(|it| String::from_utf8_lossy(it).into()).collect())
}
