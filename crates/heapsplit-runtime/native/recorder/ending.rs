//! Writing the profile, however the process ends. A signal can interrupt any of the recorder, so
//! nothing here relies on getting its lock, or allocates from mimalloc.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::ffi::{CStr, c_char};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr};

use crate::common::{run_from, sys};
use crate::profile::{self, FALL_FIELDS, Frame, Measures, Profile, RUN_FIELDS};
use crate::totals::Totals;
use crate::{blocks, census, clock, contexts, falls, file, libraries, shadow, signals, thread};

/// A stack is cut after this many calls, or a deep recursion would take quadratic space.
const MAX_CALLS: usize = 2048;

unsafe extern "C" {
    /// From the instrumented module: a profile with a context for each call site, whose count is
    /// the site's number, and whose bytes are 1 if it calls a library that keeps blocks to itself.
    static heapsplit_record_sites: u8;
    static heapsplit_record_sites_size: usize;
}

static PROCESS: AtomicI32 = AtomicI32::new(0);
static PATH: AtomicPtr<c_char> = AtomicPtr::new(core::ptr::null_mut());
static WRITING: AtomicBool = AtomicBool::new(false);
static WRITTEN: AtomicBool = AtomicBool::new(false);

pub fn note_process() {
    PROCESS.store(sys::getpid(), Relaxed);
    WRITING.store(false, Relaxed);
    WRITTEN.store(false, Relaxed);
}

// The environment cannot be read any earlier.
run_from!(".init_array.00100", prepare);

extern "C" fn prepare() {
    PATH.store(file::destination().into_raw(), Relaxed);
    signals::start();
}

run_from!(".fini_array.00102", heapsplit_record_finish);

/// The program also calls this before `_exit` and `exec`.
#[unsafe(no_mangle)]
pub extern "C" fn heapsplit_record_finish() {
    // The child of `vfork` shares its parent's memory, and must leave it alone.
    let path = PATH.load(Relaxed);
    if sys::getpid() != PROCESS.load(Relaxed) || path.is_null() {
        return;
    }
    sys::with_signals_blocked(|| {
        if WRITING.swap(true, AcqRel) {
            while !WRITTEN.load(Acquire) {
                sys::sched_yield();
            }
            return;
        }
        if !is_idle_child() {
            // SAFETY: `prepare` leaked this string.
            file::add_run(unsafe { CStr::from_ptr(path) }, gather());
        }
        WRITTEN.store(true, Release);
    });
}

/// A child that only starts another program says nothing about the heap.
fn is_idle_child() -> bool {
    blocks::has_inherited() && run_bytes() == 0 && clock::covered_work() <= 2
}

fn run_bytes() -> u64 {
    clock::reported_bytes()
        + thread::all()
            .map(|it| it.unreported_bytes.get())
            .sum::<u64>()
}

fn gather() -> Profile<'static> {
    falls::finish();
    let (run_bytes, now) = (run_bytes(), clock::millis());
    let mut live: BTreeMap<usize, Totals> = BTreeMap::new();
    blocks::for_each_live(|address, header| {
        let usage = shadow::usage(address, header.size(), false);
        live.entry(header.context())
            .or_default()
            .add_block(header, &usage, run_bytes, now);
    });
    let ended = thread::all().flat_map(|it| it.totals[..contexts::count()].iter().enumerate());
    let live = live.iter().map(|(&context, totals)| (context, totals));

    let (mut profile, mut sites, mut stack) = (Profile::default(), Sites::read(), Vec::new());
    for (context, totals) in ended.chain(live).filter(|it| it.1.is_used()) {
        let truncated = sites.spell(context as u32, &mut profile, &mut stack);
        let least_windows = match sites.ends_in_library(context as u32) {
            true => libraries::active_windows(),
            false => 0,
        };
        profile.add(
            &stack,
            &totals.measures(run_bytes, truncated, least_windows),
        );
    }
    if !stack.is_empty() {
        // Any one context can carry the run's counts.
        let mut counts = Measures::default();
        counts[RUN_FIELDS].copy_from_slice(&[1, census::fall_count()]);
        profile.add(&stack, &counts);
    }
    for context in 0..contexts::count() {
        let mut sums = Measures::default();
        sums[FALL_FIELDS].copy_from_slice(&census::sums(context));
        if sums != Measures::default() {
            sites.spell(context as u32, &mut profile, &mut stack);
            profile.add(&stack, &sums);
        }
    }
    profile
}

#[derive(Clone, Default)]
struct Site {
    /// Outermost first.
    frames: Vec<Frame<'static>>,
    /// The frames' indexes in the profile, once they are used.
    indexes: Vec<u32>,
    calls_library: bool,
}

struct Sites(Vec<Site>);

impl Sites {
    fn read() -> Self {
        // SAFETY: the module defines the table and its size together.
        let table = unsafe {
            core::slice::from_raw_parts(
                &raw const heapsplit_record_sites,
                heapsplit_record_sites_size,
            )
        };
        let mut sites: Vec<Site> = Vec::new();
        profile::read(table, |frames, &[number, calls_library, ..]| {
            sites.resize(sites.len().max(number as usize + 1), Default::default());
            sites[number as usize].frames = frames.to_vec();
            sites[number as usize].calls_library = calls_library > 0;
        });
        Self(sites)
    }

    fn ends_in_library(&self, context: u32) -> bool {
        let site = contexts::split(context).and_then(|(_, site)| self.0.get(site as usize));
        site.is_some_and(|it| it.calls_library)
    }

    /// Puts a context's frames in `stack`, outermost first, and returns whether it was cut.
    fn spell(
        &mut self,
        mut context: u32,
        profile: &mut Profile<'static>,
        stack: &mut Vec<u32>,
    ) -> bool {
        stack.clear();
        for _ in 0..MAX_CALLS {
            let Some((parent, site)) = contexts::split(context) else {
                break;
            };
            if let Some(Site {
                frames, indexes, ..
            }) = self.0.get_mut(site as usize)
            {
                indexes.extend(frames[indexes.len()..].iter().map(|&it| profile.intern(it)));
                stack.extend(indexes.iter().rev());
            }
            context = parent;
        }
        // libc called the outermost function, which tells the matcher that the stack is whole.
        if context == contexts::ROOT || stack.is_empty() {
            stack.push(profile.intern(Frame::default()));
        }
        stack.reverse();
        context != contexts::ROOT
    }
}
