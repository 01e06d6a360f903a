//! The members of a static library in the GNU format, thin or not.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const HEADER_SIZE: usize = 60;

pub(crate) struct Member {
    pub name: Vec<u8>,
    pub contents: Vec<u8>,
}

/// `None` unless it is a whole archive.
pub(crate) fn members(path: &Path) -> Option<Vec<Member>> {
    let data = fs::read(path).ok()?;
    let thin = data.starts_with(b"!<thin>\n");
    let mut rest = data.strip_prefix(if thin { b"!<thin>\n" } else { b"!<arch>\n" })?;
    let (mut members, mut long_names) = (Vec::new(), &[][..]);
    while let Some(header) = rest.split_off(..HEADER_SIZE) {
        let (name, size) = (header[..16].trim_ascii_end(), number(&header[48..58])?);
        let is_table = matches!(name, b"/" | b"//" | b"/SYM64/");
        let stored = if thin && !is_table { 0 } else { size };
        let contents = rest.split_off(..stored)?;
        rest = rest.get(stored % 2..).unwrap_or_default();
        let name = match name {
            b"//" => {
                long_names = contents;
                continue;
            }
            _ if is_table => continue,
            [b'/', offset @ ..] => long_names
                .get(number(offset)?..)?
                .split(|&it| it == b'\n')
                .next()?,
            _ => name,
        };
        let name = name.strip_suffix(b"/").unwrap_or(name).to_vec();
        let contents = match thin {
            true => fs::read(path.parent()?.join(OsStr::from_bytes(&name))).ok()?,
            false => contents.to_vec(),
        };
        members.push(Member { name, contents });
    }
    Some(members)
}

/// GNU ar can leave a stray `/` at the end of a field.
fn number(field: &[u8]) -> Option<usize> {
    str::from_utf8(field)
        .ok()?
        .split([' ', '/'])
        .next()?
        .parse()
        .ok()
}

/// An archive of one object, with no index. lld needs none.
pub(crate) fn of_one(Member { name, contents }: &Member) -> Vec<u8> {
    let entry = |name: &str, contents: &[u8]| {
        let header = format!(
            "{name:<16}{:<12}{0:<6}{0:<6}{:<8}{:<10}`\n",
            0,
            644,
            contents.len()
        );
        [header.as_bytes(), contents, &b"\n"[..contents.len() % 2]].concat()
    };
    [
        b"!<arch>\n".to_vec(),
        entry("//", &[name, &b"/\n"[..]].concat()),
        entry("/0", contents),
    ]
    .concat()
}
