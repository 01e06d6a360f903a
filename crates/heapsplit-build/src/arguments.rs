//! Response files, quoted as clang and lld do it on Unix.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// A file that names itself must not hang the build.
const MAX_FILES: usize = 4096;

/// Replaces each `@FILE` with its words. One that cannot be read stays, for the tool to report.
pub(crate) fn expand(arguments: &[OsString]) -> Vec<OsString> {
    let mut pending: Vec<_> = arguments.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(argument) = pending.pop() {
        let path = argument
            .as_bytes()
            .strip_prefix(b"@")
            .map(OsStr::from_bytes);
        let path = path.filter(|_| files < MAX_FILES);
        match path.and_then(|path| fs::read(path).ok()) {
            Some(text) => {
                files += 1;
                pending.extend(split(&text).into_iter().rev());
            }
            None => expanded.push(argument),
        }
    }
    expanded
}

/// Whether every response file among the arguments can be read again, which a pipe cannot.
pub(crate) fn are_all_lasting(arguments: &[OsString]) -> bool {
    let mut paths = (arguments.iter()).filter_map(|it| it.as_bytes().strip_prefix(b"@"));
    paths.all(|it| fs::metadata(OsStr::from_bytes(it)).map_or(true, |it| it.is_file()))
}

pub(crate) fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text
        .strip_prefix(b"\xef\xbb\xbf")
        .unwrap_or(text)
        .iter()
        .copied();
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words
        .into_iter()
        .chain(word)
        .map(OsString::from_vec)
        .collect()
}

/// The contents of a response file.
pub(crate) fn quote(arguments: &[OsString]) -> Vec<u8> {
    let mut text = Vec::new();
    for argument in arguments {
        text.push(b'"');
        for &byte in argument.as_bytes() {
            text.extend(matches!(byte, b'"' | b'\\').then_some(b'\\'));
            text.push(byte);
        }
        text.extend(b"\"\n");
    }
    text
}

#[test]
fn words_survive_quoting() {
    let words = ["a b", "say \"é\"", "back\\slash", "it's", ""].map(OsString::from);
    assert_eq!(split(&quote(&words)), words);
    assert_eq!(
        split(b"\xef\xbb\xbf-c 'a b'.c\r\nx\\ y"),
        ["-c", "a b.c", "x y"]
    );
}
