//! The functions that programs call. Each has the contract of its namesake in libc or in Rust's
//! `GlobalAlloc`, which is what makes the calls to `blocks` sound.
//!
//! `heapsplit-llvm` names these symbols.

use core::ffi::{CStr, c_int};
use core::num::NonZeroUsize;
use core::ptr::null_mut;

use heapsplit_heaps::Heap;

use super::{
    NATURAL_ALIGNMENT, PAGE_SIZE, export, sys, thread_local_symbol, thread_local_word, usage,
};
use crate::blocks;

// The heap for the `malloc` family. A rewritten module sets it around each hinted call, so it
// also reaches `operator new` and whatever else a shared library allocates meanwhile.
thread_local_symbol!("heapsplit_scope", _scope_address, usize);

#[inline(always)]
fn scope() -> usize {
    // SAFETY: only this thread uses its variable.
    unsafe { thread_local_word!("heapsplit_scope", const 0) }
}

/// Users pass any number.
fn checked(heap: u32) -> Heap {
    Heap::ALL.get(heap as usize).copied().unwrap_or_default()
}

fn fail(error: c_int) -> *mut u8 {
    sys::set_errno(error);
    null_mut()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_rust_alloc(size: usize, alignment: usize, heap: usize) -> *mut u8 {
    // SAFETY: the module passes a heap's number.
    unsafe { blocks::allocate(size, alignment, false, heap) }
}

/// For an alignment of 8 or less, which every block has.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_rust_alloc_unaligned(size: NonZeroUsize, heap: usize) -> *mut u8 {
    // SAFETY: the module passes a heap's number.
    unsafe { blocks::allocate(size.get(), 1, false, heap) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_rust_alloc_zeroed(
    size: usize,
    alignment: usize,
    heap: usize,
) -> *mut u8 {
    // SAFETY: the module passes a heap's number.
    unsafe { blocks::allocate(size, alignment, true, heap) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_rust_realloc(
    block: *mut u8,
    old_size: usize,
    alignment: usize,
    size: usize,
    heap: usize,
) -> *mut u8 {
    // SAFETY: the module passes a live block and a heap's number.
    unsafe { blocks::resize(block, old_size, size, alignment, heap) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_rust_dealloc(block: *mut u8) {
    // SAFETY: the block is live.
    unsafe { blocks::free_for_rust(block) }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_malloc(size: usize, heap: u32) -> *mut u8 {
    // SAFETY: the number is checked.
    unsafe { blocks::allocate(size, 0, false, checked(heap) as usize) }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_calloc(count: usize, size: usize, heap: u32) -> *mut u8 {
    match count.checked_mul(size) {
        // SAFETY: the number is checked.
        Some(size) => unsafe { blocks::allocate(size, 0, true, checked(heap) as usize) },
        None => fail(libc::ENOMEM),
    }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_aligned_alloc(alignment: usize, size: usize, heap: u32) -> *mut u8 {
    if !alignment.is_power_of_two() {
        return fail(libc::EINVAL);
    }
    // SAFETY: the number is checked.
    unsafe {
        blocks::allocate(
            size,
            alignment.max(NATURAL_ALIGNMENT),
            false,
            checked(heap) as usize,
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_realloc(block: *mut u8, size: usize, heap: u32) -> *mut u8 {
    if block.is_null() {
        return heapsplit_malloc(size, heap);
    }
    // SAFETY: the block is live, and the number is checked.
    unsafe {
        if size == 0 {
            blocks::free(block);
            return null_mut();
        }
        blocks::resize(block, usize::MAX, size, 0, checked(heap) as usize)
    }
}

export!("malloc", "__libc_malloc"; fn(size: usize) -> *mut u8 {
    // SAFETY: the module stores only heaps' numbers in the scope.
    unsafe { blocks::allocate(size, 0, false, scope()) }
});

export!("calloc", "__libc_calloc"; fn(count: usize, size: usize) -> *mut u8 {
    heapsplit_calloc(count, size, scope() as u32)
});

export!("realloc", "__libc_realloc"; fn(block: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the contracts are the same.
    unsafe { heapsplit_realloc(block, size, scope() as u32) }
});

export!("reallocarray"; fn(block: *mut u8, count: usize, size: usize) -> *mut u8 {
    match count.checked_mul(size) {
        // SAFETY: the contracts are the same.
        Some(size) => unsafe { heapsplit_realloc(block, size, scope() as u32) },
        None => fail(libc::ENOMEM),
    }
});

// The sized forms have more arguments, which are not needed.
export!("free", "__libc_free", "cfree", "free_sized", "free_aligned_sized"; fn(block: *mut u8) -> () {
    // SAFETY: the block is live or null.
    unsafe { blocks::free(block) }
});

export!("aligned_alloc"; fn(alignment: usize, size: usize) -> *mut u8 {
    match alignment.is_power_of_two() || refuses_odd_alignments() {
        true => aligned(alignment, size),
        false => aligned(rounded_up(alignment), size),
    }
});

export!("posix_memalign"; fn(result: &mut *mut u8, alignment: usize, size: usize) -> c_int {
    if !alignment.is_power_of_two() || alignment < size_of::<usize>() {
        return libc::EINVAL;
    }
    let block = aligned(alignment, size);
    if block.is_null() {
        return libc::ENOMEM;
    }
    *result = block;
    0
});

export!("memalign", "__libc_memalign"; fn(alignment: usize, size: usize) -> *mut u8 {
    aligned(rounded_up(alignment), size)
});

export!("valloc", "__libc_valloc"; fn(size: usize) -> *mut u8 {
    aligned(PAGE_SIZE, size)
});

export!("pvalloc", "__libc_pvalloc"; fn(size: usize) -> *mut u8 {
    aligned(PAGE_SIZE, size.checked_next_multiple_of(PAGE_SIZE).unwrap_or(usize::MAX))
});

export!("malloc_usable_size"; fn(block: *mut u8) -> usize {
    // SAFETY: the block is live or null.
    unsafe { blocks::usable_size(block) }
});

fn aligned(alignment: usize, size: usize) -> *mut u8 {
    heapsplit_aligned_alloc(alignment, size, scope() as u32)
}

/// 0, which is refused, if there is no such power of two.
fn rounded_up(alignment: usize) -> usize {
    alignment.checked_next_power_of_two().unwrap_or(0)
}

/// Before glibc 2.38, `aligned_alloc` was another name for `memalign`.
#[cold]
fn refuses_odd_alignments() -> bool {
    // SAFETY: the version is a static string.
    let version = unsafe { CStr::from_ptr(libc::gnu_get_libc_version()) };
    let mut numbers = version
        .to_str()
        .unwrap_or("")
        .split('.')
        .map(|it| it.parse().ok());
    (numbers.next().flatten(), numbers.next().flatten()) >= (Some(2_u32), Some(38))
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_live_bytes(heap: u32) -> usize {
    usage::of(&[checked(heap)]).live
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_resident_bytes(heap: u32) -> usize {
    usage::resident_bytes(checked(heap))
}
