//! Reading profiles.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use heapsplit_profile::{Binary, Profile};

use crate::files;

/// Reads and sums profiles.
pub(crate) fn read_profiles(paths: &[PathBuf], binary: Option<&Path>) -> Result<Profile> {
    let binary = binary
        .map(|path| Binary::open(path).with_context(|| files::name(path)))
        .transpose()?;
    let mut sum: Option<Profile> = None;
    for path in paths {
        let profile = heapsplit_profile::read(&files::read(path)?, binary.as_ref())
            .with_context(|| files::name(path))?;
        match &mut sum {
            Some(sum) => sum.merge(profile),
            None => sum = Some(profile),
        }
    }
    let mut sum = sum.context("no profile was given")?;
    binary.iter().for_each(|binary| sum.add_names(binary));
    Ok(sum)
}
