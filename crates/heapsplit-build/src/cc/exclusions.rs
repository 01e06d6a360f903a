//! `--exclude-libs`, for the modules that were taken out of their archives.

use std::ffi::OsString;

use super::link_options::file_name;
use crate::thin::ThinLink;

/// A version script that hides what the link's options would have hidden, if there is any such symbol.
pub(super) fn script(arguments: &[OsString], thin: &ThinLink) -> Option<String> {
    let excluded = archives(arguments);
    let is_excluded = |label: &str| {
        // A member's label is `ARCHIVE(MEMBER)`.
        let archive = label.strip_suffix(')').and_then(|it| it.rsplit_once('('));
        archive.is_some_and(|it| {
            excluded.contains(&"ALL") || excluded.contains(&&*file_name(it.0.as_ref()))
        })
    };
    let inputs = thin.definitions().iter().filter(|it| is_excluded(&it.0));
    let names = inputs
        .flat_map(|it| &it.1)
        .filter(|it| !it.contains(['"', '@']));
    let listed: String = names.map(|it| format!("\"{it}\";\n")).collect();
    (!listed.is_empty()).then(|| format!("{{ local: {listed} }};"))
}

fn archives(arguments: &[OsString]) -> Vec<&str> {
    let lists = arguments.iter().enumerate().filter_map(|(at, word)| {
        match word
            .to_str()?
            .trim_start_matches('-')
            .strip_prefix("exclude-libs")?
        {
            "" => arguments.get(at + 1)?.to_str(),
            joined => joined.strip_prefix('='),
        }
    });
    lists.flat_map(|it| it.split([',', ':'])).collect()
}
