//! How long each phase takes.

use std::time::{Duration, Instant};

use crate::messages::tell;

pub(crate) struct Timings {
    shown: bool,
    since: Instant,
}

impl Timings {
    pub fn new(shown: bool) -> Self {
        Self {
            shown,
            since: Instant::now(),
        }
    }

    /// Ends a phase, which began when the last one ended.
    pub fn end(&mut self, phase: &str) {
        self.ended(phase, Duration::ZERO);
    }

    /// The same for a phase that ended some time ago.
    pub fn ended(&mut self, phase: &str, ago: Duration) {
        let elapsed = self.since.elapsed().saturating_sub(ago);
        self.since += elapsed;
        if self.shown {
            tell(format_args!(
                "{phase:<16}{:9.1} ms",
                elapsed.as_secs_f64() * 1e3
            ));
        }
    }
}
