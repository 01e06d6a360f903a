//! The lines that `--quiet` leaves out.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

static QUIET: AtomicBool = AtomicBool::new(false);

pub(crate) fn set_quiet(quiet: bool) {
    QUIET.store(quiet, Ordering::Relaxed);
}

/// Prints a line that is neither a result nor a warning.
pub(crate) fn inform(line: impl Display) {
    if !QUIET.load(Ordering::Relaxed) {
        crate::tell(line);
    }
}

/// Says what is about to take a while, in cargo's style.
pub(crate) fn progress(verb: &str, what: impl Display) {
    inform(format_args!("{verb:>12} {what}"));
}
