//! What the arguments that clang gave its linker mean for us.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::Error;

const ALLOCATOR_LIBRARIES: &[&str] = &["tcmalloc", "jemalloc", "mimalloc", "tbbmalloc_proxy"];
/// The parts of compiler-rt that are known to leave `malloc` alone.
const HARMLESS_RUNTIMES: &[&str] = &[
    "builtins",
    "cfi",
    "crt",
    "ctx_profile",
    "fuzzer",
    "profile",
    "safestack",
    "stats",
    "ubsan",
    "xray",
];
/// Options for the last passes and for code generation that we cannot pass to LLVM, and the compiler's flags that give them.
const LOST_OPTIONS: &[(&str, &str)] = &[
    ("-plugin-opt=dwo_dir", "-gsplit-dwarf"),
    ("-plugin-opt=-data-sections=1", "-fdata-sections"),
    (
        "-plugin-opt=-split-machine-functions",
        "-fsplit-machine-functions",
    ),
    ("-plugin-opt=-stack-size-section", "-fstack-size-section"),
    ("--lto-basic-block-sections", "-fbasic-block-sections"),
    ("-plugin-opt=sample-profile", "-fprofile-sample-use"),
    ("-plugin-opt=cs-profile-generate", "-fcs-profile-generate"),
    ("--load-pass-plugin", "-fpass-plugin"),
    ("-mllvm", "-mllvm"),
];

pub(super) fn check_supported(arguments: &[OsString]) -> Result<(), Error> {
    let sanitizer = arguments.iter().find_map(|argument| {
        let name = file_name(argument);
        let runtime = name.strip_prefix("libclang_rt.")?;
        let is_harmless = HARMLESS_RUNTIMES.iter().any(|it| runtime.starts_with(it));
        (!is_harmless).then_some(name)
    });
    let emulates_tls = |it: &OsString| {
        matches!(
            it.to_str(),
            Some("-plugin-opt=-emulated-tls" | "-plugin-opt=-emulated-tls=1")
        )
    };
    let problem = if value_of(arguments, "-m").is_some_and(|it| it != "elf_x86_64") {
        "only x86-64 Linux programs are supported".to_owned()
    } else if let Some(name) = sanitizer {
        format!(
            "a sanitizer needs its own malloc ({name}); build without -fsanitize and -fmemory-profile"
        )
    } else if arguments.iter().any(emulates_tls) {
        "-femulated-tls is not supported, since heapsplit generates native thread-local storage; build without it".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::Project(problem))
}

pub(super) fn lost_flags(arguments: &[OsString]) -> Vec<&'static str> {
    let is_given =
        |option: &str| (arguments.iter()).any(|it| it.as_bytes().starts_with(option.as_bytes()));
    let lost = LOST_OPTIONS.iter().filter(|it| is_given(it.0));
    lost.map(|it| it.1).collect()
}

/// The number after the last option that starts in one of these ways.
pub(super) fn number_after(arguments: &[OsString], options: &[&str]) -> Option<usize> {
    let words = arguments.iter().rev().filter_map(|it| it.to_str());
    let mut values = words.flat_map(|word| {
        options
            .iter()
            .filter_map(move |it| word.trim_start_matches('-').strip_prefix(it))
    });
    values.find_map(|it| it.parse().ok())
}

/// The options that export the symbols which match `patterns`, even under `-Bsymbolic`.
pub(crate) fn exporting(patterns: &[&str]) -> impl Iterator<Item = String> {
    patterns
        .iter()
        .map(|it| format!("--export-dynamic-symbol={it}"))
}

/// Whether the last option of its kind among lld's `words` is `-Bsymbolic`. That tells the loader too,
/// which would then prefer a library's stand-ins to its host's runtime. `--dynamic-list` does not.
pub(crate) fn is_symbolic<'a>(words: impl Iterator<Item = &'a str>) -> bool {
    let options = words.filter_map(|it| it.trim_start_matches('-').strip_prefix('B'));
    options.filter(|it| it.contains("symbolic")).last() == Some("symbolic")
}

/// A dynamic list, or a version script, that names these symbols.
pub(crate) fn list_of(patterns: &[&str]) -> String {
    format!("{{ global: {}; }};", patterns.join("; "))
}

pub(super) fn value_of<'a>(arguments: &'a [OsString], flag: &str) -> Option<&'a OsStr> {
    let pair = arguments.windows(2).rfind(|pair| pair[0] == flag)?;
    Some(&pair[1])
}

/// Spells every library as `-lNAME`.
pub(super) fn with_short_libraries(arguments: Vec<OsString>) -> Vec<OsString> {
    let (mut short, mut given) = (Vec::new(), arguments.into_iter());
    while let Some(argument) = given.next() {
        let name = match argument.as_bytes().strip_prefix(b"--library=") {
            Some(name) => Some(OsStr::from_bytes(name).to_owned()),
            None if argument == "-l" || argument == "--library" => given.next(),
            None => None,
        };
        short.push(name.map_or(argument, |name| ["-l".into(), name].into_iter().collect()));
    }
    short
}

/// The option that makes lld read `with` in place of a file, whatever names it. lld reads the path as a pattern.
pub(super) fn replacing(path: &Path, with: &Path) -> OsString {
    let mut option = b"--remap-inputs=".to_vec();
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'*' | b'?' | b'[' | b'{' | b'\\' | b'=' => option.push(b'?'),
            _ => option.push(byte),
        }
    }
    option.push(b'=');
    option.extend(with.as_os_str().as_bytes());
    OsStr::from_bytes(&option).to_owned()
}

/// Whether a linker argument stands for this file.
pub(super) fn names(argument: &OsStr, path: &Path) -> bool {
    match argument.as_bytes() {
        [b'-', b'l', b':', name @ ..] => path.ends_with(OsStr::from_bytes(name)),
        [b'-', b'l', name @ ..] => {
            path.ends_with(OsStr::from_bytes(&[b"lib", name, b".a"].concat()))
        }
        _ => Path::new(argument) == path,
    }
}

pub(super) fn is_allocator(argument: &OsStr) -> bool {
    let name = file_name(argument);
    let is_flag = argument.as_bytes().starts_with(b"-");
    let library = match name.strip_prefix("-l") {
        Some(library) => Some(library.trim_start_matches(":lib")),
        None => name
            .strip_prefix("lib")
            .filter(|it| !is_flag && (it.ends_with(".a") || it.contains(".so"))),
    };
    library.is_some_and(|it| ALLOCATOR_LIBRARIES.iter().any(|name| it.starts_with(name)))
}

pub(super) fn file_name(path: &OsStr) -> String {
    Path::new(path)
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
