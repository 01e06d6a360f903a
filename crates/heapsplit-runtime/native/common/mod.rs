//! What the two runtimes that allocate share. Each provides `crate::blocks`, which the entry points call.

#![allow(dead_code, reason = "each runtime uses a part")]

#[path = "../base/mod.rs"]
mod base;
mod entry;
pub mod mapped;
pub mod mimalloc;
pub mod residency;
pub mod standstill;
mod tuning;
pub mod usage;

pub(crate) use base::*;

pub const HEAP_COUNT: usize = heapsplit_heaps::Heap::ALL.len();
/// What `malloc` aligns to, for blocks at least this large.
pub const NATURAL_ALIGNMENT: usize = 16;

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

/// Has the loader call `$function` before any constructor, with the environment readable.
macro_rules! run_first {
    ($function:path) => {
        const _: () = {
            extern "C" fn first(_: i32, _: usize, environment: *mut *const core::ffi::c_char) {
                crate::common::sys::remember_environment(environment);
                $function();
            }
            #[used]
            #[unsafe(link_section = ".preinit_array")]
            static ENTRY: extern "C" fn(i32, usize, *mut *const core::ffi::c_char) = first;
        };
    };
}
pub(crate) use run_first;
