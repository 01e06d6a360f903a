//! The tables of call sites: one for each module of the executable, and of the libraries that it loads.
//!
//! A module counts its sites from 1. Here each is given a range of the process's numbers.

use alloc::boxed::Box;
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

/// What a module puts in the section `heapsplit_sites`.
#[repr(C)]
pub struct Record {
    /// What its probes add to a site's number.
    before: usize,
    count: usize,
    table: *const u8,
    size: usize,
}

/// So that the section is there even if no module has a site.
#[unsafe(link_section = "heapsplit_sites")]
static mut NO_SITES: Record = Record {
    before: 0,
    count: 0,
    table: core::ptr::null(),
    size: 0,
};

unsafe extern "C" {
    static mut __start_heapsplit_sites: Record;
    static mut __stop_heapsplit_sites: Record;
}

pub struct Table {
    pub before: usize,
    count: usize,
    pub bytes: &'static [u8],
    pub is_of_library: bool,
    earlier: Option<&'static Table>,
}

static NEWEST: AtomicPtr<Table> = AtomicPtr::new(null_mut());

/// From the highest numbers down.
pub fn all() -> impl Iterator<Item = &'static Table> {
    // SAFETY: a table is never changed or freed once it is listed.
    core::iter::successors(unsafe { NEWEST.load(Acquire).as_ref() }, |it| it.earlier)
}

pub fn start() {
    core::hint::black_box(&raw const NO_SITES);
    // SAFETY: the linker puts these around the executable's records, and no probe has run yet.
    let records = unsafe {
        between(
            &raw mut __start_heapsplit_sites,
            &raw mut __stop_heapsplit_sites,
        )
    };
    records.for_each(|(record, bytes)| record.before = add(bytes, record.count, false));
}

/// Numbers a library's sites. Its tables are copied, since it may be unloaded before the profile is
/// written. If it is loaded again, it gets the numbers that it had.
///
/// # Safety
/// As for [`between`]. Only one thread may do this at a time, as the loader ensures.
pub unsafe fn add_library(first: *mut Record, end: *mut Record) {
    // SAFETY: as the caller promises.
    for (record, bytes) in unsafe { between(first, end) } {
        let known = all().find(|it| it.bytes == bytes).map(|it| it.before);
        record.before = known.unwrap_or_else(|| add(Box::leak(bytes.into()), record.count, true));
    }
}

/// Each record that has sites, with its table.
///
/// # Safety
/// The pointers bound the records of a binary that is loaded, and whose probes are not running.
unsafe fn between(
    first: *mut Record,
    end: *mut Record,
) -> impl Iterator<Item = (&'static mut Record, &'static [u8])> {
    let count = (end.addr() - first.addr()) / size_of::<Record>();
    // SAFETY: as the caller promises.
    let records = unsafe { core::slice::from_raw_parts_mut(core::hint::black_box(first), count) };
    records.iter_mut().filter(|it| it.count > 0).map(|record| {
        // SAFETY: a module defines its record and its table together.
        let bytes = unsafe { core::slice::from_raw_parts(record.table, record.size) };
        (record, bytes)
    })
}

/// Returns how many sites come before the table's.
fn add(bytes: &'static [u8], count: usize, is_of_library: bool) -> usize {
    let earlier = all().next();
    let before = earlier.map_or(0, |it| it.before + it.count);
    let table = Table {
        before,
        count,
        bytes,
        is_of_library,
        earlier,
    };
    NEWEST.store(Box::into_raw(Box::new(table)), Release);
    before
}
