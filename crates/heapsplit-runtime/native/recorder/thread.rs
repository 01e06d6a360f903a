//! Each thread's stack of call sites, and its own totals, so that recording needs no locks.

use core::cell::Cell;
use core::ffi::c_void;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, compiler_fence};

use crate::clock::OwnBytes;
use crate::common::{die, standstill, sys, thread_local_symbol};
use crate::falls::OwnLive;
use crate::{contexts, space, totals};

/// Deeper calls share the last slot.
const MAX_DEPTH: usize = 1 << 22;
const CACHE_SIZE: usize = 1 << 12;
/// Above the site's number, a slot counts the tail calls in a row that led to it.
const SITE_MASK: u32 = (1 << 28) - 1;

/// One call in progress. The program stores both fields at once, the context as 0.
#[repr(C)]
pub struct Slot {
    site: Cell<u32>,
    /// The context that ends with this call, once it is known.
    context: Cell<u32>,
}

/// Handed on when its thread ends, and never freed. All zeros is a valid value.
#[repr(C)]
pub struct Recording {
    next: AtomicPtr<Recording>,
    in_use: AtomicBool,
    /// Whether its thread is allocating or freeing.
    is_inside: AtomicBool,
    pub bytes: OwnBytes,
    pub live: OwnLive,
    /// Recent answers of `contexts::child`, each after its two arguments.
    cache: [Cell<[u32; 3]>; CACHE_SIZE],
    /// A tail call looks at the slot before its own.
    before_stack: Slot,
    stack: [Slot; MAX_DEPTH],
    pub totals: totals::Cache,
}

/// `heapsplit-llvm` knows the first three fields.
#[repr(C)]
struct Thread {
    /// The first free slot.
    top: *const Slot,
    /// A function that starts with `top` at or past this asks `heapsplit_record_slot` instead.
    limit: *const Slot,
    /// Steps of work until `heapsplit_record_work` is called.
    steps_left: i64,
    recording: *const Recording,
}

thread_local_symbol!("heapsplit_record_thread", thread, Thread);

static RECORDINGS: AtomicPtr<Recording> = AtomicPtr::new(null_mut());
static KEY: AtomicU32 = AtomicU32::new(0);

pub fn start() {
    let key = sys::watch_thread_endings(detach);
    KEY.store(
        key.unwrap_or_else(|| die(format_args!("no thread-local key is left"))),
        Relaxed,
    );
}

pub fn all() -> impl Iterator<Item = &'static Recording> {
    // SAFETY: recordings are never freed.
    let follow = |link: &AtomicPtr<Recording>| unsafe { link.load(Acquire).as_ref() };
    core::iter::successors(follow(&RECORDINGS), move |it| follow(&it.next))
}

#[inline(always)]
pub fn own() -> Option<&'static Recording> {
    // SAFETY: only this thread uses its variable, and recordings are never freed.
    unsafe { (*thread()).recording.as_ref() }
}

#[cold]
pub fn attach() -> &'static Recording {
    let recording = claim();
    let stack = recording.stack.as_ptr();
    // SAFETY: only this thread uses its variable.
    let thread = unsafe { &mut *thread() };
    (thread.top, thread.limit) = (stack, stack.wrapping_add(MAX_DEPTH - 1));
    thread.recording = recording;
    sys::await_ending(KEY.load(Relaxed));
    recording
}

fn add_recording() -> &'static Recording {
    let address = space::take::<Recording>(1);
    // SAFETY: it is zeroed, and is never unmapped.
    let recording = unsafe { &*address };
    recording.in_use.store(true, Relaxed);
    RECORDINGS.update(Release, Relaxed, |first| {
        recording.next.store(first, Relaxed);
        address
    });
    recording
}

/// Later destructors may attach again, and glibc then calls this once more.
extern "C" fn detach(_: *mut c_void) {
    // SAFETY: only this thread uses its variable, and recordings are never freed.
    unsafe {
        let recording = (*thread()).recording.as_ref();
        thread().write_bytes(0, 1);
        recording.inspect(|it| it.in_use.store(false, Release));
    }
}

/// The recording for a `free`. glibc frees after the last destructor, which must not attach.
#[inline(always)]
pub fn borrow<T>(action: impl FnOnce(&'static Recording) -> T) -> T {
    let own = own();
    let recording = own.unwrap_or_else(claim);
    let result = recording.inside(|| action(recording));
    if own.is_none() {
        recording.in_use.store(false, Release);
    }
    result
}

#[cold]
fn claim() -> &'static Recording {
    all()
        .find(|it| !it.in_use.load(Relaxed) && !it.in_use.swap(true, Acquire))
        .unwrap_or_else(add_recording)
}

fn others() -> impl Iterator<Item = &'static Recording> {
    all().filter(|&it| own().is_none_or(|own| !core::ptr::eq(it, own)))
}

/// Waits until no other thread is allocating or freeing, and keeps it so until [`standstill::end`].
pub fn stop_others() {
    standstill::begin(|| {}, || others().all(|it| !it.is_inside.load(Acquire)));
}

/// In the child of a `fork`, frees the recordings of the threads that were left behind.
pub fn forget_others() {
    for recording in others() {
        recording.is_inside.store(false, Relaxed);
        recording.in_use.store(false, Relaxed);
    }
}

/// The change in live bytes that threads have not reported.
pub fn unreported_live() -> i64 {
    all().map(|it| it.live.unreported()).sum()
}

/// The slot for this thread's next call. The thread has a recording.
pub fn free_slot() -> *const Slot {
    // SAFETY: only this thread uses its variable.
    unsafe { (*thread()).top.min((*thread()).limit) }
}

/// Counts steps of work, and says whether it is time to report them.
#[inline(always)]
pub fn spend(steps: usize) -> bool {
    // SAFETY: only this thread uses its variable.
    let left = unsafe { &mut (*thread()).steps_left };
    *left -= steps as i64;
    *left < 0
}

pub fn allow(steps: u64) {
    // SAFETY: only this thread uses its variable.
    unsafe { (*thread()).steps_left = steps as i64 };
}

impl Recording {
    /// Runs an action that allocates or frees, outside any [`standstill`].
    #[inline(always)]
    pub fn inside<T>(&self, action: impl FnOnce() -> T) -> T {
        let was_inside = self.is_inside.load(Relaxed);
        if self.mark_inside() && !was_inside {
            self.wait_outside();
        }
        let result = action();
        self.is_inside.store(was_inside, Release);
        result
    }

    /// Says whether there is a standstill.
    #[inline(always)]
    fn mark_inside(&self) -> bool {
        self.is_inside.store(true, Relaxed);
        // The processor's half of this fence is the stopper's barrier.
        compiler_fence(SeqCst);
        standstill::is_on()
    }

    #[cold]
    fn wait_outside(&self) {
        loop {
            self.is_inside.store(false, Release);
            let has_ended = standstill::wait();
            if !self.mark_inside() || !has_ended {
                return;
            }
        }
    }

    /// The context of the calls in progress. Only those made since the last time are looked up.
    #[inline]
    pub fn context(&self) -> u32 {
        // SAFETY: only this thread uses its variable.
        let offset = unsafe { (*thread()).top }
            .addr()
            .wrapping_sub(self.stack.as_ptr().addr());
        // A coroutine that moved here from another thread still uses that thread's stack.
        let calls = self
            .stack
            .get(..offset / size_of::<Slot>())
            .unwrap_or_default();
        let known = calls.iter().rposition(|slot| slot.context.get() != 0);
        let mut context = known.map_or(contexts::ROOT, |at| calls[at].context.get());
        for slot in &calls[known.map_or(0, |at| at + 1)..] {
            context = self.child(context, slot.site.get() & SITE_MASK);
            slot.context.set(context);
        }
        context
    }

    #[inline(always)]
    fn child(&self, parent: u32, site: u32) -> u32 {
        let entry = &self.cache[contexts::hash(parent, site) % CACHE_SIZE];
        match entry.get() {
            [a, b, child] if (a, b) == (parent, site) => child,
            _ => {
                let child = contexts::child(parent, site);
                entry.set([parent, site, child]);
                child
            }
        }
    }
}
