//! What both runtimes share. Each provides `crate::blocks`, which the entry points call.

mod entry;
pub mod mimalloc;
pub mod sys;
mod tuning;

use core::fmt::{self, Write};

/// What `malloc` aligns to, for blocks at least this large.
pub const NATURAL_ALIGNMENT: usize = 16;
pub const PAGE_SIZE: usize = 4096;

/// Defines a zeroed thread-local `$symbol` that rewritten modules can name, and a function that
/// gives its address. Stable Rust has no other thread-local storage without `std`.
macro_rules! thread_local_symbol {
    ($symbol:literal, $address:ident, $type:ty) => {
        core::arch::global_asm!(
            ".pushsection .tbss,\"awT\",@nobits",
            ".balign 8",
            concat!(".globl ", $symbol),
            concat!(".type ", $symbol, ",@object"),
            concat!(".size ", $symbol, ",{size}"),
            concat!($symbol, ": .zero {size}"),
            ".popsection",
            size = const size_of::<$type>(),
        );

        #[inline(always)]
        fn $address() -> *mut $type {
            let address;
            // SAFETY: this is the local-exec sequence, which holds in any executable.
            unsafe {
                core::arch::asm!(
                    "mov {0}, qword ptr fs:[0]",
                    concat!("lea {0}, [{0} + ", $symbol, "@tpoff]"),
                    out(reg) address,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            address
        }
    };
}
pub(crate) use thread_local_symbol;

/// Reads a word of a thread-local `$symbol` in one instruction, where going by its address takes
/// three. The word's index is an operand for `asm!`, and must lie within the symbol.
macro_rules! thread_local_word {
    ($symbol:literal, $($index:tt)+) => {{
        let word;
        core::arch::asm!(
            concat!("mov {0}, qword ptr fs:[8 * {1} + ", $symbol, "@tpoff]"),
            lateout(reg) word,
            $($index)+,
            options(pure, readonly, nostack, preserves_flags),
        );
        word
    }};
}
pub(crate) use thread_local_word;

/// Defines a function under each of its names in glibc. Nothing in the runtime can call it by one of
/// those, which may belong to a function of the program's that would call the runtime back.
macro_rules! export {
    ($($name:literal),+; fn $parameters:tt -> $result:ty $body:block) => {
        $(const _: () = {
            #[unsafe(export_name = $name)]
            unsafe extern "C" fn exported $parameters -> $result $body
        };)+
    };
}
pub(crate) use export;

/// Has the loader call `$function` from an array of constructors or destructors.
macro_rules! run_from {
    ($section:literal, $function:ident) => {
        const _: () = {
            #[used]
            #[unsafe(link_section = $section)]
            static ENTRY: extern "C" fn() = $function;
        };
    };
}
pub(crate) use run_from;

/// Writes `heapsplit: MESSAGE` in one piece, without allocating. A long message is cut.
pub fn write_line(file: i32, message: fmt::Arguments<'_>) {
    let mut line = Line {
        bytes: [0; 1024],
        length: 0,
    };
    let _ = write!(line, "heapsplit: {message}");
    line.bytes[line.length] = b'\n';
    sys::write_all(file, &line.bytes[..=line.length]);
}

pub fn warn(message: fmt::Arguments<'_>) {
    write_line(sys::STDERR, message);
}

pub fn die(message: fmt::Arguments<'_>) -> ! {
    warn(message);
    sys::abort()
}

/// Shows bytes that may not be UTF-8.
pub struct Lossy<'a>(pub &'a core::ffi::CStr);

impl fmt::Display for Lossy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in self.0.to_bytes().utf8_chunks() {
            f.write_str(chunk.valid())?;
            f.write_str(if chunk.invalid().is_empty() { "" } else { "?" })?;
        }
        Ok(())
    }
}

struct Line {
    bytes: [u8; 1024],
    length: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let taken = text.len().min(self.bytes.len() - 1 - self.length);
        self.bytes[self.length..][..taken].copy_from_slice(&text.as_bytes()[..taken]);
        self.length += taken;
        Ok(())
    }
}

#[cfg(not(test))]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    die(format_args!("internal error in the runtime: {info}"))
}
