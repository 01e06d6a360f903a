//! The files that the sampler writes: `START-NAMESPACE-PID.samples`, one for each process.

use std::fs;
use std::os::unix::fs::MetadataExt;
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
    let namespace = fs::metadata("/proc/self/ns/pid").map_or(0, |it| it.ino());
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let process = name.split_once(&format!("-{namespace}-"));
    process.is_some_and(|it| !Path::new("/proc").join(it.1).exists())
}
