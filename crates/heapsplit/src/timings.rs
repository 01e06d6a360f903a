//! How long each phase takes.

use std::time::Instant;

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
        let elapsed = std::mem::replace(&mut self.since, Instant::now()).elapsed();
        if self.shown {
            crate::tell(format_args!(
                "{phase:<16}{:9.1} ms",
                elapsed.as_secs_f64() * 1e3
            ));
        }
    }
}
