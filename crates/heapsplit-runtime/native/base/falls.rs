//! Finding the falls: the moments at which the heap peaks, and those at which it has come down.
//!
//! Only blocks that share pages count here. A larger one takes its pages with it when it is freed,
//! so a table that doubles would be a fall in which nothing is at stake.
//!
//! A trough is known only afterwards, and the program's teardown looks just like a fall. So each
//! time that the program goes on without the heap dropping, the [`Census`] takes a reading, which
//! replaces any earlier one of that fall. The last reading stands once the heap grows again or the
//! program ends. A teardown has no such rest after it, and is never read.

/// A fall takes the heap down by this fraction of its largest size, and ends when this fraction of
/// the drop has come back.
const FALL_DIVISOR: i64 = 5;
const LEAST_DROP: i64 = 1 << 20;
/// The heap is at rest while it stays within this fraction of where it last dropped to.
const STEP_DIVISOR: i64 = 64;
/// A program is idle after this long, if it ran for less than the following fraction of that time.
const IDLE_MILLIS: u32 = 250;
const IDLE_DIVISOR: u32 = 8;
/// A rest counts only if it lasts this fraction of the fall's earlier rests. So a pause in the
/// teardown does not undo a long rest, and a slow fall does not need endless readings.
const REST_DIVISOR: u32 = 4;

/// A runtime's count of what each context holds, and its clocks.
pub trait Census {
    /// A heap this near to its lowest is at the trough still.
    const SLACK: i64;

    fn mark_peak(&mut self);
    fn mark_trough(&mut self);
    /// Replaces the reading. With `ignores_newer`, blocks from after the trough pin nothing.
    fn read(&mut self, ignores_newer: bool);
    /// Counts the reading as a fall, which came down `age` milliseconds ago.
    fn add_reading(&mut self, age: u32);
    fn forget_falls(&mut self);
    /// A smaller drop from `peak` is not worth a reading, or cannot be told from chance.
    fn least_drop(&self, peak: i64) -> i64;

    fn millis(&self) -> u32;
    /// The CPU time of all threads.
    fn running_millis(&self) -> u32;
    /// Any measure of the work done so far.
    fn work(&self) -> u64;
    /// Whether more work has been done since then than a teardown takes.
    fn outlasts_a_teardown(&self, work: u64) -> bool;
}

#[derive(Clone, Copy)]
pub struct Watch {
    largest: i64,
    peak: i64,
    fall: Option<Fall>,
    /// The largest drop among the falls in the census.
    largest_drop: i64,
}

/// The fall under way.
#[derive(Clone, Copy)]
struct Fall {
    low: i64,
    step: Step,
    /// The length of the rests that were read, in milliseconds.
    rested: u32,
    /// The drop at the latest reading.
    read_drop: Option<i64>,
    /// When the heap had come down that far, in milliseconds.
    read_step: u32,
}

/// The last time that the heap dropped noticeably.
#[derive(Clone, Copy)]
struct Step {
    live: i64,
    work: u64,
    millis: u32,
    running_millis: u32,
    is_read: bool,
}

impl Watch {
    pub const fn new() -> Self {
        Self {
            largest: 0,
            peak: 0,
            fall: None,
            largest_drop: 0,
        }
    }

    pub fn observe<C: Census>(&mut self, live: i64, census: &mut C) {
        let Some(mut fall) = self.fall else {
            return self.observe_between_falls(live, census);
        };
        let drop = self.peak - fall.low;
        let has_ended = live - fall.low > drop / FALL_DIVISOR;
        if !fall.step.is_read && (has_ended || fall.is_resting(census)) {
            // What the next peak has allocated so far would hide the holes that this fall left.
            census.read(has_ended);
            (fall.step.is_read, fall.read_drop) = (true, Some(drop));
            fall.read_step = fall.step.millis;
        }
        if has_ended {
            self.close(fall, census);
            return self.rise(live, census);
        }
        if live < fall.step.live - fall.step.live / STEP_DIVISOR {
            if fall.step.is_read {
                fall.rested = fall.rested.saturating_add(fall.step.age(census));
            }
            fall.step = Step::now(live, census);
        }
        if live <= fall.low + C::SLACK {
            fall.low = fall.low.min(live);
            census.mark_trough();
        }
        self.fall = Some(fall);
    }

    fn observe_between_falls(&mut self, live: i64, census: &mut impl Census) {
        let least_drop = (self.largest / FALL_DIVISOR)
            .max(LEAST_DROP)
            .max(census.least_drop(self.peak));
        if live > self.peak {
            self.rise(live, census);
        } else if self.peak - live >= least_drop {
            census.mark_trough();
            self.fall = Some(Fall {
                low: live,
                step: Step::now(live, census),
                rested: 0,
                read_drop: None,
                read_step: 0,
            });
        }
    }

    fn rise(&mut self, live: i64, census: &mut impl Census) {
        (self.peak, self.largest) = (live, self.largest.max(live));
        census.mark_peak();
        // Beside today's heap, the falls of its early days would not have counted.
        if self.largest_drop > 0 && self.largest_drop < self.largest / FALL_DIVISOR {
            self.largest_drop = 0;
            census.forget_falls();
        }
    }

    /// Brings the reading up to date. If there is one that has not been added yet, gives its age.
    pub fn refresh(&mut self, live: i64, census: &mut impl Census) -> Option<u32> {
        let fall = self.fall.as_mut()?;
        // A long rest is read again, since the pages of its end are those that the user sees.
        if fall.step.is_read || fall.is_resting(census) {
            census.read(false);
            (fall.read_drop, fall.read_step) = (Some(self.peak - live), fall.step.millis);
        }
        fall.read_drop.map(|_| fall.reading_age(census))
    }

    pub fn finish(&mut self, live: i64, census: &mut impl Census) {
        self.refresh(live, census);
        if let Some(fall) = self.fall {
            self.close(fall, census);
        }
    }

    fn close(&mut self, fall: Fall, census: &mut impl Census) {
        self.fall = None;
        if let Some(drop) = fall.read_drop {
            self.largest_drop = self.largest_drop.max(drop);
            census.add_reading(fall.reading_age(census));
        }
    }
}

impl Fall {
    fn reading_age(&self, census: &impl Census) -> u32 {
        census.millis().wrapping_sub(self.read_step)
    }

    /// Whether the program has gone on since the last step, by working or by waiting.
    fn is_resting(&self, census: &impl Census) -> bool {
        let age = self.step.age(census);
        let ran = || {
            census
                .running_millis()
                .wrapping_sub(self.step.running_millis)
        };
        let is_idle = || age >= IDLE_MILLIS && ran() < age / IDLE_DIVISOR;
        age >= self.rested / REST_DIVISOR
            && (census.outlasts_a_teardown(self.step.work) || is_idle())
    }
}

impl Step {
    fn now(live: i64, census: &impl Census) -> Self {
        Self {
            live,
            work: census.work(),
            millis: census.millis(),
            running_millis: census.running_millis(),
            is_read: false,
        }
    }

    fn age(&self, census: &impl Census) -> u32 {
        census.millis().wrapping_sub(self.millis)
    }
}
