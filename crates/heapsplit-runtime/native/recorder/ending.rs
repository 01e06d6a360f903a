//! Writing the profile, however the process ends. A signal can interrupt any of the recorder, so
//! nothing here relies on getting its lock, or allocates from mimalloc.

use alloc::vec::Vec;
use core::ffi::{CStr, c_char};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr};

use heapsplit_codec::{FIELD_COUNT, Field, Frame, Sums, Tally};

use crate::common::patience::{self, Patience};
use crate::common::{masks, run_from, standstill, sys, warn};
use crate::sites::Sites;
use crate::{census, clock, contexts, falls, file, header, live, resident, shadow, thread, totals};

/// In milliseconds: how long the file may keep the writer waiting, and the writer another thread.
const WRITERS_PATIENCE: u64 = 10_000;
const BYSTANDERS_PATIENCE: u64 = 120_000;

static PROCESS: AtomicI32 = AtomicI32::new(0);
static PATH: AtomicPtr<c_char> = AtomicPtr::new(core::ptr::null_mut());
static WRITING: AtomicBool = AtomicBool::new(false);
static WRITTEN: AtomicBool = AtomicBool::new(false);

pub fn note_process() {
    PROCESS.store(sys::process_id(), Relaxed);
    WRITING.store(false, Relaxed);
    WRITTEN.store(false, Relaxed);
    patience::IS_INTERRUPTED.store(false, Relaxed);
}

pub fn choose_destination() {
    PATH.store(file::destination().into_raw(), Relaxed);
}

run_from!(".fini_array.00102", heapsplit_record_finish);

/// The program also calls this before `_exit` and `exec`.
#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_finish() {
    finish(false);
}

/// `is_urgent` says that a signal is ending the process.
pub fn finish(is_urgent: bool) {
    // The child of `vfork` shares its parent's memory, and must leave it alone.
    let path = PATH.load(Relaxed);
    if sys::process_id() != PROCESS.load(Relaxed) || path.is_null() {
        return;
    }
    masks::with_all_blocked(|| {
        if WRITING.swap(true, AcqRel) {
            return wait_for_writer(is_urgent);
        }
        let mut patience = Patience::new(WRITERS_PATIENCE);
        match (!is_idle_child()).then(Sites::read) {
            // SAFETY: `choose_destination` leaked this string.
            Some(Ok(sites)) => file::add_run(
                unsafe { CStr::from_ptr(path) },
                gather(sites),
                &mut patience,
            ),
            Some(Err(_)) => warn(format_args!(
                "the program's table of calls is damaged; build it again"
            )),
            None => {}
        }
        WRITTEN.store(true, Release);
    });
}

fn wait_for_writer(is_urgent: bool) {
    patience::IS_INTERRUPTED.fetch_or(is_urgent, Relaxed);
    let patience = Patience::new(BYSTANDERS_PATIENCE);
    while !WRITTEN.load(Acquire) && patience.check_own().is_ok() {
        sys::sleep_for(patience::STEP);
    }
}

/// A child that only starts another program says nothing about the heap.
fn is_idle_child() -> bool {
    header::has_inherited() && run_bytes() == 0 && clock::covered_work() <= 2
}

fn run_bytes() -> u64 {
    clock::reported_bytes() + thread::all().map(|it| it.bytes.unreported()).sum::<u64>()
}

/// Other threads wait meanwhile, or a block that one freed could count twice or not at all.
fn gather(sites: Sites) -> Tally<'static> {
    thread::stop_others();
    resident::measure(thread::unreported_live);
    falls::finish();
    thread::all().for_each(|it| it.totals.flush());
    let (run_bytes, now) = (run_bytes(), clock::millis());
    live::for_each(|address, header| {
        let usage = shadow::usage(address, header.size(), false);
        totals::of(header.context()).add_block(header, &usage, run_bytes, now);
    });
    let profile = spell_out(sites, run_bytes);
    standstill::end();
    profile
}

fn spell_out(mut sites: Sites, run_bytes: u64) -> Tally<'static> {
    let (mut profile, mut stack) = (Tally::default(), Vec::new());
    for context in 0..contexts::count() {
        let totals = totals::of(context);
        if totals.is_used() || census::sums(context).any(|it| it.1 != 0) {
            let is_cut = sites.spell(context as u32, &mut profile, &mut stack);
            let fields = totals.fields(run_bytes, is_cut, sites.ends_in_library(context as u32));
            profile.add(&stack, &sums_of(fields.chain(census::sums(context))));
        }
    }
    // Any one context can carry the run's own figures. A program may have allocated nothing at all.
    if stack.is_empty() && resident::fields().next().is_some() {
        stack.push(profile.intern(Frame::default()));
    }
    if !stack.is_empty() {
        let counts = [
            (Field::WatchedRuns, 1),
            (Field::Falls, census::fall_count()),
        ];
        profile.add(&stack, &sums_of(resident::fields().chain(counts)));
    }
    profile
}

fn sums_of(fields: impl Iterator<Item = (Field, u64)>) -> Sums {
    let mut sums = [0; FIELD_COUNT];
    fields.for_each(|(field, sum)| sums[field as usize] = sum);
    sums
}
