//! Taking the bitcode out of a Rust program's libraries.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Build;
use super::capture::is_unit;
use super::tools::output_of;
use crate::Error;
use crate::error::at;
use crate::thin::archive::{self, Member};
use crate::thin::fat::{clangs_bitcode, rustcs_bitcode};
use crate::thin::{Argument, Bitcode, Driver, Inputs, Linker, Origin};

/// Code generation adds calls to these, so they never take part in LTO.
const MACHINE_CODE: &[&str] = &["libcompiler_builtins-", "libprofiler_builtins-"];

impl Build {
    /// The link's arguments, with every module that it may use.
    pub fn inputs(&self) -> Result<Inputs, Error> {
        let (mut arguments, mut is_whole_archive) = (Vec::new(), false);
        for word in &self.capture.arguments {
            is_whole_archive |= word.ends_with("--whole-archive");
            is_whole_archive &= !word.ends_with("--no-whole-archive");
            if is_unit(word) {
                arguments.push(Argument::Module(Bitcode {
                    label: Path::new(word)
                        .file_name()
                        .unwrap_or_default()
                        .display()
                        .to_string(),
                    origin: Origin::RawRust,
                    contents: fs::read(word).map_err(at(word.as_ref()))?,
                }));
            } else if let Some(library) = self.library(word).filter(|_| !is_whole_archive) {
                self.take_apart(&library, word, &mut arguments)?;
            } else {
                arguments.push(Argument::Plain(word.into()));
            }
        }
        let linker = self.lld.as_ref().map(|lld| {
            let folder: OsString = ["-B".as_ref(), lld.with_file_name("").as_os_str()]
                .into_iter()
                .collect();
            Linker {
                lld: lld.clone(),
                driver: Some(Driver {
                    command: Box::new(self.capture.linker()),
                    choosing_lld: vec![folder],
                }),
            }
        });
        Ok(Inputs { arguments, linker })
    }

    /// The archive that an argument names, if that can hold modules.
    fn library(&self, word: &str) -> Option<PathBuf> {
        self.lld.as_ref()?;
        if let Some(name) = word.strip_prefix("-l") {
            let folders = self
                .library_paths
                .iter()
                .filter(|_| self.compilers.has_stand_in);
            return (folders.map(|it| it.join(format!("lib{name}.a"))))
                .find(|it| it.is_file() && !it.with_extension("so").exists());
        }
        let name = Path::new(word).file_name()?.to_str()?;
        (name.ends_with(".rlib") && !MACHINE_CODE.iter().any(|it| name.starts_with(it)))
            .then(|| word.into())
    }

    /// Adds an archive's modules, and then what is left of it. The objects that clang made stay
    /// in it too, but no linker needs them.
    fn take_apart(
        &self,
        path: &Path,
        word: &str,
        to: &mut Vec<Argument<Bitcode>>,
    ) -> Result<(), Error> {
        let members = archive::members(path).unwrap_or_default();
        let (mut native, mut has_units) = (Vec::new(), false);
        let library = path.file_name().unwrap_or_default().display();
        let rust = match path.starts_with(&self.folder) {
            true => Origin::RawRust,
            false => Origin::RustLibrary,
        };
        for member in &members {
            let name = String::from_utf8_lossy(&member.name);
            let unit = rustcs_bitcode(&member.contents).filter(|_| is_unit(&name));
            has_units |= unit.is_some();
            if unit.is_none() && !name.contains(".rmeta") {
                native.push(member);
            }
            let of_clang = || {
                self.compilers
                    .has_stand_in
                    .then(|| clangs_bitcode(&member.contents))?
            };
            let found = unit
                .map(|it| (it, rust))
                .or_else(|| Some((of_clang()?, Origin::Clang)));
            to.extend(found.map(|(contents, origin)| {
                Argument::Spare(Bitcode {
                    label: format!("{library}({name})"),
                    origin,
                    contents: contents.to_vec(),
                })
            }));
        }
        if !has_units {
            to.push(Argument::Plain(word.into()));
        } else if !native.is_empty() {
            let rest = self.capture.folder().join(format!("{library}.a"));
            write_archive(&rest, &native)?;
            to.push(Argument::Plain(rest.into()));
        }
        Ok(())
    }
}

/// Not every linker accepts an archive that holds bitcode, or one that has no index.
fn write_archive(path: &Path, members: &[&Member]) -> Result<(), Error> {
    let folder = tempfile::tempdir().map_err(at(&std::env::temp_dir()))?;
    let mut ar = Command::new("ar");
    ar.arg("qcsD").arg(path);
    for (member, index) in members.iter().zip(0..) {
        let file = folder.path().join(format!("{index}.o"));
        fs::write(&file, &member.contents).map_err(at(&file))?;
        ar.arg(file);
    }
    _ = fs::remove_file(path);
    output_of(&mut ar).map(drop)
}
