//! What is summed for each context, and its conversion to a profile's measures.

use core::cell::Cell;

use crate::blocks::Header;
use crate::clock;
use crate::profile::Measures;
use crate::shadow::Usage;

/// One thread's sums for one context. All zeros is a valid value.
#[derive(Clone, Default)]
pub struct Totals {
    count: Cell<u64>,
    bytes: Cell<u64>,
    /// Bytes from before a `fork`, which the parent counts.
    inherited_bytes: Cell<u64>,
    accesses: Cell<u64>,
    lifetime_in_millis: Cell<u64>,
    lifetime_in_bytes: Cell<u64>,
    /// Each block's size times its lifetime in bytes.
    weighted_lifetime: Cell<f64>,
    /// Accesses per byte per millisecond.
    density: Cell<f64>,
    /// Bytes times the work covered by the windows that touched them.
    touched: Cell<f64>,
    /// The clock of bytes at each block's birth, and its square.
    births: [Cell<f64>; 2],
    /// The bytes that ended in `epoch`, and in the one before.
    ended: [Cell<u64>; clock::TEARDOWN_EPOCHS as usize],
    epoch: Cell<u64>,
}

#[inline(always)]
fn add(sum: &Cell<u64>, value: u64) {
    sum.set(sum.get().saturating_add(value));
}

#[inline(always)]
fn add_real(sum: &Cell<f64>, value: f64) {
    sum.set(sum.get() + value);
}

/// Converting from a signed number takes one instruction.
#[inline(always)]
fn real(value: u64) -> f64 {
    value as i64 as f64
}

impl Totals {
    /// Adds a block whose life ends at these readings of the clocks.
    #[inline(always)]
    pub fn add_block(&self, header: &Header, usage: &Usage, now_bytes: u64, now_millis: u32) {
        let size = header.size() as u64;
        add(&self.accesses, usage.accesses);
        add_real(
            &self.touched,
            real(usage.byte_windows) * real(clock::window_length()),
        );
        if header.is_inherited() {
            return add(&self.inherited_bytes, size);
        }
        let (millis, bytes) = (
            header.age_in_millis(now_millis),
            now_bytes.saturating_sub(header.birth_bytes),
        );
        add(&self.count, 1);
        add(&self.bytes, size);
        add(&self.lifetime_in_millis, millis);
        add(&self.lifetime_in_bytes, bytes);
        add_real(&self.weighted_lifetime, real(size) * real(bytes));
        add_real(
            &self.density,
            real(usage.accesses) / (real(size.max(1)) * real(millis.max(1))),
        );
        let birth = real(header.birth_bytes);
        add_real(&self.births[0], birth);
        add_real(&self.births[1], birth * birth);
        self.catch_up();
        add(&self.ended[0], size);
    }

    #[inline(always)]
    fn catch_up(&self) {
        let epoch = clock::epoch();
        if self.epoch.get() != epoch {
            let latest = self.ended[0].take();
            self.ended[1].set(if self.epoch.replace(epoch) + 1 == epoch {
                latest
            } else {
                0
            });
        }
    }

    /// Whether the context allocated here, or used what it inherited.
    pub fn is_used(&self) -> bool {
        self.count.get() > 0 || self.inherited_bytes.get() > 0
    }

    pub fn clear(&self) {
        if !self.is_used() {
            return;
        }
        let sums = [
            &self.count,
            &self.bytes,
            &self.inherited_bytes,
            &self.accesses,
            &self.epoch,
        ];
        let lifetimes = [&self.lifetime_in_millis, &self.lifetime_in_bytes];
        sums.into_iter()
            .chain(lifetimes)
            .chain(&self.ended)
            .for_each(|it| it.set(0));
        [&self.weighted_lifetime, &self.density, &self.touched]
            .into_iter()
            .chain(&self.births)
            .for_each(|it| it.set(0.0));
    }

    /// In the order and the units of `heapsplit-profile`'s fields.
    /// Each byte counts as touched in `least_windows` at least.
    pub fn measures(&self, run_bytes: u64, truncated: bool, least_windows: u64) -> Measures {
        // Another thread may still be adding to the original.
        let this = self.clone();
        this.catch_up();
        let (count, bytes) = (this.count.get(), this.bytes.get());
        let run = real(run_bytes.max(1));
        let run_share = this.weighted_lifetime.get() / real(bytes.max(1)) / run;
        let windows = (bytes + this.inherited_bytes.get()).saturating_mul(clock::covered_work());
        // A block that lives for part of the run can be touched only in that part.
        let least_touched =
            (real(bytes) * run_share * real(least_windows * clock::window_length())) as u64;
        let measured = [
            count,
            bytes,
            if truncated { bytes } else { 0 },
            this.lifetime_in_millis.get().saturating_mul(1000),
            count,
            (this.density.get() * 1000.0 * 100.0) as u64,
            count,
            this.accesses.get(),
            bytes,
            (run_share.min(1.0) * 1e6 * real(count)) as u64,
            count,
            this.lifetime_in_bytes.get(),
            count,
            this.ended[0].get() + this.ended[1].get(),
            bytes,
            (this.touched.get() as u64).max(least_touched).min(windows),
            windows,
            (this.births[0].get() / run * 1e6) as u64,
            (this.births[1].get() / run / run * 1e6) as u64,
            count,
            bytes,
        ];
        core::array::from_fn(|field| measured.get(field).copied().unwrap_or(0))
    }
}
