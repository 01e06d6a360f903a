//! The files that the sampler writes: `START-PID.samples`, one for each process.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::error::at;

/// The sampler's files in a folder, oldest first.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).map_err(at(folder))?;
    let paths = entries.filter_map(|it| Some(it.ok()?.path()));
    let mut paths: Vec<_> = paths
        .filter(|it| it.extension() == Some("samples".as_ref()))
        .collect();
    paths.sort();
    Ok(paths)
}

/// Whether the process that wrote one of those files has gone, so that it will not change.
pub fn is_final(file: &Path) -> bool {
    let process = file
        .file_stem()
        .and_then(|it| it.to_str()?.rsplit('-').next());
    process.is_some_and(|it| !Path::new("/proc").join(it).exists())
}
