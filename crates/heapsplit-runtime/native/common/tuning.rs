//! glibc's functions for tuning and inspecting its own `malloc`. A static link that found one in
//! libc would get libc's `malloc` with it.

use core::ffi::c_int;
use core::fmt::Write;

use heapsplit_heaps::Heap;

use super::export;
use super::output::Text;
use super::usage::{self, Usage};
use crate::blocks;

unsafe extern "C" {
    static stderr: *mut libc::FILE;
}

/// `struct mallinfo` and `struct mallinfo2`.
#[repr(C)]
struct Figures<T>([T; 10]);

/// As in glibc, a block with a mapping of its own counts in `hblkhd`, and not in `uordblks`.
fn figures() -> [usize; 10] {
    let Usage {
        live,
        held,
        mappings,
        mapped,
    } = usage::of(Heap::ALL);
    let (arena, uordblks, fordblks) = (held - mapped, live - mapped, held - live);
    [arena, 0, 0, mappings, mapped, 0, 0, uordblks, fordblks, 0]
}

export!("malloc_trim"; fn(_padding: usize) -> c_int {
    blocks::trim();
    1
});

export!("mallopt", "__libc_mallopt"; fn(_parameter: c_int, _value: c_int) -> c_int {
    1
});

export!("mallinfo", "__libc_mallinfo"; fn() -> Figures<c_int> {
    Figures(figures().map(|it| it as c_int))
});

export!("mallinfo2"; fn() -> Figures<usize> {
    Figures(figures())
});

// Each heap is shown as one of glibc's arenas.
export!("malloc_stats"; fn() -> () {
    let mut text = Text::<1024>::new();
    let (mut all_held, mut all_live) = (0, 0);
    for &heap in Heap::ALL {
        let Usage { live, held, mapped, .. } = usage::of(&[heap]);
        _ = writeln!(text, "Arena {}:", heap as usize);
        _ = writeln!(text, "system bytes     = {:10}\nin use bytes     = {:10}", held - mapped, live - mapped);
        (all_held, all_live) = (all_held + held, all_live + live);
    }
    _ = writeln!(text, "Total (incl. mmap):");
    _ = writeln!(text, "system bytes     = {all_held:10}\nin use bytes     = {all_live:10}");
    // SAFETY: the text is terminated, and the stream is libc's.
    unsafe { libc::fputs(text.as_c_str().as_ptr(), stderr) };
});

export!("malloc_info"; fn(options: c_int, stream: *mut libc::FILE) -> c_int {
    if options != 0 {
        return libc::EINVAL;
    }
    let Usage { live, held, mappings, mapped } = usage::of(Heap::ALL);
    let mut text = Text::<1024>::new();
    _ = writeln!(text, r#"<malloc version="1">"#);
    _ = writeln!(text, r#"<total type="rest" count="0" size="{}"/>"#, held - live);
    _ = writeln!(text, r#"<total type="mmap" count="{mappings}" size="{mapped}"/>"#);
    _ = writeln!(text, r#"<system type="current" size="{}"/>"#, held - mapped);
    _ = writeln!(text, "</malloc>");
    // SAFETY: the text is terminated, and the caller passes a stream.
    unsafe { libc::fputs(text.as_c_str().as_ptr(), stream) };
    0
});
