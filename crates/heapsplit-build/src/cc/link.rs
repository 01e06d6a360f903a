//! One link, as clang asked for it: its bitcode, and the same link with objects in place of that.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use heapsplit_runtime::{LINK_ARGUMENTS, Language, MALLOC_FAMILY, SHARED_SYMBOLS};
use tempfile::TempDir;

use super::inputs::Sorted;
use super::link_options::{self, exporting, is_allocator, is_symbolic, list_of, number_after};
use super::{Toolchain, dependencies, exclusions};
use crate::Error;
use crate::arguments::{expand, quote};
use crate::error::at;
use crate::thin::{Inputs, Linker, ThinLink};

/// What a link makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Product {
    /// A program.
    Executable,
    /// A shared library.
    Library,
    /// A relocatable object.
    Object,
    /// Nothing: the linker is only asked about itself.
    Answer,
}

/// The linker command that clang gave.
pub struct Link {
    lld: PathBuf,
    arguments: Vec<OsString>,
    scratch: TempDir,
    /// These two are known once the inputs have been read.
    held_bitcode: Vec<PathBuf>,
    opaque: Vec<String>,
}

impl Link {
    /// Takes the arguments that clang passed to its linker.
    pub fn new(toolchain: &Toolchain, arguments: &[OsString]) -> Result<Self, Error> {
        let scratch = TempDir::with_prefix("heapsplit-");
        Ok(Self {
            lld: toolchain.lld()?,
            arguments: link_options::with_short_libraries(expand(arguments)),
            scratch: scratch.map_err(at(&std::env::temp_dir()))?,
            held_bitcode: Vec::new(),
            opaque: Vec::new(),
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
        } else if has(&["-shared", "--shared"]) {
            Product::Library
        } else if has(&["-r", "--relocatable"]) {
            Product::Object
        } else {
            Product::Executable
        }
    }

    /// The file that it makes.
    pub fn output(&self) -> &Path {
        let output = link_options::value_of(&self.arguments, "-o");
        Path::new(output.unwrap_or("a.out".as_ref()))
    }

    /// The compiler's flags that have no effect on the code which we generate.
    pub fn lost_flags(&self) -> Vec<&'static str> {
        link_options::lost_flags(&self.arguments)
    }

    /// The arguments that name another allocator, such as `-ltcmalloc`.
    pub fn allocator_libraries(&self) -> impl Iterator<Item = &OsStr> {
        self.arguments
            .iter()
            .map(OsString::as_os_str)
            .filter(|it| is_allocator(it))
    }

    /// How far the link asks to optimise, from 0 to 3.
    pub fn level(&self) -> usize {
        number_after(&self.arguments, &["plugin-opt=O", "lto-O"]).unwrap_or(2)
    }

    /// How many jobs it asks for, as `-flto-jobs` does.
    pub fn jobs(&self) -> Option<usize> {
        number_after(&self.arguments, &["plugin-opt=jobs=", "thinlto-jobs="]).filter(|&it| it > 0)
    }

    /// Fails if the runtime cannot serve what it makes.
    pub fn check_supported(&self) -> Result<(), Error> {
        link_options::check_supported(&self.arguments)
    }

    /// Links without any change.
    pub fn as_given(&self) -> Result<(), Error> {
        self.run(&self.arguments)
    }

    /// Takes the bitcode out of the files that the link loads. `None` if there is none.
    pub fn inputs(&mut self) -> Result<Option<Inputs>, Error> {
        // lld stops before it does any work. If it fails, the link that follows says why.
        let mut command = self.command(&self.arguments)?;
        command.args([
            "--lto-emit-llvm",
            "--lto-O0",
            "--thinlto-single-module=/no module/",
            "--trace",
            "-o",
        ]);
        command.arg(self.scratch.path().join("unused.bc"));
        let trace = command.output().map_err(at(&self.lld))?.stdout;
        let sorted = Sorted::new(&trace, &|name, contents| self.save(name, contents))?;
        self.held_bitcode = sorted.replaced();
        self.opaque = sorted.opaque.iter().cloned().collect();
        Ok((!self.held_bitcode.is_empty()).then(|| Inputs {
            arguments: sorted.substitute(&self.arguments),
            linker: Some(Linker {
                lld: self.lld.clone(),
                driver: None,
            }),
        }))
    }

    /// The inputs that are machine code, apart from the C library's own.
    pub fn opaque_inputs(&self) -> &[String] {
        &self.opaque
    }

    /// Links with an object for each module, and then that of a `runtime`, if there is one.
    pub fn finish(
        &self,
        thin: &ThinLink,
        objects: &[Vec<u8>],
        runtime: Option<Language>,
    ) -> Result<(), Error> {
        let mut arguments = thin.arguments_with(&thin.save_objects(objects)?);
        // The thin link has checked the version scripts, and some symbols have gone since.
        arguments.extend(["--undefined-version", "--no-fat-lto-objects"].map(OsString::from));
        if let Some(script) = exclusions::script(&self.arguments, thin) {
            arguments.extend([
                "--version-script".into(),
                self.save("excluded", script.as_bytes())?,
            ]);
        }
        if let Some(runtime) = runtime {
            let mut exports = SHARED_SYMBOLS.to_vec();
            arguments.extend(exporting(&exports).map(OsString::from));
            if runtime != Language::Library {
                // Another allocator goes last, so that it serves nothing.
                arguments.sort_by_key(|it| is_allocator(it));
                arguments.extend(LINK_ARGUMENTS.iter().map(OsString::from));
                exports.extend(MALLOC_FAMILY);
            } else if is_symbolic(arguments.iter().filter_map(|it| it.to_str())) {
                let list = self.save("list", list_of(&exports).as_bytes())?;
                arguments.extend(["-Bno-symbolic".into(), "--dynamic-list".into(), list]);
            }
            // A script that hid our `malloc` would leave libc with its own.
            let script = list_of(&exports);
            arguments.extend([
                "--version-script".into(),
                self.save("exports", script.as_bytes())?,
            ]);
        }
        self.run(&arguments)?;
        dependencies::requested(&self.arguments).map_or(Ok(()), |file| {
            let scratch = [self.scratch.path(), thin.folder()];
            dependencies::mend(file, &scratch, self.held_bitcode.iter()).map_err(at(file))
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
        let written =
            fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, contents));
        written.map_err(at(&path))?;
        Ok(path.into())
    }
}
