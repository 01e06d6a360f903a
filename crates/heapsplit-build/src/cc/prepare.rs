//! Small changes to the merged module's text, before it is planned and compiled.

use std::collections::BTreeMap;

use crate::Error;

const DEFAULT_PRIORITY: u32 = 65535;

/// Readies a whole program's module, as LLVM prints it, for cloning and for [`Unit::object`].
///
/// [`Unit::object`]: crate::Unit::object
pub fn prepare(text: &[u8], keeps_allocator: bool) -> Result<Vec<u8>, Error> {
    let mut prepared = Vec::with_capacity(text.len());
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        check(line, keeps_allocator)?;
        // Through its C API, LLVM would list these in the obsolete `.ctors` and `.dtors`
        // sections, which nothing runs after a link by lld.
        if line.starts_with(b"@llvm.global_ctors = ") {
            prepared.extend(arrays(&String::from_utf8_lossy(line), ".init_array").bytes());
        } else if line.starts_with(b"@llvm.global_dtors = ") {
            prepared.extend(arrays(&String::from_utf8_lossy(line), ".fini_array").bytes());
        } else if line.starts_with(b"define internal ") {
            prepared.extend(without_comdat(&String::from_utf8_lossy(line)).bytes());
        } else {
            prepared.extend(line);
        }
    }
    Ok(prepared)
}

fn check(line: &[u8], keeps_allocator: bool) -> Result<(), Error> {
    let has = |part: &[u8]| line.windows(part.len()).any(|it| it == part);
    // lld writes a ThinLTO module over the merged one.
    let problem = if line.starts_with(b"source_filename") && !has(b"\"ld-temp.o\"") {
        "an input was compiled with -flto=thin; compile it with `heapsplit cc`, or with -fno-lto"
    } else if !keeps_allocator && line.starts_with(b"define ") && has(b" @malloc(") {
        "the program defines its own malloc, which heapsplit has to replace; build without it"
    } else {
        return Ok(());
    };
    Err(Error::Project(problem.into()))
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

fn arrays(line: &str, section: &str) -> String {
    let mut by_priority: BTreeMap<u32, Vec<&str>> = BTreeMap::new();
    for entry in line.split("} { i32 ").skip(1) {
        let mut fields = entry.split(", ptr ");
        if let (Some(Ok(priority)), Some(function)) = (fields.next().map(str::parse), fields.next())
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
            "@heapsplit{name} = hidden global [{count} x ptr] [ptr {functions}], section \"{name}\", align 8\n"
        )
    };
    by_priority.into_iter().map(array).collect()
}
