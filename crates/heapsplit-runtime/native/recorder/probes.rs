//! What the probes in an instrumented module call. `heapsplit-llvm` declares these in `probes.ll`.

use crate::thread::{self, Recording, Slot};
use crate::{arena, clock, resident, shadow, start, tables, unseen};

/// A copy counts as one step of work for this many bytes.
const BYTES_PER_STEP: usize = 64;

/// This thread's recording. The loader can allocate before any constructor has run.
#[inline(always)]
pub fn recording() -> &'static Recording {
    thread::own().unwrap_or_else(|| {
        start::start();
        thread::attach()
    })
}

/// Counts work that the program's own loops do not show.
#[inline(always)]
pub fn spend(steps: usize) {
    if thread::spend(steps) {
        heapsplit_record_work();
    }
}

/// The slot for a function that starts on a new thread, or on a full stack.
#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_slot() -> *const Slot {
    recording();
    thread::free_slot()
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_work() {
    thread::allow(clock::STEPS_PER_REPORT);
    if clock::add_work() {
        resident::measure(thread::unreported_live);
    }
}

/// Stands for `memcpy` and its like.
#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_range(address: usize, size: usize) {
    if size != 0 && arena::contains(address, size) {
        shadow::touch_all(address, size);
        spend(size / BYTES_PER_STEP);
    }
}

/// Stands for `write`, `fread` and their like.
#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_transfer(address: usize, size: usize, count: usize) {
    let size = size.saturating_mul(count);
    if size != 0 && arena::contains(address, size) {
        shadow::touch_pages(address, size);
    }
}

/// Stands for `writev` and its like.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_record_vectors(vectors: *const libc::iovec, count: i32) {
    // The kernel refuses these without reading any.
    if vectors.is_null() || !(0..=libc::UIO_MAXIOV).contains(&count) {
        return;
    }
    heapsplit_record_transfer(vectors.addr(), size_of::<libc::iovec>(), count as usize);
    for index in 0..count as usize {
        // SAFETY: the program is about to have the kernel read as many.
        let vector = unsafe { vectors.add(index).read_unaligned() };
        heapsplit_record_transfer(vector.iov_base.addr(), vector.iov_len, 1);
    }
}

/// Stands for `sendmsg` and `recvmsg`.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_record_message(message: Option<&libc::msghdr>) {
    if let Some(message) = message {
        let count = message.msg_iovlen.try_into().unwrap_or(-1);
        // SAFETY: the contracts are the same.
        unsafe { heapsplit_record_vectors(message.msg_iov, count) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_hand(code: usize, pointer: usize) {
    if arena::contains(pointer, 1) {
        unseen::hand(code, pointer);
    }
}

/// A library with probes calls this before its own constructors.
#[unsafe(no_mangle)]
unsafe extern "C" fn heapsplit_record_loaded(
    code: &[usize; 2],
    first: *mut tables::Record,
    end: *mut tables::Record,
) {
    start::start();
    unseen::add_probed(*code);
    // SAFETY: the library passes its own records, from inside the loader.
    unsafe { tables::add_library(first, end) };
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_unloaded(code: &[usize; 2]) {
    unseen::remove_probed(*code);
}
