//! What programs call. A preloaded sampler stands in front of the `malloc` family, to whose names
//! the link ties each `heapsplit_as_` function. A linked one is told of Rust's allocations.

use core::arch::naked_asm;
use core::ffi::{CStr, c_int};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicPtr};

use crate::base::{PAGE_SIZE, run_from};
use crate::modules::Found;
use crate::sampling::{self, __libc_malloc, Contents, forget, sample};
use crate::{filter, thread};

/// Whether the program's `malloc` is glibc's.
static IS_GLIBC: AtomicBool = AtomicBool::new(false);

/// Defines a module for each function, whose `next` calls the program's own. The loader and other
/// libraries' constructors may allocate before ours has run, so each starts by finding them all.
macro_rules! next_functions {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(mod $name {
            use super::*;

            pub static NEXT: AtomicPtr<()> = AtomicPtr::new(first as *mut ());

            unsafe extern "C" fn first($($argument: $type),*) -> $result {
                find_next();
                // SAFETY: the contracts are the same.
                unsafe { next($($argument),*) }
            }

            #[inline(always)]
            pub unsafe fn next($($argument: $type),*) -> $result {
                type Function = unsafe extern "C" fn($($type),*) -> $result;
                // SAFETY: glibc defines every one of them, with this type.
                unsafe { core::mem::transmute::<*mut (), Function>(NEXT.load(Relaxed))($($argument),*) }
            }
        })*

        fn find_next() {
            $($name::NEXT.store(next_named(concat!(stringify!($name), "\0")), Relaxed);)*
            IS_GLIBC.store(malloc::NEXT.load(Relaxed) == __libc_malloc as *mut (), Relaxed);
        }
    };
}

next_functions! {
    free(block: *mut u8) -> ();
    malloc(size: usize) -> *mut u8;
    calloc(count: usize, size: usize) -> *mut u8;
    realloc(block: *mut u8, size: usize) -> *mut u8;
    aligned_alloc(alignment: usize, size: usize) -> *mut u8;
    memalign(alignment: usize, size: usize) -> *mut u8;
    posix_memalign(result: *mut *mut u8, alignment: usize, size: usize) -> c_int;
    _exit(status: c_int) -> ();
}

fn next_named(name: &str) -> *mut () {
    let name = CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default();
    // SAFETY: the name ends with a NUL.
    unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()).cast() }
}

run_from!(".init_array", start);

extern "C" fn start() {
    match Found::at(start as *const () as usize).is_some_and(|it| it.is_program()) {
        true => IS_GLIBC.store(
            libc::malloc as *const () == __libc_malloc as *const (),
            Relaxed,
        ),
        false => find_next(),
    }
    sampling::start();
}

/// Makes an allocation, and samples it if it is due. The usual path ends in a jump.
#[inline(always)]
fn counted(
    size: usize,
    alignment: usize,
    contents: Contents,
    allocate: impl FnOnce() -> *mut u8,
) -> *mut u8 {
    #[cold]
    #[inline(never)]
    fn sampled(block: *mut u8, size: usize, alignment: usize, contents: Contents) -> *mut u8 {
        // SAFETY: the block is new.
        unsafe {
            sample(
                block,
                size,
                contents,
                alignment <= PAGE_SIZE && IS_GLIBC.load(Relaxed),
            )
        }
    }
    match thread::is_due(size) {
        true => sampled(allocate(), size, alignment, contents),
        false => allocate(),
    }
}

// These two are nearly all of the sampler's cost, and the compiler makes them two fifths longer.

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as_malloc(size: usize) -> *mut u8 {
    unsafe extern "C" fn sampled(size: usize) -> *mut u8 {
        // SAFETY: the block is new.
        unsafe {
            sample(
                malloc::next(size),
                size,
                Contents::Blank,
                IS_GLIBC.load(Relaxed),
            )
        }
    }
    naked_asm!(
        "mov rax, qword ptr [rip + heapsplit_sampler_thread@gottpoff]",
        "sub qword ptr fs:[rax], rdi",
        "jb {sampled}",
        "jmp qword ptr [rip + {next}]",
        sampled = sym sampled,
        next = sym malloc::NEXT,
    )
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as_free(block: *mut u8) {
    unsafe extern "C" fn suspected(block: *mut u8) {
        forget(block);
        // SAFETY: the contracts are the same.
        unsafe { free::next(block) }
    }
    naked_asm!(
        // Multiplying drops the high bits, and shifting the four low ones.
        "imul eax, edi, {factor}",
        "shr eax, {shift}",
        "lea rcx, [rip + {counters}]",
        "cmp byte ptr [rcx + rax], 0",
        "jne {suspected}",
        "jmp qword ptr [rip + {next}]",
        factor = const 1 << (32 - 4 - filter::BITS),
        shift = const 32 - filter::BITS,
        counters = sym filter::BY_ADDRESS,
        suspected = sym suspected,
        next = sym free::NEXT,
    )
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as_calloc(count: usize, size: usize) -> *mut u8 {
    // SAFETY: the contracts are the same. If the product overflows, there is no block.
    counted(count.wrapping_mul(size), 1, Contents::Written, || unsafe {
        calloc::next(count, size)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as_realloc(block: *mut u8, size: usize) -> *mut u8 {
    heapsplit_sample_free(block);
    // SAFETY: the contracts are the same. Some programs count on a block that shrinks staying put.
    unsafe {
        if !thread::is_due(size) {
            return realloc::next(block, size);
        }
        let new = realloc::next(block, size);
        sample(
            new,
            size,
            Contents::Written,
            new != block && IS_GLIBC.load(Relaxed),
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as_aligned_alloc(alignment: usize, size: usize) -> *mut u8 {
    // SAFETY: the contracts are the same.
    counted(size, alignment, Contents::Blank, || unsafe {
        aligned_alloc::next(alignment, size)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as_memalign(alignment: usize, size: usize) -> *mut u8 {
    // SAFETY: the contracts are the same.
    counted(size, alignment, Contents::Blank, || unsafe {
        memalign::next(alignment, size)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as_posix_memalign(
    result: *mut *mut u8,
    alignment: usize,
    size: usize,
) -> c_int {
    // SAFETY: the contracts are the same, and after a success `result` holds the block.
    unsafe {
        let error = posix_memalign::next(result, alignment, size);
        if error == 0 {
            *result = counted(size, alignment, Contents::Blank, || *result);
        }
        error
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_as__exit(status: c_int) {
    sampling::finish();
    // SAFETY: the contracts are the same.
    unsafe { _exit::next(status) }
}

/// For a block from Rust's global allocator. `is_from_malloc` says that it is freed by `free`.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_sample_new(
    block: *mut u8,
    size: usize,
    alignment: usize,
    is_from_malloc: bool,
) -> *mut u8 {
    counted(
        size,
        if is_from_malloc {
            alignment
        } else {
            usize::MAX
        },
        Contents::Written,
        || block,
    )
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_sample_free(block: *mut u8) {
    if filter::may_hold(block.addr()) {
        forget(block);
    }
}
