//! A reader for each format, chosen by content.

mod dhat;
mod dhat_frames;
mod indexed;
mod jemalloc;
mod load_bias;
mod raw;
mod raw_frames;
mod records;
mod samples;
mod yaml;
mod yaml_syntax;

use crate::{Binary, Error, Profile, Symbols, pprof, stored};

/// Reads a profile in any supported format.
///
/// A raw MemProf profile needs the `binary` that wrote it. DHAT's frames are exact with it, and
/// known only by file and line without it. Addresses in other formats are looked up by [`Symbols`],
/// and for MemProf's other formats, see [`Profile::add_names`].
pub fn read(data: &[u8], binary: Option<&Binary>) -> Result<Profile, Error> {
    read_with(data, &mut Symbols::new(binary))
}

/// The same, for any number of binaries, such as a program and its shared libraries. They are opened
/// only once for many profiles, and `symbols` keeps notes on what they lack.
pub fn read_with(data: &[u8], symbols: &mut Symbols<'_>) -> Result<Profile, Error> {
    let text = data.strip_prefix(b"\xef\xbb\xbf").unwrap_or(data);
    if data.starts_with(stored::MAGIC) {
        match stored::decode(data)? {
            (raw, true) => samples::resolve(&raw, symbols),
            (profile, false) => Ok(profile),
        }
    } else if data.starts_with(&indexed::MAGIC) {
        indexed::read(data)
    } else if data.starts_with(&raw::MAGIC) {
        raw::read(data, symbols)
    } else if text.trim_ascii_start().starts_with(b"{") {
        dhat::read(text, &mut symbols.given)
    } else if text.trim_ascii_start().starts_with(jemalloc::MAGIC) {
        jemalloc::read(text, symbols)
    } else if pprof::may_be_pprof(data) {
        pprof::read(data, symbols)
    } else if yaml::is_yaml(text) {
        yaml::read(text)
    } else {
        Err(Error::not_a_profile(what_it_is(data)))
    }
}

fn what_it_is(data: &[u8]) -> &'static str {
    match data {
        _ if data.trim_ascii().is_empty() => {
            "the file is empty; the profiled program must exit normally to write it"
        }
        [0x7f, b'E', b'L', b'F', ..] => "this is a program; pass it with --binary",
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "the file is compressed; unpack it first"
        }
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "the text is UTF-16; save it as UTF-8",
        [0x81, b'r', b'f', b'o', b'r', b'p', b'l', 0xff, ..] => {
            "it holds execution counts; build with -fmemory-profile to record the heap"
        }
        _ => {
            "expected MemProf (raw, indexed or YAML), DHAT JSON, a heap dump (jemalloc or pprof) or heapsplit.profile"
        }
    }
}
