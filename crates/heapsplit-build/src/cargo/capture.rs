//! A link that is saved to be run later, with objects in place of the program's bitcode.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

use crate::error::at;
use crate::{Error, is_bitcode};

const RECIPE: &str = "link.json";
/// rustc names a temporary folder so, with six random characters after it.
const TEMPORARY_PREFIX: &str = "rustc";

/// The unoptimised modules of a program's own crate, with the command that links them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    folder: PathBuf,
    settings: Settings,
    working_folder: PathBuf,
    /// rustc adds its own tools to the linker's `PATH`.
    search_path: String,
    /// The linker's arguments, with copies in place of the files that rustc deletes.
    pub(super) arguments: Vec<String>,
}

impl Capture {
    /// `placeholder` is what cargo takes for the executable. It holds the recipe's path.
    pub(super) fn open(placeholder: &Path) -> Result<Self, Error> {
        let read = || -> io::Result<Self> {
            let recipe = fs::read(fs::read_to_string(placeholder)?)?;
            Ok(serde_json::from_slice(&recipe)?)
        };
        read().map_err(|error| {
            Error::Project(format!(
                "cannot read the build saved in {} ({error}); remove target/heapsplit and try again",
                placeholder.display()
            ))
        })
    }

    /// A folder for what is derived from the program. It is emptied when that changes.
    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The options for rustc, such as `split-debuginfo=packed`, that we cannot honour.
    pub fn lost_options(&self) -> &[String] {
        &self.settings.lost_options
    }

    /// How far cargo's profile asks to optimise, as in `-Copt-level`.
    pub fn level(&self) -> &str {
        &self.settings.opt_level
    }

    /// Makes the command for the linker, as rustc would have started it.
    pub(super) fn linker(&self) -> impl Fn() -> Command + Send + Sync + use<> {
        let (program, folder) = (self.settings.linker.clone(), self.working_folder.clone());
        let search_path = self.search_path.clone();
        move || {
            let mut linker = Command::new(&program);
            linker.current_dir(&folder).env("PATH", &search_path);
            linker
        }
    }
}

/// Whether a file, or a member of a library, is one of rustc's units of code.
pub(super) fn is_unit(name: &str) -> bool {
    name.ends_with(".rcgu.o")
}

/// What rustc was told that its link does not show.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Settings {
    pub linker: String,
    pub opt_level: String,
    pub lost_options: Vec<String>,
}

/// Saves a link that rustc asked for.
pub(super) fn save(settings: Settings, arguments: Vec<String>) -> Result<(), Error> {
    let mut arguments = expanded(arguments)?;
    arguments.retain(|it| !it.starts_with("-Wl,-plugin-opt="));
    let unexpected = |what| Error::Project(format!("this Rust toolchain is not supported: {what}"));
    let output = (arguments.windows(2).position(|pair| pair[0] == "-o"))
        .and_then(|index| arguments.drain(index..index + 2).next_back())
        .ok_or_else(|| unexpected("its link has no output"))?;
    let folder = PathBuf::from(format!("{output}.heapsplit"));
    _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).map_err(at(&folder))?;
    for unit in arguments.iter_mut().filter(|it| is_unit(it)) {
        if !holds_bitcode(unit) {
            return Err(unexpected("it did not give the linker bitcode"));
        }
        let copy = folder.join(Path::new(unit).file_name().unwrap_or_default());
        fs::copy(&unit, &copy).map_err(at(&copy))?;
        *unit = copy.to_string_lossy().into();
    }
    let beside_output = Path::new(&output).with_file_name(TEMPORARY_PREFIX);
    keep_temporaries(&mut arguments, &beside_output.to_string_lossy(), &folder)
        .map_err(at(&folder))?;
    let recipe = folder.join(RECIPE);
    let write = || -> io::Result<()> {
        let capture = Capture {
            folder,
            settings,
            working_folder: env::current_dir()?,
            search_path: env::var("PATH").unwrap_or_default(),
            arguments,
        };
        fs::write(&recipe, serde_json::to_vec(&capture)?)?;
        fs::write(&output, recipe.as_os_str().as_encoded_bytes())
    };
    write().map_err(at(&recipe))
}

/// Leaves an empty file in place of what a link would make, so that cargo takes it for done.
pub(super) fn skip(arguments: Vec<String>) -> Result<(), Error> {
    let arguments = expanded(arguments)?;
    let output = arguments.windows(2).find(|pair| pair[0] == "-o");
    output.map_or(Ok(()), |pair| {
        fs::write(&pair[1], "").map_err(at(pair[1].as_ref()))
    })
}

/// rustc moves a long command line into a file, an argument to a line.
fn expanded(arguments: Vec<String>) -> Result<Vec<String>, Error> {
    let Some(path) = arguments.first().and_then(|it| it.strip_prefix('@')) else {
        return Ok(arguments);
    };
    let text = fs::read_to_string(path).map_err(at(Path::new(path)))?;
    let unescaped = |line: &str| line.replace("\\ ", " ").replace("\\\\", "\\");
    Ok(text.lines().map(unescaped).collect())
}

fn holds_bitcode(path: &str) -> bool {
    let mut magic = [0; 4];
    let read = fs::File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    read.is_ok() && is_bitcode(&magic)
}

/// Copies the folders that rustc deletes after the link, and points the arguments at the copies.
/// They hold `symbols.o`, lists of exports, and the native parts of libraries.
fn keep_temporaries(arguments: &mut [String], prefix: &str, keep_in: &Path) -> io::Result<()> {
    for argument in arguments {
        let rest = argument
            .split_once(prefix)
            .and_then(|it| it.1.split_once('/'));
        let Some((random, _)) = rest.filter(|it| it.0.len() == 6) else {
            continue;
        };
        let (temporary, copy) = (format!("{prefix}{random}"), keep_in.join(random));
        if !copy.exists() {
            copy_folder(Path::new(&temporary), &copy)?;
        }
        *argument = argument.replace(&temporary, &copy.to_string_lossy());
    }
    Ok(())
}

fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    while let Some((from, to)) = pending.pop() {
        if from.is_dir() {
            fs::create_dir(&to)?;
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                pending.push((entry.path(), to.join(entry.file_name())));
            }
        } else {
            fs::copy(from, to)?;
        }
    }
    Ok(())
}
