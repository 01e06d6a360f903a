//! Reading profiles.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heapsplit_profile::{Binary, Profile, Symbols};

use crate::files;
use crate::messages::tell;

/// What `--binary` names: a program or its debug file, or a folder of such files.
pub(crate) struct Debugging<'a> {
    binary: Option<Binary>,
    folder: Option<&'a Path>,
}

impl<'a> Debugging<'a> {
    pub fn open(path: Option<&'a Path>) -> Result<Self> {
        let open = |path| Binary::open(path).with_context(|| files::name(path));
        Ok(Self {
            binary: path.filter(|it| !it.is_dir()).map(open).transpose()?,
            folder: path.filter(|it| it.is_dir()),
        })
    }

    pub fn symbols(&self) -> Symbols<'_> {
        (self.folder.iter()).fold(Symbols::new(self.binary.as_ref()), Symbols::folder)
    }
}

/// Reads and sums profiles. Dumps of a heap are taken to be of one process, in their order.
pub(crate) fn read_profiles(paths: &[PathBuf], binary: Option<&Path>) -> Result<Profile> {
    ensure!(!paths.is_empty(), "no profile was given");
    let debugging = Debugging::open(binary)?;
    let (mut symbols, mut sum, mut dumps) = (debugging.symbols(), Profile::default(), Vec::new());
    for path in paths {
        for path in files_of(path)? {
            let profile = heapsplit_profile::read_with(&files::read(&path)?, &mut symbols)
                .with_context(|| files::name(&path))?;
            match profile.is_dump() {
                true => dumps.push(profile),
                false => sum.merge(profile),
            }
        }
    }
    if !dumps.is_empty() {
        sum.merge(Profile::from_dumps(dumps));
    }
    (symbols.notes()).for_each(|it| {
        tell(format_args!(
            "warning: {}",
            it.replace(char::is_control, " ")
        ))
    });
    debugging.binary.iter().for_each(|it| sum.add_names(it));
    Ok(sum)
}

/// A folder stands for the sampler's files in it.
fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let files = heapsplit_build::samples::files_in(path)?;
    ensure!(
        !files.is_empty(),
        "cannot read {}: it is a directory with no .samples files; name a profile",
        path.display()
    );
    Ok(files)
}
