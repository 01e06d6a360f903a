//! Which file holds an executable's profile, when the user names none.
//!
//! `heapsplit.profile` is always the latest recording. In a workspace with several executables each
//! also has a file of its own, so that recording one takes nothing from another.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use heapsplit_build::cargo::Project;
use heapsplit_profile::demangle;

use crate::files;
use crate::messages::inform;

pub(super) const SHARED: &str = "heapsplit.profile";

fn own_file(name: &str) -> PathBuf {
    format!("heapsplit.{name}.profile").into()
}

/// Whether the shared file was recorded from this executable, going by the `main` in its stacks.
fn shared_is_from(name: &str) -> bool {
    let data = fs::read(SHARED).unwrap_or_default();
    let main = format!("{}::main", name.replace('-', "_"));
    heapsplit_profile::read(&data, None).is_ok_and(|profile| {
        let frames = profile.frames().iter();
        let symbols = frames.filter_map(|it| profile.function_name(it.function));
        (symbols.filter(|it| it.contains("4main"))).any(|it| demangle(it) == main)
    })
}

/// Whether the shared file is this executable's, and has something that its own file has not. It
/// may have been brought from production.
fn shared_is_newer(name: &str) -> bool {
    let written = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
    let (shared, own) = (Path::new(SHARED), own_file(name));
    written(shared) >= written(&own)
        && fs::read(shared).ok() != fs::read(own).ok()
        && shared_is_from(name)
}

/// The file to build from.
pub(super) fn to_use(project: &Project) -> PathBuf {
    let own = own_file(project.name());
    let is_anothers = || project.siblings().iter().any(|it| shared_is_from(it));
    match project.siblings() {
        [] => SHARED.into(),
        _ if shared_is_newer(project.name()) => {
            if own.exists() {
                let own = own.display();
                inform(format_args!(
                    "note: using {SHARED}, which is newer than {own}"
                ));
            }
            SHARED.into()
        }
        _ if own.exists() || is_anothers() => own,
        _ => SHARED.into(),
    }
}

/// The file to record to.
pub(super) fn to_record(project: &Project) -> PathBuf {
    match project.siblings() {
        [] => SHARED.into(),
        _ => own_file(project.name()),
    }
}

/// Runs `record`, which writes [`to_record`], and makes that the shared file too.
pub(super) fn sharing<T>(project: &Project, record: impl FnOnce() -> Result<T>) -> Result<T> {
    if project.siblings().is_empty() {
        return record();
    }
    let mut names = project
        .siblings()
        .iter()
        .map(String::as_str)
        .chain([project.name()]);
    if let Some(owner) = names.find(|it| shared_is_newer(it)) {
        let own = own_file(owner);
        if own.exists() {
            let older = own.with_added_extension("old");
            copy(&own, &older)?;
            let (own, older) = (own.display(), older.display());
            inform(format_args!(
                "note: {SHARED} takes the place of {own}, which is now {older}"
            ));
        }
        copy(Path::new(SHARED), &own)?;
    }
    let result = record()?;
    copy(&own_file(project.name()), Path::new(SHARED))?;
    Ok(result)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let contents = files::read(from)?;
    files::write(to, |out| out.write_all(&contents))
}
