//! Where libLLVM is installed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Smaller files by that name are linker scripts.
const SMALLEST_LIBRARY: u64 = 4096;

/// The library that the user chose, or else the newest. The Rust toolchain's wins a tie.
pub(super) fn newest() -> Option<PathBuf> {
    chosen().or_else(|| newest_in(system_folders().into_iter().chain(toolchain_folder())))
}

/// The library that the user chose, or else one whose file has this name, or else the newest.
pub(super) fn like(file_name: &str) -> Option<PathBuf> {
    let folders =
        (system_folders().into_iter()).chain(std::iter::once_with(toolchain_folder).flatten());
    let mut libraries = folders.flat_map(|folder| entries(&folder, "libLLVM"));
    let is_like = |path: &PathBuf| fs::canonicalize(path).is_ok_and(|it| it.ends_with(file_name));
    chosen().or_else(|| libraries.find(is_like)).or_else(newest)
}

fn system_folders() -> Vec<PathBuf> {
    let system = [
        "/usr/lib",
        "/usr/lib64",
        "/usr/lib/x86_64-linux-gnu",
        "/usr/local/lib",
    ]
    .map(PathBuf::from);
    let versioned = system
        .iter()
        .flat_map(|folder| entries(folder, "llvm"))
        .flat_map(|folder| [folder.join("lib"), folder.join("lib64")]);
    versioned.chain(system.clone()).collect()
}

/// The library that the user chose, or else the Rust toolchain's own.
pub(super) fn for_rust() -> Option<PathBuf> {
    chosen()
        .or_else(|| newest_in(toolchain_folder().into_iter()))
        .or_else(newest)
}

fn chosen() -> Option<PathBuf> {
    let path = env::var_os("HEAPSPLIT_LIBLLVM")?;
    (!path.is_empty()).then(|| path.into())
}

/// The Rust toolchain's folder of libraries.
pub(crate) fn toolchain_folder() -> Option<PathBuf> {
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let output = Command::new(rustc).arg("--print=sysroot").output().ok()?;
    let sysroot = String::from_utf8(output.stdout).ok()?;
    (output.status.success()).then(|| Path::new(sysroot.trim_end()).join("lib"))
}

fn newest_in(folders: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    folders
        .flat_map(|folder| entries(&folder, "libLLVM"))
        .filter(|path| fs::metadata(path).is_ok_and(|it| it.len() >= SMALLEST_LIBRARY))
        .filter_map(|path| {
            let target = fs::canonicalize(&path).ok()?;
            Some((major_version(target.file_name()?.to_str()?)?, path))
        })
        .max_by_key(|(version, _)| *version)
        .map(|(_, path)| path)
}

fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

fn major_version(name: &str) -> Option<u32> {
    let version = name.strip_prefix("libLLVM.so.").or_else(|| {
        name.strip_prefix("libLLVM-")
            .filter(|it| it.contains(".so"))
    })?;
    leading_number(version)
}

pub(super) fn leading_number(text: &str) -> Option<u32> {
    let mut numbers = text.split(|it: char| !it.is_ascii_digit());
    numbers.next()?.parse().ok()
}

#[test]
fn versions_are_read_from_every_style_of_name() {
    assert_eq!(
        major_version("libLLVM.so.22.1-rust-1.95.0-stable"),
        Some(22)
    );
    assert_eq!(major_version("libLLVM-14.so.1"), Some(14));
    assert_eq!(major_version("libLLVMX86Info.a"), None);
}
