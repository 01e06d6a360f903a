//! Running lld on modules that lie in a scratch folder.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Argument, Bitcode};
use crate::Error;
use crate::arguments::quote;
use crate::error::at;
use crate::jobs::file_identity;

/// lld writes its inputs' paths into each index, which must be the same from one build to the next.
/// So its standard input is the scratch folder, and it is given this name for that.
const LASTING_NAME: &str = "/proc/self/fd/0/";
/// These change what lld makes of a module, without showing in its index.
const KINDS_OF_OUTPUT: &[&str] = &[
    "-shared",
    "--shared",
    "-pie",
    "--pie",
    "-no-pie",
    "-static",
    "-static-pie",
];

/// lld needs none of these, and allows no `--start-lib` in a group.
const GROUPING: &[&str] = &[
    "--start-group",
    "-start-group",
    "-(",
    "--end-group",
    "-end-group",
    "-)",
    "--warn-backrefs",
];
const UNKNOWN: &str = "unknown argument '";
const NOTHING: &str = "--no-fatal-warnings";

pub(super) struct Scratch {
    folder: TempDir,
    /// Each module that was added, by the name of its file.
    pub given: HashMap<String, Given>,
}

#[derive(Clone)]
pub(super) struct Given {
    pub label: String,
    pub size: usize,
}

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        let parent = std::path::absolute(std::env::temp_dir()).map_err(at(".".as_ref()))?;
        let folder = TempDir::with_prefix_in("heapsplit-", &parent).map_err(at(&parent))?;
        Ok(Self {
            folder,
            given: HashMap::new(),
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn path_for_lld(name: &str) -> String {
        format!("{LASTING_NAME}{name}")
    }

    /// Writes a module, and returns its name. That comes from its contents.
    pub fn add(&mut self, module: Bitcode) -> Result<String, Error> {
        let hash = blake3::hash(&module.contents).to_hex();
        let mut names = (0..).map(|twin| format!("{}-{twin}.o", &hash[..32]));
        let name = names
            .find(|it| !self.given.contains_key(it))
            .unwrap_or_default();
        self.write(&name, &module.contents)?;
        let (label, size) = (module.label, module.contents.len());
        self.given.insert(name.clone(), Given { label, size });
        Ok(name)
    }

    /// lld knows the modules only by the names that we gave them.
    fn relabelled(&self, complaint: &str) -> String {
        let relabel = |text: String, (file, given): (&String, &Given)| {
            text.replace(&Self::path_for_lld(file), &given.label)
        };
        self.given.iter().fold(complaint.trim_end().into(), relabel)
    }

    pub fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.path().join(name);
        fs::write(&path, contents).map_err(at(&path)).map(|()| path)
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, Error> {
        let path = self.path().join(name);
        fs::read(&path).map_err(at(&path))
    }

    /// Reads a list of modules that lld wrote.
    pub fn read_list(&self, name: &str) -> Result<Vec<String>, Error> {
        let list = self.read(name)?;
        Ok(String::from_utf8_lossy(&list)
            .lines()
            .map(|it| own_name(it).to_owned())
            .collect())
    }
}

/// The name in the scratch folder of a file that lld has named.
pub(super) fn own_name(path: &str) -> &str {
    path.strip_prefix(LASTING_NAME).unwrap_or(path)
}

/// How to run lld.
pub(crate) struct Linker {
    pub lld: PathBuf,
    /// The compiler's driver that the arguments are for, if they are not lld's own.
    pub driver: Option<Driver>,
}

pub(crate) struct Driver {
    pub command: Box<dyn Fn() -> Command + Send + Sync>,
    /// The arguments that make it use our lld.
    pub choosing_lld: Vec<OsString>,
}

impl Linker {
    /// All that bears on a module apart from its index.
    pub(super) fn setting(&self, arguments: &[Argument<String>]) -> String {
        let is_given = |flag: &str| {
            (arguments.iter()).any(|it| matches!(it, Argument::Plain(word) if word == flag))
        };
        let kinds: Vec<_> = KINDS_OF_OUTPUT.iter().filter(|it| is_given(it)).collect();
        format!("{} {kinds:?}", file_identity(&self.lld))
    }

    /// Runs it with further `options` of lld's own. It stops short of machine code.
    pub(super) fn run(
        &self,
        scratch: &Scratch,
        arguments: &[Argument<String>],
        options: &[String],
        output: &str,
    ) -> Result<(), Error> {
        let for_lld = |option: &str| match self.driver {
            Some(_) => OsString::from(format!("--for-linker={option}")),
            None => option.into(),
        };
        let mut words = Vec::new();
        for argument in arguments {
            match argument {
                Argument::Plain(word) => words.push(word.clone()),
                Argument::Module(file) => words.push(Scratch::path_for_lld(file).into()),
                Argument::Spare(file) => {
                    let path = Scratch::path_for_lld(file).into();
                    words.extend([for_lld("--start-lib"), path, for_lld("--end-lib")]);
                }
            }
        }
        let common = [
            "--lto-emit-llvm",
            "--thinlto-cache-dir=",
            "--no-fat-lto-objects",
        ];
        words.extend(
            common
                .into_iter()
                .chain(options.iter().map(String::as_str))
                .map(for_lld),
        );
        words.extend(["-o".into(), Scratch::path_for_lld(output).into()]);
        if let Some(driver) = &self.driver {
            words.retain(|it| !it.as_encoded_bytes().starts_with(b"--ld-path="));
            words.splice(..0, driver.choosing_lld.iter().cloned());
            words.push("-fuse-ld=lld".into());
        }
        leave_out(&mut words, GROUPING);
        match self.run_with(scratch, &words) {
            // The real link may be another linker's, with options of its own.
            Err(Error::Link(complaint)) if self.driver.is_some() && complaint.contains(UNKNOWN) => {
                let quoted = complaint.split(UNKNOWN).skip(1);
                let unknown: Vec<_> = quoted.filter_map(|it| it.split('\'').next()).collect();
                leave_out(&mut words, &unknown);
                self.run_with(scratch, &words)
            }
            other => other,
        }
    }

    fn run_with(&self, scratch: &Scratch, words: &[OsString]) -> Result<(), Error> {
        let mut command =
            (self.driver.as_ref()).map_or_else(|| Command::new(&self.lld), |it| (it.command)());
        let mut file = OsString::from("@");
        file.push(scratch.write("arguments", &quote(words))?);
        command.arg(file);
        command.stdin(File::open(scratch.path()).map_err(at(scratch.path()))?);
        let ran = command
            .output()
            .map_err(at(command.get_program().as_ref()))?;
        let complaint = || Error::Link(scratch.relabelled(&String::from_utf8_lossy(&ran.stderr)));
        ran.status.success().then_some(()).ok_or_else(complaint)
    }
}

/// Puts an option that does nothing in the place of each of these, however it is passed to the linker.
fn leave_out(words: &mut [OsString], options: &[&str]) {
    for word in words {
        let Some(text) = word.to_str().map(str::to_owned) else {
            continue;
        };
        *word = match text.starts_with("-Wl,") {
            true => text
                .split(',')
                .map(|it| if options.contains(&it) { NOTHING } else { it })
                .collect::<Vec<_>>()
                .join(",")
                .into(),
            false if options.contains(&&*text) => NOTHING.into(),
            false => continue,
        };
    }
}
