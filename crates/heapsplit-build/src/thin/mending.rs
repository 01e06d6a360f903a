//! Small changes to an optimised module's text, before it is planned and compiled.

use std::collections::{BTreeMap, BTreeSet};

const DEFAULT_PRIORITY: u32 = 65535;

/// Readies a linked module, as LLVM prints it, for cloning and for [`Unit::object`].
///
/// [`Unit::object`]: crate::Unit::object
pub fn mended(text: &[u8]) -> Vec<u8> {
    let mut mended = Vec::with_capacity(text.len());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text)
        .map(|it| it + 1)
        .chain([text.len()])
    {
        let line = &text[std::mem::replace(&mut start, end)..end];
        // Through its C API, LLVM would list these in the obsolete `.ctors` and `.dtors`
        // sections, which nothing runs after a link by lld.
        if line.starts_with(b"@llvm.global_ctors = ") {
            mended.extend(arrays(line, text, ".init_array").bytes());
        } else if line.starts_with(b"@llvm.global_dtors = ") {
            mended.extend(arrays(line, text, ".fini_array").bytes());
        } else if line.starts_with(b"define internal ") {
            mended.extend(without_comdat(&String::from_utf8_lossy(line)).bytes());
        } else {
            mended.extend_from_slice(line);
        }
    }
    mended
}

/// lld has already chosen among the duplicates, and a comdat would keep the function from being copied.
fn without_comdat(header: &str) -> String {
    let words = header.split(' ');
    let is_comdat =
        |word: &str| word == "comdat" || (word.starts_with("comdat($") && word.ends_with(')'));
    words
        .filter(|word| !is_comdat(word))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The variables and functions that the module only declares.
fn declared(text: &str) -> BTreeSet<&str> {
    let names = text
        .lines()
        .filter_map(|line| match line.strip_prefix("declare ") {
            Some(header) => header[header.find('@')?..].split('(').next(),
            None => {
                let (name, rest) = line.strip_prefix('@').and(line.split_once(" = "))?;
                (rest.starts_with("external ") || rest.starts_with("available_externally "))
                    .then_some(name)
            }
        });
    names.collect()
}

fn arrays(line: &[u8], text: &[u8], section: &str) -> String {
    let (line, text) = (String::from_utf8_lossy(line), String::from_utf8_lossy(text));
    let declared = std::cell::LazyCell::new(|| declared(&text));
    let mut by_priority: BTreeMap<u32, Vec<&str>> = BTreeMap::new();
    for entry in line.split("} { i32 ").skip(1) {
        let fields: Vec<_> = entry
            .split(" }")
            .next()
            .unwrap_or_default()
            .split(", ptr ")
            .collect();
        // An entry with a variable belongs to the module whose definition of that prevails.
        if let [priority, function, variable] = fields[..]
            && let Ok(priority) = priority.parse()
            && (variable == "null" || !declared.contains(variable))
        {
            by_priority.entry(priority).or_default().push(function);
        }
    }
    let array = |(priority, functions): (u32, Vec<&str>)| {
        let name = match priority {
            DEFAULT_PRIORITY => section.to_owned(),
            _ => format!("{section}.{priority}"),
        };
        let (count, functions) = (functions.len(), functions.join(", ptr "));
        format!(
            "@heapsplit{name} = internal global [{count} x ptr] [ptr {functions}], section \"{name}\", align 8\n"
        )
    };
    by_priority.into_iter().map(array).collect()
}
