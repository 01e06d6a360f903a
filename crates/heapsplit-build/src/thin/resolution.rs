//! Reading what lld decided about each symbol of each module.
//!
//! Its file has a line `-r=MODULE,SYMBOL,FLAGS` for each. The flags are `p` if this definition
//! prevails, `l` if the symbol is defined in this link for good, `x` if more than bitcode can name
//! it, and `r` if the linker redefines it.

use std::collections::HashMap;

use super::linker::own_name;

/// One symbol of one module.
#[non_exhaustive]
pub struct Resolved {
    /// Its name.
    pub name: String,
    /// Whether calls to that name reach this module's definition.
    pub prevails: bool,
    /// Whether machine code or the loader can name it.
    pub is_visible: bool,
    /// Whether this link defines it for good, in any input.
    pub(super) is_in_link: bool,
}

#[derive(Default)]
pub(super) struct Resolution {
    pub symbols: Vec<Resolved>,
    /// A hash of which symbols are defined in this link.
    pub locality: [u8; blake3::OUT_LEN],
}

/// By the module's file.
pub(super) fn read(listing: &[u8]) -> HashMap<String, Resolution> {
    let listing = String::from_utf8_lossy(listing);
    let mut modules: HashMap<&str, (Vec<Resolved>, Vec<u8>)> = HashMap::new();
    for line in listing.lines().filter_map(|it| it.strip_prefix("-r=")) {
        let Some((module, rest)) = line.split_once(',') else {
            continue;
        };
        let Some((name, flags)) = rest.rsplit_once(',') else {
            continue;
        };
        let (symbols, locals) = modules.entry(own_name(module)).or_default();
        locals.push(flags.contains('l').into());
        symbols.push(Resolved {
            name: name.into(),
            prevails: flags.contains('p') && !flags.contains('r'),
            is_visible: flags.contains('x'),
            is_in_link: flags.contains('l'),
        });
    }
    let resolution = |(module, (symbols, locals)): (&str, (_, Vec<u8>))| {
        let locality = blake3::hash(&locals).into();
        (module.to_owned(), Resolution { symbols, locality })
    };
    modules.into_iter().map(resolution).collect()
}
