//! The heap's size over one run, in a few dozen spans of equal length.

use alloc::vec::Vec;

/// Once a run outgrows this many spans, neighbours are joined.
pub(crate) const MOST_SPANS: usize = 64;
const FIRST_SPAN_MILLIS: u64 = 8;

/// One run from its first allocation on. It has no spans if none was recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timeline {
    /// How long each span is.
    pub span_millis: u64,
    /// Earliest first.
    pub spans: Vec<Span>,
}

/// What happened in one part of a run. Sizes are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    /// The least that was live.
    pub least: u64,
    /// The most that was live.
    pub most: u64,
    /// All that had been allocated by its end.
    pub allocated: u64,
    /// The most anonymous memory that the process was seen to have resident, or 0 if nobody looked.
    pub resident: u64,
    /// How many falls reached their trough in it.
    pub falls: u64,
}

impl Timeline {
    /// Keeps the timeline of the run that allocated more. Two runs have their peaks at different
    /// moments, so a sum or a mean would show a run that never happened.
    pub fn keep_busier(&mut self, other: Self) {
        let allocated = |it: &Self| it.spans.last().map(|span| span.allocated);
        if (allocated(&other), &other) > (allocated(self), self) {
            *self = other;
        }
    }
}

impl Span {
    const fn steady(live: u64, allocated: u64) -> Self {
        Self {
            least: live,
            most: live,
            allocated,
            resident: 0,
            falls: 0,
        }
    }

    fn followed_by(self, next: Self) -> Self {
        Self {
            least: self.least.min(next.least),
            most: self.most.max(next.most),
            allocated: self.allocated.max(next.allocated),
            resident: self.resident.max(next.resident),
            falls: self.falls + next.falls,
        }
    }
}

/// Makes a [`Timeline`] as the run goes on. It never allocates, since it runs inside an allocator.
#[derive(Clone)]
pub struct Tracker {
    start: u64,
    span_millis: u64,
    length: usize,
    spans: [Span; MOST_SPANS],
    /// The latest observation, which holds until the next.
    now: u64,
    live: u64,
}

impl Default for Tracker {
    fn default() -> Self {
        Self::new()
    }
}

impl Tracker {
    /// One that starts at its first observation.
    pub const fn new() -> Self {
        Self {
            start: 0,
            span_millis: FIRST_SPAN_MILLIS,
            length: 0,
            spans: [Span::steady(0, 0); MOST_SPANS],
            now: 0,
            live: 0,
        }
    }

    /// Forgets the run so far.
    pub fn restart(&mut self) {
        (self.length, self.span_millis) = (0, FIRST_SPAN_MILLIS);
    }

    /// How long a span is at present.
    pub fn span_millis(&self) -> u64 {
        self.span_millis
    }

    /// Whether an observation at this time would change only the latest span.
    pub fn is_in_latest_span(&self, now: u64) -> bool {
        now.saturating_sub(self.start) < self.length as u64 * self.span_millis
    }

    /// Notes the live bytes, and all that were allocated so far. `now` is in milliseconds.
    pub fn observe(&mut self, now: u64, live: u64, allocated: u64) {
        if self.length == 0 {
            (self.start, self.length) = (now, 1);
            self.spans[0] = Span::steady(live, allocated);
        }
        while !self.is_in_latest_span(now) {
            if self.length == MOST_SPANS {
                self.halve();
            }
            self.spans[self.length] = Span::steady(self.live, self.latest().allocated);
            self.length += 1;
        }
        *self.latest() = self.latest().followed_by(Span::steady(live, allocated));
        (self.now, self.live) = (now, live);
    }

    /// Notes the resident bytes at the latest observation.
    pub fn note_resident(&mut self, bytes: u64) {
        self.latest().resident = self.latest().resident.max(bytes);
    }

    /// Notes a fall that came down `age` milliseconds before the latest observation.
    pub fn add_fall(&mut self, age: u64) {
        let since_start = self.now.saturating_sub(age).saturating_sub(self.start);
        let span = (since_start / self.span_millis) as usize;
        self.spans[span.min(MOST_SPANS - 1)].falls += 1;
    }

    /// Forgets the falls so far, but not the sizes.
    pub fn forget_falls(&mut self) {
        self.spans.iter_mut().for_each(|it| it.falls = 0);
    }

    /// The run so far.
    pub fn timeline(&self) -> Timeline {
        Timeline {
            span_millis: self.span_millis,
            spans: self.spans[..self.length].to_vec(),
        }
    }

    fn latest(&mut self) -> &mut Span {
        &mut self.spans[self.length.saturating_sub(1)]
    }

    fn halve(&mut self) {
        for at in 0..MOST_SPANS / 2 {
            self.spans[at] = self.spans[2 * at].followed_by(self.spans[2 * at + 1]);
        }
        (self.length, self.span_millis) = (MOST_SPANS / 2, 2 * self.span_millis);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: u64 = 24 * 60 * 60 * 1000;

    #[test]
    fn a_brief_peak_and_its_fall_outlast_a_long_idle_run() {
        let mut tracker = Tracker::new();
        tracker.observe(500, 10, 10);
        tracker.observe(DAY / 2, 900, 900);
        tracker.note_resident(950);
        tracker.observe(DAY / 2 + 1, 100, 900);
        tracker.observe(DAY, 100, 901);
        tracker.add_fall(DAY / 2 - 1);

        let Timeline { span_millis, spans } = tracker.timeline();
        assert!((MOST_SPANS / 2..=MOST_SPANS).contains(&spans.len()));
        let (before, rest) = spans.split_at(((DAY / 2 - 500) / span_millis) as usize);
        assert!(before.iter().all(|it| *it == Span::steady(10, 10)));
        let peak = rest[0];
        assert_eq!((peak.most, peak.resident, peak.falls), (900, 950, 1));
        assert!(rest[1..].iter().all(|it| (it.least, it.most) == (100, 100)));
    }

    #[test]
    fn the_busier_run_is_kept_in_either_order() {
        let [helper, server] = [5, 5000].map(|allocated| {
            let mut tracker = Tracker::new();
            tracker.observe(0, 5, allocated);
            tracker.timeline()
        });
        for (mut kept, other) in [(helper.clone(), server.clone()), (server.clone(), helper)] {
            kept.keep_busier(other);
            kept.keep_busier(Timeline::default());
            assert_eq!(kept, server);
        }
    }
}
