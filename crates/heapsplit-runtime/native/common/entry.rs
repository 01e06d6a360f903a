//! The functions that programs call. Each has the contract of its namesake in libc or in Rust's
//! `GlobalAlloc`, which is what makes the calls to `blocks` sound.
//!
//! `heapsplit-llvm` names these symbols and numbers the heaps as `heapsplit.h` does.

use core::ffi::c_int;
use core::ptr::null_mut;

use super::{PAGE_SIZE, export, sys, thread_local_symbol, thread_local_word};
use crate::blocks::{self, HEAP_COUNT};

// The heap for the `malloc` family. A rewritten module sets it around each hinted call, so it
// also reaches `operator new` and whatever else a shared library allocates meanwhile.
thread_local_symbol!("heapsplit_scope", _scope_address, usize);

#[inline(always)]
fn scope() -> usize {
    // SAFETY: only this thread uses its variable.
    unsafe { thread_local_word!("heapsplit_scope", const 0) }
}

/// Users pass any number.
fn checked(heap: u32) -> usize {
    Some(heap as usize)
        .filter(|&it| it < HEAP_COUNT)
        .unwrap_or(0)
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
unsafe extern "C" fn heapsplit_rust_dealloc(block: *mut u8, _size: usize, _alignment: usize) {
    // SAFETY: the block is live.
    unsafe { blocks::free_for_rust(block) }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_malloc(size: usize, heap: u32) -> *mut u8 {
    // SAFETY: the number is checked.
    unsafe { blocks::allocate(size, 0, false, checked(heap)) }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_calloc(count: usize, size: usize, heap: u32) -> *mut u8 {
    match count.checked_mul(size) {
        // SAFETY: the number is checked.
        Some(size) => unsafe { blocks::allocate(size, 0, true, checked(heap)) },
        None => fail(sys::ENOMEM),
    }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_aligned_alloc(alignment: usize, size: usize, heap: u32) -> *mut u8 {
    if !alignment.is_power_of_two() {
        return fail(sys::EINVAL);
    }
    // SAFETY: the number is checked.
    unsafe { blocks::allocate(size, alignment, false, checked(heap)) }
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
        blocks::resize(block, usize::MAX, size, 0, checked(heap))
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
        None => fail(sys::ENOMEM),
    }
});

// The sized forms have more arguments, which are not needed.
export!("free", "__libc_free", "cfree", "free_sized", "free_aligned_sized"; fn(block: *mut u8) -> () {
    // SAFETY: the block is live or null.
    unsafe { blocks::free(block) }
});

export!("aligned_alloc"; fn(alignment: usize, size: usize) -> *mut u8 {
    aligned(alignment, size)
});

export!("posix_memalign"; fn(result: &mut *mut u8, alignment: usize, size: usize) -> c_int {
    if !alignment.is_power_of_two() || alignment < size_of::<usize>() {
        return sys::EINVAL;
    }
    let block = aligned(alignment, size);
    if block.is_null() {
        return sys::ENOMEM;
    }
    *result = block;
    0
});

export!("memalign", "__libc_memalign"; fn(alignment: usize, size: usize) -> *mut u8 {
    aligned(alignment.checked_next_power_of_two().unwrap_or(0), size)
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
