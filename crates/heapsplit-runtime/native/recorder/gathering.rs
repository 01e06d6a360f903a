//! Turning the counts into a profile. That uses them up, so a process does it once.

use alloc::vec::Vec;

use heapsplit_codec::{FIELD_COUNT, Field, Frame, Sums, Tally};

use crate::common::{standstill, warn};
use crate::sites::Sites;
use crate::{census, clock, contexts, falls, header, live, resident, shadow, thread, totals};

/// `None` if there is nothing to write.
pub fn run() -> Option<Tally<'static>> {
    let sites = (!is_idle_child()).then(Sites::read)?;
    let complain = |_: &_| {
        warn(format_args!(
            "the program's table of calls is damaged; build it again"
        ))
    };
    sites.inspect_err(complain).ok().map(gather)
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
    let timeline = falls::finish();
    thread::all().for_each(|it| it.totals.flush());
    let (run_bytes, now) = (run_bytes(), clock::millis());
    live::for_each(|address, header| {
        let usage = shadow::usage(address, header.size(), false);
        totals::of(header.context()).add_block(header, &usage, run_bytes, now);
    });
    let mut profile = spell_out(sites, run_bytes);
    profile.add_timeline(timeline);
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
            let mut sums = sums_of(fields.chain(census::sums(context)));
            if sites.passes_library(context as u32) {
                sums[Field::LibraryBytes as usize] = sums[Field::Bytes as usize];
            }
            profile.add(&stack, &sums);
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
