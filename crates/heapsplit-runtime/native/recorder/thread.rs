//! Each thread's stack of call sites, and its own totals, so that recording needs no locks.

use core::cell::Cell;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::common::{die, sys, thread_local_symbol};
use crate::contexts::{self, MAX_CONTEXTS};
use crate::totals::Totals;
use crate::{clock, reserve};

/// Deeper calls share the last slot.
const MAX_DEPTH: usize = 1 << 22;
const CACHE_SIZE: usize = 1 << 12;
/// Above the site's number, a slot counts the tail calls in a row that led to it.
const SITE_MASK: u32 = (1 << 28) - 1;

/// One call in progress. The program stores both fields at once, the context as 0.
#[repr(C)]
struct Slot {
    site: Cell<u32>,
    /// The context that ends with this call, once it is known.
    context: Cell<u32>,
}

/// Handed on when its thread ends, and never freed. All zeros is a valid value.
#[repr(C)]
pub struct Recording {
    next: AtomicPtr<Recording>,
    in_use: AtomicBool,
    /// Bytes allocated, but not yet added to the shared clock.
    pub unreported_bytes: Cell<u64>,
    /// The change in live bytes that `falls` has not heard of yet.
    pub unreported_live: Cell<i64>,
    /// Recent answers of `contexts::child`, each after its two arguments.
    cache: [Cell<[u32; 3]>; CACHE_SIZE],
    /// A tail call looks at the slot before its own.
    before_stack: Slot,
    stack: [Slot; MAX_DEPTH],
    pub totals: [Totals; MAX_CONTEXTS],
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
    let mut key = 0;
    if sys::pthread_key_create(&mut key, detach) != 0 {
        die(format_args!("no thread-local key is left"));
    }
    KEY.store(key, Relaxed);
}

pub fn all() -> impl Iterator<Item = &'static Recording> {
    // SAFETY: recordings are never freed.
    let follow = |link: &AtomicPtr<Recording>| unsafe { link.load(Acquire).as_ref() };
    core::iter::successors(follow(&RECORDINGS), move |it| follow(&it.next))
}

#[inline(always)]
pub fn current() -> &'static Recording {
    // SAFETY: only this thread uses its variable, and recordings are never freed.
    unsafe { (*thread()).recording.as_ref() }.unwrap_or_else(attach)
}

#[cold]
fn attach() -> &'static Recording {
    crate::start();
    let recording = claim();
    let stack = recording.stack.as_ptr();
    // SAFETY: only this thread uses its variable.
    let thread = unsafe { &mut *thread() };
    (thread.top, thread.limit) = (stack, stack.wrapping_add(MAX_DEPTH - 1));
    thread.recording = recording;
    sys::pthread_setspecific(KEY.load(Relaxed), 1);
    recording
}

fn add_recording() -> &'static Recording {
    let address = reserve::<Recording>(1);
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
extern "C" fn detach(_: usize) {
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
    // SAFETY: only this thread uses its variable, and recordings are never freed.
    let own = unsafe { (*thread()).recording.as_ref() };
    let recording = own.unwrap_or_else(claim);
    let result = action(recording);
    if own.is_none() {
        recording.in_use.store(false, Release);
    }
    result
}

#[cold]
fn claim() -> &'static Recording {
    all()
        .find(|it| !it.in_use.swap(true, Acquire))
        .unwrap_or_else(add_recording)
}

pub fn forget_totals() {
    for recording in all() {
        recording.totals[..contexts::count()]
            .iter()
            .for_each(Totals::clear);
        recording.unreported_bytes.set(0);
    }
}

/// The slot for a function that starts on a new thread, or on a full stack.
#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_slot() -> *const Slot {
    let errno = sys::errno();
    current();
    sys::set_errno(errno);
    // SAFETY: only this thread uses its variable.
    unsafe { (*thread()).top.min((*thread()).limit) }
}

#[unsafe(no_mangle)]
extern "C" fn heapsplit_record_work() {
    // SAFETY: only this thread uses its variable.
    unsafe { (*thread()).steps_left = clock::STEPS_PER_REPORT as i64 };
    let errno = sys::errno();
    clock::add_work();
    sys::set_errno(errno);
}

/// Counts work that the program's own loops do not show.
#[inline(always)]
pub fn spend(steps: usize) {
    // SAFETY: only this thread uses its variable.
    let left = unsafe { &mut (*thread()).steps_left };
    *left -= steps as i64;
    if *left < 0 {
        heapsplit_record_work();
    }
}

impl Recording {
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
