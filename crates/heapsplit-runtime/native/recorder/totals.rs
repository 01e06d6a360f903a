//! What is summed for each context, and its conversion to a profile's fields.
//!
//! All threads share one table. Each also has a small [`Cache`], so that a `free` needs no atomic
//! instruction, and a thread costs the same however many contexts the others use.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

use heapsplit_codec::{DENSITY_SCALE, Field, RUN_SHARE_SCALE};

use crate::contexts::MAX_CONTEXTS;
use crate::header::Header;
use crate::shadow::Usage;
use crate::{clock, space};

const CACHE_SIZE: usize = 1 << 12;
/// Above its bytes, a count of what ended has the epoch in which it did.
const BYTE_BITS: u32 = 44;

static TABLE: AtomicPtr<Totals> = AtomicPtr::new(null_mut());

#[derive(Clone, Copy)]
enum Whole {
    Count,
    Bytes,
    /// Bytes from before a `fork`, which the parent counts.
    InheritedBytes,
    /// Bytes that code without probes could reach.
    UnseenBytes,
    Accesses,
    LifetimeInMillis,
    LifetimeInBytes,
}

#[derive(Clone, Copy)]
enum Real {
    /// Each block's size times its lifetime in bytes.
    WeightedLifetime,
    /// Accesses per byte per millisecond.
    Density,
    /// Bytes times the work covered by the windows that touched them.
    Touched,
    /// The clock of bytes at each block's birth.
    Birth,
    BirthSquared,
}

/// One context's sums. All zeros is a valid value.
pub struct Totals {
    wholes: [AtomicU64; Whole::LifetimeInBytes as usize + 1],
    reals: [AtomicU64; Real::BirthSquared as usize + 1],
    /// The bytes that ended in each of the latest epochs.
    ended: [AtomicU64; clock::TEARDOWN_EPOCHS as usize],
}

/// One thread's sums for the contexts that it freed from lately. All zeros is a valid value.
pub struct Cache {
    /// For each place, its context plus one.
    owners: [AtomicU32; CACHE_SIZE],
    totals: [Totals; CACHE_SIZE],
}

pub fn start() {
    TABLE.store(space::take(MAX_CONTEXTS), Relaxed);
}

pub fn of(context: usize) -> &'static Totals {
    // SAFETY: `start` has run.
    unsafe { &core::slice::from_raw_parts(TABLE.load(Relaxed), MAX_CONTEXTS)[context] }
}

/// Empties the table, though not the caches.
pub fn clear() {
    // SAFETY: all zeros is a valid value.
    unsafe { space::clear(TABLE.load(Relaxed), MAX_CONTEXTS) };
}

impl Cache {
    #[inline(always)]
    pub fn of(&self, context: usize) -> &Totals {
        let (place, owner) = (context % CACHE_SIZE, context as u32 + 1);
        if self.owners[place].load(Relaxed) != owner {
            self.hand_over(place, owner);
        }
        &self.totals[place]
    }

    /// Moves everything to the table.
    pub fn flush(&self) {
        let used = (0..CACHE_SIZE).filter(|&it| self.owners[it].load(Relaxed) != 0);
        used.for_each(|place| self.hand_over(place, 0));
    }

    #[cold]
    fn hand_over(&self, place: usize, owner: u32) {
        if let Some(context) = self.owners[place].swap(owner, Relaxed).checked_sub(1) {
            of(context as usize).take_from(&self.totals[place]);
        }
    }
}

/// Converting from a signed number takes one instruction.
#[inline(always)]
fn real(value: u64) -> f64 {
    value as i64 as f64
}

/// The sum of two counts of ended bytes, or only the later one if their epochs differ.
#[inline(always)]
fn sum_ended(one: u64, other: u64) -> u64 {
    const MOST: u64 = (1 << BYTE_BITS) - 1;
    match (one ^ other) >> BYTE_BITS {
        0 => one & !MOST | ((one & MOST) + (other & MOST)).min(MOST),
        _ => one.max(other),
    }
}

impl Totals {
    fn whole(&self, which: Whole) -> u64 {
        self.wholes[which as usize].load(Relaxed)
    }

    fn real(&self, which: Real) -> f64 {
        f64::from_bits(self.reals[which as usize].load(Relaxed))
    }

    #[inline(always)]
    fn add(&self, which: Whole, value: u64) {
        self.wholes[which as usize].store(self.whole(which).saturating_add(value), Relaxed);
    }

    #[inline(always)]
    fn add_real(&self, which: Real, value: f64) {
        self.reals[which as usize].store((self.real(which) + value).to_bits(), Relaxed);
    }

    /// Adds a block whose life ends at these readings of the clocks. One thread at a time may.
    #[inline(always)]
    pub fn add_block(&self, header: &Header, usage: &Usage, now_bytes: u64, now_millis: u32) {
        let size = header.size() as u64;
        self.add(Whole::Accesses, usage.accesses);
        match usage.is_unseen {
            true => self.add(Whole::UnseenBytes, size),
            false => self.add_real(
                Real::Touched,
                real(usage.byte_windows) * real(clock::window_length()),
            ),
        }
        if header.is_inherited() {
            return self.add(Whole::InheritedBytes, size);
        }
        let millis = header.age_in_millis(now_millis);
        let bytes = now_bytes.saturating_sub(header.birth_bytes);
        self.add(Whole::Count, 1);
        self.add(Whole::Bytes, size);
        self.add(Whole::LifetimeInMillis, millis);
        self.add(Whole::LifetimeInBytes, bytes);
        self.add_real(Real::WeightedLifetime, real(size) * real(bytes));
        let density = real(usage.accesses) / (real(size.max(1)) * real(millis.max(1)));
        self.add_real(Real::Density, density);
        let birth = real(header.birth_bytes);
        self.add_real(Real::Birth, birth);
        self.add_real(Real::BirthSquared, birth * birth);
        let epoch = clock::epoch();
        let ended = &self.ended[(epoch % clock::TEARDOWN_EPOCHS) as usize];
        ended.store(
            sum_ended(ended.load(Relaxed), epoch << BYTE_BITS | size),
            Relaxed,
        );
    }

    /// Any number of threads may do this at once.
    fn take_from(&self, other: &Self) {
        let take_all = |to: &[AtomicU64], from: &[AtomicU64], sum: fn(u64, u64) -> u64| {
            for (to, from) in to.iter().zip(from) {
                let more = from.load(Relaxed);
                from.store(0, Relaxed);
                if more != 0 {
                    to.update(Relaxed, Relaxed, |before| sum(before, more));
                }
            }
        };
        take_all(&self.wholes, &other.wholes, u64::saturating_add);
        take_all(&self.reals, &other.reals, |a, b| {
            (f64::from_bits(a) + f64::from_bits(b)).to_bits()
        });
        take_all(&self.ended, &other.ended, sum_ended);
    }

    /// Whether the context allocated here, or used what it inherited.
    pub fn is_used(&self) -> bool {
        self.whole(Whole::Count) > 0 || self.whole(Whole::InheritedBytes) > 0
    }

    fn surviving_bytes(&self) -> u64 {
        let counts = self.ended.iter().map(|it| it.load(Relaxed));
        let is_late = |it: &u64| (it >> BYTE_BITS) + clock::TEARDOWN_EPOCHS > clock::epoch();
        counts.filter(is_late).map(|it| it % (1 << BYTE_BITS)).sum()
    }

    /// Bytes that are unseen, as are all that a library allocates for itself, count as touched in
    /// every window. Their context gets no density, so that no threshold makes it cold either.
    pub fn fields(
        &self,
        run_bytes: u64,
        is_cut: bool,
        is_librarys: bool,
    ) -> impl Iterator<Item = (Field, u64)> {
        let (count, bytes) = (self.whole(Whole::Count), self.whole(Whole::Bytes));
        let all_bytes = bytes + self.whole(Whole::InheritedBytes);
        let unseen = if is_librarys {
            all_bytes
        } else {
            self.whole(Whole::UnseenBytes)
        };
        let [windows, unseen_windows] =
            [all_bytes, unseen].map(|it| it.saturating_mul(clock::covered_work()));
        let touched = (self.real(Real::Touched) as u64).saturating_add(unseen_windows);
        let if_seen = |sum: u64| if unseen == 0 { sum } else { 0 };
        let run = real(run_bytes.max(1));
        let run_share = self.real(Real::WeightedLifetime) / real(bytes.max(1)) / run;
        [
            (Field::Count, count),
            (Field::Bytes, bytes),
            (Field::TruncatedBytes, if is_cut { bytes } else { 0 }),
            (
                Field::Lifetime,
                self.whole(Whole::LifetimeInMillis).saturating_mul(1000),
            ),
            (Field::LifetimeBlocks, count),
            (
                Field::Density,
                if_seen((self.real(Real::Density) * 1000.0 * DENSITY_SCALE) as u64),
            ),
            (Field::DensityBlocks, if_seen(count)),
            (Field::Accesses, self.whole(Whole::Accesses)),
            (Field::AccessesBytes, bytes),
            (
                Field::RunShare,
                (run_share.min(1.0) * RUN_SHARE_SCALE * real(count)) as u64,
            ),
            (Field::RunShareBlocks, count),
            (Field::LifetimeInBytes, self.whole(Whole::LifetimeInBytes)),
            (Field::LifetimeInBytesBlocks, count),
            (Field::Surviving, self.surviving_bytes()),
            (Field::SurvivingBytes, bytes),
            (Field::WindowsTouched, touched.min(windows)),
            (Field::Windows, windows),
            (
                Field::Birth,
                (self.real(Real::Birth) / run * RUN_SHARE_SCALE) as u64,
            ),
            (
                Field::BirthSquared,
                (self.real(Real::BirthSquared) / run / run * RUN_SHARE_SCALE) as u64,
            ),
            (Field::BirthBlocks, count),
            (Field::WatchedBytes, bytes),
        ]
        .into_iter()
    }
}
