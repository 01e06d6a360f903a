//! What becomes of a pointer that is passed to the kernel or to a library.

use super::Prober;
use crate::glibc::{is_among, source_name};
use crate::known::PLAIN;
use crate::text::bare;

/// An argument's type and value.
type Argument<'t> = (&'t [u8], &'t [u8]);

/// Functions that are done with their pointers when they return start with one of these. They belong
/// to the C and C++ runtimes or to ours. The recorder tells the rest of libc by its address.
const BORROWER_PREFIXES: &[&str] = &[
    "_ZNSt",
    "_ZNKSt",
    "_ZSt",
    "_ZNSo",
    "_ZNSi",
    "_ZNSa",
    "_Zn",
    "_Unwind_",
    "__cxa_",
    "__dynamic_cast",
    "__rust",
    "pthread_",
    "sem_",
    "syscall",
    "heapsplit_",
    "malloc_",
    "posix_memalign",
];
/// These functions of libc's go on using the memory after they return.
const KEEPERS: &[&str] = &[
    "setvbuf",
    "setbuf",
    "setbuffer",
    "fmemopen",
    "putenv",
    "pthread_attr_setstack",
    "aio_read",
    "aio_write",
    "lio_listio",
];

impl<'t> Prober<'_, 't> {
    pub(super) fn visit_outside_call(
        &mut self,
        at: u32,
        callee: &[u8],
        arguments: &[Argument<'t>],
    ) {
        let name = bare(callee);
        if let Some(probe) = transfer(name, arguments) {
            return self
                .edits
                .precede(at, format_args!("call void @heapsplit_record_{probe}"));
        }
        let is_borrower = BORROWER_PREFIXES
            .iter()
            .any(|it| name.starts_with(it.as_bytes()));
        let code = match is_among(name, KEEPERS) {
            // Null is in none of the system's libraries.
            true => "null".into(),
            false if is_borrower || is_among(name, PLAIN) => return,
            false => String::from_utf8_lossy(callee),
        };
        for &(kind, pointer) in arguments {
            if kind == b"ptr" && self.heap_root(pointer).is_some() {
                let pointer = String::from_utf8_lossy(pointer);
                self.edits.precede(
                    at,
                    format_args!("call void @heapsplit.give(ptr {code}, ptr {pointer})"),
                );
            }
        }
    }
}

/// The probe for a call whose arguments say exactly which memory it reads or writes.
fn transfer(name: &[u8], arguments: &[Argument<'_>]) -> Option<String> {
    // The last token of a constant expression is no value.
    let typed = |index: usize, kind: &str| {
        let &(found, value) = arguments.get(index)?;
        let is_value = matches!(value, [b'%' | b'0'..=b'9', ..]);
        (found == kind.as_bytes() && is_value)
            .then(|| format!("{kind} {}", String::from_utf8_lossy(value)))
    };
    let items = |size: usize| {
        let (start, count) = (typed(0, "ptr")?, typed(size + 1, "i64")?);
        Some(format!(
            "transfer({start}, {}, {count})",
            typed(size, "i64")?
        ))
    };
    match source_name(name) {
        b"read" | b"write" | b"pread" | b"pwrite" | b"recv" | b"recvfrom" | b"send" | b"sendto" => {
            Some(format!(
                "transfer({}, {}, i64 1)",
                typed(1, "ptr")?,
                typed(2, "i64")?
            ))
        }
        // The fortified form has the buffer's size first.
        b"fread" if name.ends_with(b"_chk") => items(2),
        b"fread" | b"fwrite" => items(1),
        b"readv" | b"writev" | b"preadv" | b"pwritev" | b"preadv2" | b"pwritev2" => Some(format!(
            "vectors({}, {})",
            typed(1, "ptr")?,
            typed(2, "i32")?
        )),
        b"sendmsg" | b"recvmsg" => Some(format!("message({})", typed(1, "ptr")?)),
        _ => None,
    }
}
