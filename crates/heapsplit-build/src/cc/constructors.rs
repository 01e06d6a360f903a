//! Static constructors and destructors. Through its C API, LLVM lists them in the obsolete
//! `.ctors` and `.dtors` sections, which nothing would run after a link by lld.

use std::collections::BTreeMap;

const DEFAULT_PRIORITY: u32 = 65535;

/// Replaces `llvm.global_ctors` and `llvm.global_dtors`, in a module as LLVM prints it, with
/// arrays in the `.init_array` and `.fini_array` sections.
pub fn lower_constructors(mut text: Vec<u8>) -> Vec<u8> {
    for (list, section) in [
        ("llvm.global_ctors", ".init_array"),
        ("llvm.global_dtors", ".fini_array"),
    ] {
        let prefix = format!("@{list} = ");
        let mut start = 0;
        let lines = text.split_inclusive(|&byte| byte == b'\n');
        let mut globals = lines.take_while(|line| !line.starts_with(b"define "));
        let Some(line) = globals.find(|line| {
            start += line.len();
            line.starts_with(prefix.as_bytes())
        }) else {
            continue;
        };
        let (range, arrays) = (
            start - line.len()..start,
            arrays(&String::from_utf8_lossy(line), section),
        );
        text.splice(range, arrays.into_bytes());
    }
    text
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
