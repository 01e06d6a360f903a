//! Files that we carry inside us, and that other programs need in a lasting place.

use std::path::PathBuf;
use std::{env, fs};

/// Our folder in the user's cache.
pub(crate) fn folder() -> Option<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
    };
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")))?;
    Some(cache.join("heapsplit"))
}

/// Writes the file under the user's cache unless it is there already, and returns its folder.
pub fn install(name: &str, contents: &[u8]) -> Option<PathBuf> {
    let folder = folder()?.join(env!("CARGO_PKG_VERSION"));
    let path = folder.join(name);
    if !fs::read(&path).is_ok_and(|it| it == contents) {
        fs::create_dir_all(&folder).ok()?;
        heapsplit_output::write(&path, |out| out.write_all(contents)).ok()?;
    }
    Some(folder)
}
