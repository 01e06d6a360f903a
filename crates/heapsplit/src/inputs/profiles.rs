//! Reading profiles.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heapsplit_profile::{Binary, Profile, Symbols};

use crate::files;
use crate::messages::tell;

/// What `--binary` names: programs, libraries and their debug files, or folders of such files.
pub(crate) struct Debugging<'a> {
    binaries: Vec<Binary>,
    folders: Vec<&'a PathBuf>,
}

impl<'a> Debugging<'a> {
    pub fn open(paths: &'a [PathBuf]) -> Result<Self> {
        let (folders, binaries): (Vec<_>, Vec<_>) = paths.iter().partition(|it| it.is_dir());
        let open = |path: &PathBuf| Binary::open(path).with_context(|| files::name(path));
        Ok(Self {
            binaries: binaries.into_iter().map(open).collect::<Result<_>>()?,
            folders,
        })
    }

    pub fn symbols(&self) -> Symbols<'_> {
        let symbols = (self.binaries.iter()).fold(Symbols::default(), Symbols::binary);
        self.folders.iter().fold(symbols, Symbols::folder)
    }
}

/// Reads and sums all of a command's profiles.
pub(crate) fn read_profiles(paths: &[PathBuf], binaries: &[PathBuf]) -> Result<Profile> {
    let debugging = Debugging::open(binaries)?;
    let mut symbols = debugging.symbols();
    let sum = sum_profiles(paths, &mut symbols)?;
    finish_reading(&symbols)?;
    Ok(sum)
}

/// Dumps of a heap are taken to be of one process, in their order.
pub(crate) fn sum_profiles(paths: &[PathBuf], symbols: &mut Symbols<'_>) -> Result<Profile> {
    ensure!(!paths.is_empty(), "no profile was given");
    let (mut sum, mut dumps) = (Profile::default(), Vec::new());
    for path in paths {
        for path in files_of(path)? {
            let profile = heapsplit_profile::read_with(&files::read(&path)?, symbols)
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
    symbols.add_names(&mut sum);
    Ok(sum)
}

/// Refuses a binary that no profile had a use for, and says what the others lack.
pub(crate) fn finish_reading(symbols: &Symbols<'_>) -> Result<()> {
    symbols.check_all_used()?;
    (symbols.notes()).for_each(|it| {
        tell(format_args!(
            "warning: {}",
            it.replace(char::is_control, " ")
        ))
    });
    Ok(())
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
