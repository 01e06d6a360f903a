//! What is measured for a context.

use std::ops::{Index, IndexMut, Range};
use std::time::Duration;

pub(crate) use heapsplit_codec::{DENSITY_SCALE, FIELD_COUNT, Field, RUN_SHARE_SCALE};

/// What one run measured for one context, as [`ProfileBuilder::add`](crate::ProfileBuilder::add)
/// takes it. Whatever is not set counts as not measured.
#[derive(Clone, Debug)]
#[must_use]
pub struct Measures(pub(crate) [u64; FIELD_COUNT]);

impl Default for Measures {
    fn default() -> Self {
        Self([0; FIELD_COUNT])
    }
}

impl Measures {
    /// `count` blocks of `bytes` bytes in all.
    pub fn new(count: u64, bytes: u64) -> Self {
        let mut measures = Self::default();
        measures[Field::Count] = count;
        measures[Field::Bytes] = bytes;
        measures
    }

    /// Marks the stack as cut at the profiler's depth limit.
    pub fn truncated(mut self, truncated: bool) -> Self {
        self[Field::TruncatedBytes] = if truncated { self[Field::Bytes] } else { 0 };
        self
    }

    /// Sets the sum of the blocks' lifetimes.
    pub fn total_lifetime(self, total: Duration) -> Self {
        let micros = u64::try_from(total.as_micros()).unwrap_or(u64::MAX);
        self.per_block(Field::Lifetime, Field::LifetimeBlocks, micros)
    }

    /// Sets the blocks' mean accesses per byte per second.
    pub fn density(self, mean: f64) -> Self {
        let total = mean * DENSITY_SCALE * self[Field::Count] as f64;
        self.per_block(Field::Density, Field::DensityBlocks, total.round() as u64)
    }

    /// Sets the number of loads and stores.
    pub fn accesses(mut self, accesses: u64) -> Self {
        self[Field::Accesses] = accesses;
        self[Field::AccessesBytes] = self[Field::Bytes];
        self
    }

    /// Sets the mean lifetime as a share of the run, from 0 to 1.
    pub fn run_share(self, mean: f64) -> Self {
        let total = mean * RUN_SHARE_SCALE * self[Field::Count] as f64;
        self.per_block(Field::RunShare, Field::RunShareBlocks, total.round() as u64)
    }

    /// Sets the sum, over blocks, of the bytes that the program allocated while each lived.
    pub fn total_lifetime_in_bytes(self, total: u64) -> Self {
        self.per_block(Field::LifetimeInBytes, Field::LifetimeInBytesBlocks, total)
    }

    /// Sets the bytes that lived to the end of the run.
    pub fn surviving_bytes(mut self, bytes: u64) -> Self {
        self[Field::Surviving] = bytes;
        self[Field::SurvivingBytes] = self[Field::Bytes];
        self
    }

    /// Sets in how many of the run's `windows` the blocks were touched.
    pub fn windows_touched(mut self, touched: u64, windows: u64) -> Self {
        self[Field::WindowsTouched] = touched;
        self[Field::Windows] = windows;
        self
    }

    /// Sets the part of the run, within 0 to 1, over which the blocks were evenly allocated.
    pub fn births(mut self, during: Range<f64>) -> Self {
        let (mean, width) = (during.start.midpoint(during.end), during.end - during.start);
        let scale = RUN_SHARE_SCALE * self[Field::Count] as f64;
        self[Field::BirthSquared] = ((mean * mean + width * width / 12.0) * scale).round() as u64;
        self.per_block(
            Field::Birth,
            Field::BirthBlocks,
            (mean * scale).round() as u64,
        )
    }

    fn per_block(mut self, sum: Field, blocks: Field, total: u64) -> Self {
        self[sum] = total;
        self[blocks] = self[Field::Count];
        self
    }
}

#[doc(hidden)]
impl Index<Field> for Measures {
    type Output = u64;

    fn index(&self, field: Field) -> &u64 {
        &self.0[field as usize]
    }
}

#[doc(hidden)]
impl IndexMut<Field> for Measures {
    fn index_mut(&mut self, field: Field) -> &mut u64 {
        &mut self.0[field as usize]
    }
}
