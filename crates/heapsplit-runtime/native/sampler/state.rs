//! All that the sampler knows of this process, under one lock.

use alloc::boxed::Box;
use core::sync::atomic::Ordering::Relaxed;

use crate::base::falls::Watch;
use crate::base::sys;
use crate::contexts::{Context, Contexts};
use crate::samples::{Sample, Samples};
use crate::thread::{self, INTERVAL, LEAST_INTERVAL};
use crate::unwinding::{Stacks, Start};
use crate::usage::{self, Sight, Watched};
use crate::{Map, clock, memory};

/// The interval is chosen again after this many samples.
const SAMPLES_PER_CHOICE: u64 = 512;
/// It doubles if those took less than this many milliseconds, and halves at four times as long.
const FASTEST_MILLIS: u64 = 50;
const LARGEST_INTERVAL: u64 = 16 << 20;
/// A heap with more samples than this gets a larger interval, up to that of the watched blocks.
const ENOUGH_ALIVE: u64 = 16_384;

pub struct State {
    pub stacks: Stacks,
    pub contexts: Contexts,
    pub samples: Samples,
    pub watched: Map<usize, Watched>,
    pub watch: Watch,
    pub taken: u64,
    /// This grows whenever a snapshot would say something new.
    pub changes: u64,
    /// The process's largest anonymous resident memory, and its largest heap.
    pub most_resident: u64,
    pub most_live: u64,
    /// The time of day in milliseconds, which tells processes of one id apart.
    pub start: u64,
    /// The milliseconds and the live bytes when the interval was last chosen.
    last_choice: (u64, u64),
}

/// The caller is [inside](thread::inside), or is the background thread. `None` if the sampler is off.
pub fn with<T>(action: impl FnOnce(&mut State) -> T) -> Option<T> {
    let process = memory::process()?;
    Some(process.state.hold(|state| {
        if state.is_null() {
            process.id.store(sys::process_id() as u32, Relaxed);
            *state = Box::into_raw(State::new()).cast();
        }
        // SAFETY: it was made above, and only the lock's holder uses it.
        let state = unsafe { &mut *state.cast::<State>() };
        state.samples.clock.update();
        action(state)
    }))
}

impl State {
    #[cold]
    fn new() -> Box<Self> {
        thread::reseed();
        Box::new(Self {
            stacks: Stacks::default(),
            contexts: Contexts::default(),
            samples: Samples::default(),
            watched: Map::default(),
            watch: Watch::new(),
            taken: 0,
            changes: 0,
            most_resident: 0,
            most_live: 0,
            start: sys::milliseconds_on(rustix::time::ClockId::Realtime),
            last_choice: (0, 0),
        })
    }

    /// Adds a block that the calling thread has just got.
    pub fn add(&mut self, block: usize, size: u64, weight: u64, sight: Sight, caller: Start) {
        // The allocator may have other ways to free a block than those that we see.
        self.remove(block);
        let is_whole = self.stacks.capture(caller);
        let index = self.contexts.intern(&self.stacks.calls, is_whole);
        let (clock, context) = (
            &mut self.samples.clock,
            &mut self.contexts.all[index as usize],
        );
        clock.bytes += weight;
        let (birth, birth_millis, work) = (clock.bytes, clock.millis as u32, clock.work);
        context.samples += 1;
        context.bytes += weight;
        context.blocks += weight as f64 / size as f64;
        context.births[0] += weight as f64 * birth as f64;
        context.births[1] += weight as f64 * birth as f64 * birth as f64;
        let has_room = self.watched.len() < usage::MOST_WATCHED;
        let watched = match &sight {
            Sight::Own(bytes) if has_room => Watched::new(bytes.clone(), weight, work),
            _ => None,
        };
        let is_hidden = watched.is_none() && !matches!(sight, Sight::NotChosen);
        self.watched.extend(watched.map(|it| (block, it)));
        let sample = Sample {
            context: index,
            size,
            weight,
            birth,
            birth_millis,
            hidden_since: is_hidden.then_some(work as u32),
        };
        self.samples.insert(block, sample);
        self.most_live = self.most_live.max(self.samples.live);
        (self.taken, self.changes) = (self.taken + 1, self.changes + 1);
        if self.taken.is_multiple_of(SAMPLES_PER_CHOICE) {
            self.choose_interval();
        }
        self.observe();
    }

    pub fn remove(&mut self, block: usize) {
        let Some(sample) = self.samples.remove(block) else {
            return;
        };
        let (clock, context) = (
            &self.samples.clock,
            &mut self.contexts.all[sample.context as usize],
        );
        end_life(
            context,
            &sample,
            self.watched.remove(&block).as_ref(),
            clock,
        );
        context.note_freed(sample.weight, clock.epoch);
        self.changes += 1;
        self.observe();
    }

    pub fn observe(&mut self) {
        self.samples.extend_timeline();
        let readings = self.samples.readings;
        self.watch
            .observe(self.samples.live_on_pages, &mut self.samples);
        self.changes += self.samples.readings - readings;
    }

    pub fn note_resident(&mut self, bytes: u64) {
        self.most_resident = self.most_resident.max(bytes);
        self.samples.extend_timeline();
        self.samples.timeline.note_resident(bytes);
    }

    /// Each sample has its own weight, so the sums stay unbiased whatever is chosen here.
    fn choose_interval(&mut self) {
        let (now, live) = (self.samples.clock.millis, self.samples.live);
        let ((then, live_then), interval) = (
            core::mem::replace(&mut self.last_choice, (now, live)),
            INTERVAL.load(Relaxed),
        );
        // A heap that grows pays far more for its new pages than for its samples.
        let is_growing = live > live_then + SAMPLES_PER_CHOICE * interval / 2;
        let for_speed = match now - then {
            ..FASTEST_MILLIS if !is_growing => 2 * interval,
            slow if slow >= 4 * FASTEST_MILLIS => interval / 2,
            _ => interval,
        };
        let for_size = (self.samples.live / ENOUGH_ALIVE).clamp(LEAST_INTERVAL, usage::INTERVAL);
        INTERVAL.store(for_speed.clamp(for_size, LARGEST_INTERVAL), Relaxed);
    }
}

/// Adds what is known only once a block is freed, or a snapshot is taken.
pub fn end_life(
    context: &mut Context,
    sample: &Sample,
    watched: Option<&Watched>,
    clock: &clock::Clock,
) {
    let millis = (clock.millis as u32).wrapping_sub(sample.birth_millis);
    context.lifetimes[0] += sample.weight as f64 * (clock.bytes - sample.birth) as f64;
    context.lifetimes[1] += sample.weight as f64 * f64::from(millis);
    let hidden = sample
        .hidden_since
        .map_or(0, |it| (clock.work as u32).wrapping_sub(it));
    let hidden = f64::from(hidden) * sample.weight.max(usage::INTERVAL) as f64;
    let (watched, touched) = watched.map_or((hidden, hidden), |it| it.times(clock.work));
    context.watched += watched;
    context.touched += touched;
}
