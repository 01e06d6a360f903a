//! One link, done twice: first to merge the bitcode, then with an object in its place.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use heapsplit_runtime::MALLOC_FAMILY;
use tempfile::TempDir;

use super::arguments::{expand, quote};
use super::inputs::{self, StandIns};
use super::link_options::{self, is_allocator, names};
use super::{Merged, Toolchain, dependencies};
use crate::Error;
use crate::error::at;

/// Has lld take the bitcode of the objects that also hold machine code.
fn using_bitcode(stand_ins: &StandIns) -> Vec<OsString> {
    let copies = stand_ins.iter();
    let remapped = copies.map(|(copy, input)| link_options::replacing(input, copy));
    remapped.chain(["--fat-lto-objects".into()]).collect()
}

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

impl Link {
    /// Takes the arguments that clang passed to its linker.
    pub fn new(toolchain: &Toolchain, arguments: &[OsString]) -> Result<Self, Error> {
        let scratch = TempDir::with_prefix("heapsplit-");
        Ok(Self {
            lld: toolchain.lld()?,
            arguments: link_options::with_short_libraries(expand(arguments)),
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

    /// Links without any change.
    pub fn as_given(&self) -> Result<(), Error> {
        let added = match self.product() {
            // The bitcode of a library's objects may need LTO, as its checks of control flow do.
            Product::Library => using_bitcode(&self.stand_ins()?),
            _ => Vec::new(),
        };
        self.run(&[&self.arguments[..], &added].concat())
    }

    /// Asks lld which files it would load, and stops it before it does any work.
    fn stand_ins(&self) -> Result<StandIns, Error> {
        let mut command = self.command(&self.arguments)?;
        command.args(["--lto-emit-llvm", "--lto-O0", "--trace", "-o"]);
        command.arg(self.scratch.path().join("unused.bc"));
        let output = command.output().map_err(at(&self.lld))?;
        inputs::stand_ins(&output.stdout, |name, it| self.save(name, it))
    }

    /// Has lld merge and optimise the bitcode. `None` if there is none.
    pub fn merge(&self) -> Result<Option<Merged>, Error> {
        link_options::check_supported(&self.arguments)?;
        let module = self.scratch.path().join("merged.bc");
        let stand_ins = self.stand_ins()?;
        let mut command =
            self.command(&[self.arguments.clone(), using_bitcode(&stand_ins)].concat())?;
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
        let bitcode = fs::read(module).unwrap_or_default();
        Merged::new(bitcode, &output.stdout, &stand_ins, |name, it| {
            self.save(name, it)
        })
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
        for argument in self.arguments.iter().cloned() {
            let input = replaced.iter_mut().find(|(path, _)| names(&argument, path));
            match input {
                Some((_, remains)) => arguments.extend(objects.drain(..).chain(remains.drain(..))),
                None if !keep_allocator && is_allocator(&argument) => last.push(argument),
                None => arguments.push(argument),
            }
        }
        // A linker script, or a spelling that we do not know, may name an input too.
        for (path, remains) in replaced {
            arguments.extend(
                remains
                    .into_iter()
                    .chain([link_options::replacing(&path, "/dev/null".as_ref())]),
            );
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
