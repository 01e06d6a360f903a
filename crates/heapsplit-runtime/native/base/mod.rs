//! What all three runtimes share. None of it needs mimalloc.

#![allow(dead_code, unused_imports, reason = "each runtime uses a part")]

pub mod falls;
pub mod masks;
pub mod output;
pub mod patience;
pub mod setting;
pub mod sys;
pub mod threading;

pub use output::{Lossy, describe, die, warn};

pub const PAGE_SIZE: usize = 4096;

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

// Only the real build aborts. The one for Clippy may have `std`, with a handler of its own.
#[cfg(panic = "abort")]
#[panic_handler]
fn panic(info: &core::panic::PanicInfo<'_>) -> ! {
    die(format_args!("internal error in the runtime: {info}"))
}
