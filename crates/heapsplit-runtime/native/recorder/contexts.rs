//! The tree of calling contexts. It only grows, so it can be read without the lock.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use crate::{lock, space};

pub const MAX_CONTEXTS: usize = 1 << 22;
/// The empty stack.
pub const ROOT: u32 = 0;
/// Stands for the outer calls of a stack that did not fit the tree.
pub const CUT: u32 = 1;
/// Kept free for the innermost calls of such stacks.
const SPARE: usize = 1 << 18;
const BUCKETS: usize = 1 << 20;

struct Node {
    parent: AtomicU32,
    site: AtomicU32,
    next_in_bucket: AtomicU32,
}

struct Tree {
    buckets: [AtomicU32; BUCKETS],
    nodes: [Node; MAX_CONTEXTS],
}

static TREE: AtomicPtr<Tree> = AtomicPtr::new(core::ptr::null_mut());
static COUNT: AtomicUsize = AtomicUsize::new(CUT as usize + 1);

pub fn start() {
    TREE.store(space::take(1), Relaxed);
}

fn tree() -> &'static Tree {
    // SAFETY: `start` has run, and all zeros is a valid tree.
    unsafe { &*TREE.load(Relaxed) }
}

pub fn count() -> usize {
    COUNT.load(Acquire)
}

/// The parent and the innermost call site, for any context but `ROOT` and `CUT`.
pub fn split(context: u32) -> Option<(u32, u32)> {
    let node = &tree().nodes[context as usize];
    (context > CUT).then(|| (node.parent.load(Relaxed), node.site.load(Relaxed)))
}

#[inline(always)]
pub fn hash(parent: u32, site: u32) -> usize {
    let key = u64::from(parent) << 32 | u64::from(site);
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
}

#[inline(never)]
pub fn child(parent: u32, site: u32) -> u32 {
    find(parent, site).unwrap_or_else(|| {
        let parent = if count() < MAX_CONTEXTS - SPARE {
            parent
        } else {
            CUT
        };
        find(parent, site)
            .or_else(|| lock::with(|| find(parent, site).or_else(|| add(parent, site)))?)
            .unwrap_or(CUT)
    })
}

fn find(parent: u32, site: u32) -> Option<u32> {
    let mut context = tree().buckets[hash(parent, site) % BUCKETS].load(Acquire);
    while split(context)? != (parent, site) {
        context = tree().nodes[context as usize].next_in_bucket.load(Relaxed);
    }
    Some(context)
}

fn add(parent: u32, site: u32) -> Option<u32> {
    let context = count();
    let node = tree().nodes.get(context)?;
    let bucket = &tree().buckets[hash(parent, site) % BUCKETS];
    node.parent.store(parent, Relaxed);
    node.site.store(site, Relaxed);
    node.next_in_bucket.store(bucket.load(Relaxed), Relaxed);
    COUNT.store(context + 1, Release);
    bucket.store(context as u32, Release);
    Some(context as u32)
}
