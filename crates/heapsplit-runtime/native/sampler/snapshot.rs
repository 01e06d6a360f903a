//! The run so far as a profile, in a file of this process's own.

use alloc::vec::Vec;
use alloc::{format, vec};
use core::ffi::CStr;
use core::hash::BuildHasher;

use heapsplit_codec::{ADDRESSES, FIELD_COUNT, Field, Frame, RUN_SHARE_SCALE, Sums, Timeline};
use rustc_hash::FxBuildHasher;
use rustix::fs::{self, Mode, OFlags};
use rustix::io::{Errno, Result};

use crate::base::output::{self, Path};
use crate::base::{PAGE_SIZE, sys};
use crate::clock::Clock;
use crate::contexts::Context;
use crate::samples::Figures;
use crate::state::{self, State, end_life};
use crate::{memory, settings, usage, warnings};

/// A process with fewer samples, such as a shell, leaves no file.
pub const LEAST_SAMPLES: u64 = 8;
/// Below this, stacks and static data can be most of any process.
const LEAST_RESIDENT: u64 = 8 << 20;
/// Each context is taken to have this many more watched blocks, which were always busy. So it takes
/// several idle ones to make it cold, and with none it never is.
const BUSY_BLOCKS: f64 = 2.0;
/// The stored unit of bytes times work. It keeps years of a large heap within 64 bits.
const WINDOW_UNIT: f64 = 65_536.0;

struct Snapshot {
    frames: Vec<Frame<'static>>,
    contexts: Vec<(&'static [u32], Sums)>,
    timeline: Timeline,
    start: u64,
}

/// After the last one, no other is written.
pub fn write(is_last: bool) {
    let Some(process) = memory::process().filter(|_| memory::has_room()) else {
        return;
    };
    process.writer.hold(|has_ended| {
        let resident = anonymous_resident().unwrap_or(0);
        let take =
            |state: &mut State| (state.taken >= LEAST_SAMPLES).then(|| take(state, resident));
        if !core::mem::replace(has_ended, *has_ended || is_last)
            && let Some(snapshot) = state::with(take).flatten()
            && let Err(error) = save(&snapshot)
        {
            warnings::note_failure(error);
        }
    });
}

fn take(state: &mut State, resident: u64) -> Snapshot {
    state.note_resident(resident);
    let samples = &mut state.samples;
    let reading_age = state.watch.refresh(samples.live_on_pages, samples);
    let has_reading = reading_age.is_some();
    let mut tracker = samples.timeline.clone();
    reading_age.inspect(|&age| tracker.add_fall(age.into()));
    let mut all: Vec<_> = state
        .contexts
        .all
        .iter()
        .map(|it| (it.clone(), 0))
        .collect();
    for (block, sample) in &samples.alive {
        let (context, alive) = &mut all[sample.context as usize];
        end_life(context, sample, state.watched.get(block), &samples.clock);
        *alive += sample.weight;
    }
    let stored = |((context, alive), index): (&(Context, u64), u32)| {
        let mut figures = samples.sums.get(&index).copied().unwrap_or_default();
        let reading = samples.reading.get(&index).filter(|_| has_reading);
        reading.into_iter().for_each(|it| figures.add(it));
        (
            context.stack,
            sums(context, *alive, &figures, &samples.clock),
        )
    };
    let mut contexts: Vec<_> = all.iter().zip(0..).map(stored).collect();

    // Any one context can carry the run's own figures.
    let is_measured = u64::from(state.most_resident >= LEAST_RESIDENT);
    for (field, value) in [
        (Field::WatchedRuns, 1),
        (Field::Falls, samples.falls + u64::from(has_reading)),
        (Field::MeasuredRuns, is_measured),
        (Field::Resident, is_measured * state.most_resident),
        (
            Field::ResidentSeen,
            is_measured * state.most_live.min(state.most_resident),
        ),
    ] {
        contexts[0].1[field as usize] = value;
    }
    let frame = |&(module, address): &(u32, u32)| {
        let name = state.stacks.modules[module as usize].label;
        Frame {
            function: FxBuildHasher.hash_one(name),
            line_offset: address,
            name,
            ..Frame::default()
        }
    };
    Snapshot {
        frames: state.contexts.calls.iter().map(frame).collect(),
        contexts,
        timeline: tracker.timeline(),
        start: state.start,
    }
}

fn sums(context: &Context, alive: u64, falls: &Figures, clock: &Clock) -> Sums {
    let (blocks, bytes) = ((libm::round(context.blocks) as u64).max(1), context.bytes);
    // The format has sums over blocks, and these means are weighted by size.
    let over_blocks = |sum: f64| (sum / bytes as f64 * blocks as f64) as u64;
    let share = |sum: f64| over_blocks(RUN_SHARE_SCALE * sum / clock.bytes as f64);
    let assumed = BUSY_BLOCKS * usage::INTERVAL as f64 * (clock.work + 1) as f64;
    let windows = |sum: f64| ((sum + assumed) / WINDOW_UNIT) as u64;
    let mut sums = [0; FIELD_COUNT];
    for (field, sum) in [
        (Field::Count, blocks),
        (Field::Bytes, bytes),
        (Field::TruncatedBytes, bytes * u64::from(context.is_cut)),
        (Field::Lifetime, over_blocks(1000.0 * context.lifetimes[1])),
        (Field::LifetimeBlocks, blocks),
        (Field::RunShare, share(context.lifetimes[0])),
        (Field::RunShareBlocks, blocks),
        (
            Field::Surviving,
            alive + context.freed_up_to(clock.epoch).iter().sum::<u64>(),
        ),
        (Field::SurvivingBytes, bytes),
        (Field::WindowsTouched, windows(context.touched)),
        (Field::Windows, windows(context.watched)),
        (Field::Birth, share(context.births[0])),
        (
            Field::BirthSquared,
            share(context.births[1] / clock.bytes as f64),
        ),
        (Field::BirthBlocks, blocks),
        (Field::WatchedBytes, bytes),
        (Field::AtPeaks, falls.at_peak),
        (Field::AtTroughs, falls.at_trough),
        (Field::Gone, falls.gone),
        (Field::Pinned, falls.pinned),
        (Field::PinnedByStragglers, falls.pinned_by_stragglers),
        (Field::Samples, context.samples),
        (Field::SamplesAtTroughs, falls.samples_at_trough),
    ] {
        sums[field as usize] = sum;
    }
    sums
}

fn save(snapshot: &Snapshot) -> Result<()> {
    let contexts = snapshot.contexts.iter().map(|(stack, sums)| (*stack, sums));
    let data = heapsplit_codec::encode(
        ADDRESSES,
        &snapshot.frames,
        contexts.collect(),
        |&&it| it,
        &snapshot.timeline,
    );
    _ = fs::mkdir(settings::folder().as_c_str(), Mode::from_raw_mode(0o777));
    // A process's id means something only within its namespace.
    let namespace = fs::stat(c"/proc/self/ns/pid").map_or(0, |it| it.st_ino);
    let name = format!(
        "{}-{namespace}-{}.samples",
        snapshot.start,
        sys::process_id()
    );
    output::replace(in_folder(&name)?.as_c_str(), &data)
}

pub fn in_folder(name: &str) -> Result<Path> {
    let mut path = settings::folder();
    let parts = [b"/", name.as_bytes()];
    parts
        .iter()
        .try_for_each(|it| path.push(it))
        .map_err(|_| Errno::NAMETOOLONG)?;
    Ok(path)
}

pub fn anonymous_resident() -> Option<u64> {
    const PATH: &CStr = c"/proc/thread-self/statm";
    let file = fs::open(PATH, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut text = vec![0; 256];
    let length = rustix::io::read(file, &mut text[..]).ok()?;
    let mut pages = str::from_utf8(&text[..length]).ok()?.split(' ').skip(1);
    let mut next = || pages.next()?.parse::<u64>().ok();
    Some(next()?.saturating_sub(next()?) * PAGE_SIZE as u64)
}
