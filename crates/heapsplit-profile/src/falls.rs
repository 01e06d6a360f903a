//! What a profile says about falls: large drops in the live bytes, each from a peak to a trough.

use crate::measures::Field;
use crate::{Context, Measures, Profile};

/// One context's bytes in the recorded falls. Each figure is a sum over all of them, so divide by
/// [`Profile::fall_count`] for the mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FallSums {
    /// Live at the peak.
    pub at_peaks: u64,
    /// Live at the trough.
    pub at_troughs: u64,
    /// The difference between the two, but only in the falls that took over half of the context.
    pub gone: u64,
    /// Resident but not live at the trough. The free bytes of each page are shared out among the
    /// survivors that keep it resident.
    pub pinned: u64,
    /// The same, but shared out only among *stragglers*: survivors of a fall that took over half of
    /// their context. These bytes would stay resident even apart from the contexts that stay.
    pub pinned_by_stragglers: u64,
}

impl FallSums {
    /// The bytes that went from peak to trough.
    pub fn fallen(&self) -> u64 {
        self.at_peaks.saturating_sub(self.at_troughs)
    }

    /// Whether that is over half of them.
    pub fn mostly_goes(&self) -> bool {
        self.fallen() > self.at_troughs
    }
}

impl Measures {
    /// Says that the run was watched for falls, and what the context held in them.
    pub fn falls(mut self, sums: FallSums) -> Self {
        self[Field::WatchedBytes] = self[Field::Bytes];
        self[Field::AtPeaks] = sums.at_peaks;
        self[Field::AtTroughs] = sums.at_troughs;
        self[Field::Gone] = sums.gone;
        self[Field::Pinned] = sums.pinned;
        self[Field::PinnedByStragglers] = sums.pinned_by_stragglers;
        self
    }

    /// Counts a watched run that had so many falls. Give this to just one of its contexts.
    pub fn watched_run(mut self, falls: u64) -> Self {
        self[Field::WatchedRuns] = 1;
        self[Field::Falls] = falls;
        self
    }
}

impl Context<'_> {
    /// The bytes that it allocated in the runs that were watched for falls.
    pub fn watched_bytes(&self) -> u64 {
        self.sum(Field::WatchedBytes)
    }

    /// What it held in the recorded falls. All is 0 if its runs were watched but had none.
    pub fn falls(&self) -> Option<FallSums> {
        let sums = FallSums {
            at_peaks: self.sum(Field::AtPeaks),
            at_troughs: self.sum(Field::AtTroughs),
            gone: self.sum(Field::Gone),
            pinned: self.sum(Field::Pinned),
            pinned_by_stragglers: self.sum(Field::PinnedByStragglers),
        };
        // The child of a `fork` holds bytes that it did not allocate.
        (self.watched_bytes() > 0 || sums != FallSums::default()).then_some(sums)
    }
}

impl Profile {
    /// How many of its runs were watched for falls. Only heapsplit's recorder does that.
    pub fn watched_runs(&self) -> u64 {
        self.total(Field::WatchedRuns)
    }

    /// How many falls those runs had.
    pub fn fall_count(&self) -> u64 {
        self.total(Field::Falls)
    }

    pub(crate) fn total(&self, field: Field) -> u64 {
        let column = self.columns[field as usize].iter();
        column.fold(0, |sum, &it| sum.saturating_add(it))
    }
}
