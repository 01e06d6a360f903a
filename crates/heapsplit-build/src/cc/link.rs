//! One link, done twice: first to merge the bitcode, then with an object in its place.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use heapsplit_runtime::MALLOC_FAMILY;
use tempfile::TempDir;

use super::arguments::{expand, quote};
use super::{Toolchain, archive, dependencies};
use crate::error::at;
use crate::{Error, is_bitcode};

const ALLOCATOR_LIBRARIES: &[&str] = &["tcmalloc", "jemalloc", "mimalloc", "tbbmalloc_proxy"];
const SANITIZERS: &[&str] = &["asan", "hwasan", "lsan", "msan", "tsan", "memprof"];
/// The parts of the C and C++ toolchain that every program links.
const STANDARD_FILES: &[&str] = &[
    "crt",
    "Scrt",
    "rcrt",
    "gcrt",
    "ld-linux",
    "libc.",
    "libc_nonshared.",
    "libm.",
    "libm-",
    "libmvec.",
    "libgcc",
    "libpthread.",
    "libdl.",
    "librt.",
    "libclang_rt.",
];

/// What a link makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Product {
    /// A program.
    Executable,
    /// A shared library or a relocatable object, which cannot hold the runtime.
    Library,
    /// Nothing: the linker is only asked about itself.
    Answer,
}

/// The linker command that clang gave.
pub struct Link {
    lld: PathBuf,
    arguments: Vec<OsString>,
    scratch: TempDir,
}

/// The bitcode of a link, merged and optimised.
pub struct Merged {
    bitcode: Vec<u8>,
    /// Each input that held bitcode, and the linker arguments for what else it held.
    replaced: BTreeMap<PathBuf, Vec<OsString>>,
    opaque: BTreeSet<String>,
}

impl Merged {
    /// The module.
    pub fn bitcode(&self) -> &[u8] {
        &self.bitcode
    }

    /// The inputs that are machine code, apart from the C library's own.
    pub fn opaque_inputs(&self) -> impl Iterator<Item = &str> {
        self.opaque.iter().map(String::as_str)
    }
}

impl Link {
    /// Takes the arguments that clang passed to its linker.
    pub fn new(toolchain: &Toolchain, arguments: &[OsString]) -> Result<Self, Error> {
        let scratch = TempDir::with_prefix("heapsplit-");
        Ok(Self {
            lld: toolchain.lld()?,
            arguments: expand(arguments),
            scratch: scratch.map_err(at(&std::env::temp_dir()))?,
        })
    }

    /// What kind of file it makes.
    pub fn product(&self) -> Product {
        let has = |flags: &[&str]| {
            self.arguments
                .iter()
                .any(|it| flags.iter().any(|flag| it == flag))
        };
        if has(&["--version", "-version", "--help"]) {
            Product::Answer
        } else if has(&["-shared", "--shared", "-r", "--relocatable"]) {
            Product::Library
        } else {
            Product::Executable
        }
    }

    /// The file that it makes.
    pub fn output(&self) -> &Path {
        Path::new(self.value_of("-o").unwrap_or("a.out".as_ref()))
    }

    fn value_of(&self, flag: &str) -> Option<&OsStr> {
        self.arguments
            .windows(2)
            .rfind(|pair| pair[0] == flag)
            .map(|pair| &*pair[1])
    }

    /// The arguments that name another allocator, such as `-ltcmalloc`.
    pub fn allocator_libraries(&self) -> impl Iterator<Item = &OsStr> {
        self.arguments
            .iter()
            .map(OsString::as_os_str)
            .filter(|it| is_allocator(it))
    }

    /// Links without any change.
    pub fn as_given(&self) -> Result<(), Error> {
        self.run(&self.arguments)
    }

    /// Has lld merge and optimise the bitcode. `None` if there is none.
    pub fn merge(&self) -> Result<Option<Merged>, Error> {
        self.check_supported()?;
        let module = self.scratch.path().join("merged.bc");
        let mut command = self.command(&self.arguments)?;
        command
            .args(["--lto-emit-llvm", "--trace", "-o"])
            .arg(&module);
        let output = command.output().map_err(at(&self.lld))?;
        if !output.status.success() {
            return Err(Error::Link(
                String::from_utf8_lossy(&output.stderr)
                    .trim_end()
                    .to_owned(),
            ));
        }
        let mut merged = Merged {
            bitcode: fs::read(module).unwrap_or_default(),
            replaced: BTreeMap::new(),
            opaque: BTreeSet::new(),
        };
        for (path, members) in loaded_files(&output.stdout) {
            self.sort_input(path, &members, &mut merged)?;
        }
        Ok((!merged.replaced.is_empty() && is_bitcode(&merged.bitcode)).then_some(merged))
    }

    fn check_supported(&self) -> Result<(), Error> {
        let is_sanitizer = |argument: &OsString| {
            let name = file_name(argument);
            let runtime = name.strip_prefix("libclang_rt.");
            runtime.is_some_and(|it| SANITIZERS.iter().any(|name| it.starts_with(name)))
        };
        if self.value_of("-m").is_some_and(|it| it != "elf_x86_64") {
            Err(Error::Project(
                "only x86-64 Linux programs are supported".into(),
            ))
        } else if self.arguments.iter().any(is_sanitizer) {
            Err(Error::Project(
                "a sanitizer needs its own malloc; build without -fsanitize and -fmemory-profile"
                    .into(),
            ))
        } else {
            Ok(())
        }
    }

    /// Notes whether a file is bitcode. An archive that has some is replaced by its other members.
    fn sort_input(
        &self,
        path: &Path,
        loaded: &BTreeSet<&[u8]>,
        merged: &mut Merged,
    ) -> Result<(), Error> {
        let name = file_name(path.as_os_str());
        let is_standard = STANDARD_FILES.iter().any(|it| name.starts_with(it));
        let members = (!loaded.is_empty())
            .then(|| archive::members(path))
            .flatten()
            .unwrap_or_default();
        if starts_as_bitcode(path) {
            merged.replaced.insert(path.into(), Vec::new());
        } else if members.iter().any(|it| is_bitcode(&it.contents)) {
            let (mut needed, mut spare) = (Vec::new(), Vec::new());
            let native = members
                .iter()
                .filter(|it| it.contents.starts_with(b"\x7fELF"));
            for (member, index) in native.zip(0..) {
                let member_name = file_name(OsStr::from_bytes(&member.name));
                let copy = self.save(
                    &format!("{}-{index}-{member_name}", merged.replaced.len()),
                    &member.contents,
                )?;
                if loaded.contains(&member.name[..]) {
                    merged.opaque.insert(format!("{name}({member_name})"));
                    needed.push(copy);
                } else {
                    spare.extend(["--start-lib".into(), copy, "--end-lib".into()]);
                }
            }
            merged
                .replaced
                .insert(path.into(), [needed, spare].concat());
        } else if !is_standard {
            merged.opaque.insert(name);
        }
        Ok(())
    }

    /// Links with `objects` in place of the bitcode, and `extra` arguments at the end. Unless
    /// `keep_allocator` is set, another allocator goes last, so that it serves nothing.
    pub fn finish(
        &self,
        merged: &Merged,
        objects: &[&[u8]],
        extra: &[&str],
        keep_allocator: bool,
    ) -> Result<(), Error> {
        let objects = objects.iter().zip(0..);
        let objects =
            objects.map(|(object, index)| self.save(&format!("heapsplit-{index}.o"), object));
        let mut objects = objects.collect::<Result<Vec<_>, _>>()?;
        let (mut arguments, mut last) = (Vec::new(), Vec::new());
        let mut replaced = merged.replaced.clone();
        let mut given = self.arguments.iter().cloned();
        while let Some(mut argument) = given.next() {
            if argument == "-l" {
                argument.extend(given.next());
            }
            let input = replaced.iter_mut().find(|(path, _)| names(&argument, path));
            match input {
                Some((_, remains)) => arguments.extend(objects.drain(..).chain(remains.drain(..))),
                None if !keep_allocator && is_allocator(&argument) => last.push(argument),
                None => arguments.push(argument),
            }
        }
        arguments.extend(
            objects
                .into_iter()
                .chain(last)
                .chain(extra.iter().map(OsString::from)),
        );
        // The first link has checked the version scripts, and some symbols have gone since.
        arguments.push("--undefined-version".into());
        if !keep_allocator {
            // A script that hid our `malloc` would leave libc with its own.
            let script = format!("{{ global: {}; }};", MALLOC_FAMILY.join("; "));
            let script = self.save("exports", script.as_bytes())?;
            arguments.extend(["--version-script".into(), script]);
        }
        self.run(&arguments)?;
        dependencies::requested(&self.arguments).map_or(Ok(()), |file| {
            dependencies::mend(file, self.scratch.path(), merged.replaced.keys()).map_err(at(file))
        })
    }

    fn run(&self, arguments: &[OsString]) -> Result<(), Error> {
        let status = self.command(arguments)?.status().map_err(at(&self.lld))?;
        status
            .success()
            .then_some(())
            .ok_or_else(|| Error::Link(format!("ld.lld ended with {status}")))
    }

    fn command(&self, arguments: &[OsString]) -> Result<Command, Error> {
        let mut file = OsString::from("@");
        file.push(self.save("arguments", &quote(arguments))?);
        let mut command = Command::new(&self.lld);
        command.arg(file);
        Ok(command)
    }

    fn save(&self, name: &str, contents: &[u8]) -> Result<OsString, Error> {
        let path = self.scratch.path().join(name);
        fs::write(&path, contents).map_err(at(&path))?;
        Ok(path.into())
    }
}

/// Reads lld's `--trace`: a line for each file, or `ARCHIVE(MEMBER)`.
fn loaded_files(trace: &[u8]) -> BTreeMap<&Path, BTreeSet<&[u8]>> {
    let path = |bytes| Path::new(OsStr::from_bytes(bytes));
    let mut files: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for line in trace.split(|&byte| byte == b'\n') {
        let mut brackets = (0..line.len()).filter(|&at| line[at] == b'(' && line.ends_with(b")"));
        if path(line).is_file() {
            files.entry(path(line)).or_default();
        } else if let Some(at) = brackets.find(|&at| path(&line[..at]).is_file()) {
            files
                .entry(path(&line[..at]))
                .or_default()
                .insert(&line[at + 1..line.len() - 1]);
        }
    }
    files
}

/// Whether a linker argument stands for this file.
fn names(argument: &OsStr, path: &Path) -> bool {
    match argument.as_bytes() {
        [b'-', b'l', b':', name @ ..] => path.ends_with(OsStr::from_bytes(name)),
        [b'-', b'l', name @ ..] => {
            path.ends_with(OsStr::from_bytes(&[b"lib", name, b".a"].concat()))
        }
        _ => Path::new(argument) == path,
    }
}

fn is_allocator(argument: &OsStr) -> bool {
    let name = file_name(argument);
    let is_flag = argument.as_bytes().starts_with(b"-");
    let library = match name.strip_prefix("-l") {
        Some(library) => Some(library.trim_start_matches(":lib")),
        None => name
            .strip_prefix("lib")
            .filter(|it| !is_flag && (it.ends_with(".a") || it.contains(".so"))),
    };
    library.is_some_and(|it| ALLOCATOR_LIBRARIES.iter().any(|name| it.starts_with(name)))
}

fn file_name(path: &OsStr) -> String {
    Path::new(path)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn starts_as_bitcode(path: &Path) -> bool {
    let mut start = [0; 4];
    File::open(path)
        .and_then(|mut it| it.read_exact(&mut start))
        .is_ok()
        && is_bitcode(&start)
}
