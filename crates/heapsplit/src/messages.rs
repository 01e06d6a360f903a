//! What the commands say on stderr.

#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only builds show progress")
)]

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

static QUIET: AtomicBool = AtomicBool::new(false);

/// Prints a line to stderr. Unlike `eprintln!`, it does not panic if nobody is listening.
pub(crate) fn tell(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}

pub(crate) fn set_quiet(quiet: bool) {
    QUIET.store(quiet, Ordering::Relaxed);
}

/// Prints a line that is neither a result nor a warning, unless the user asked for quiet.
pub(crate) fn inform(line: impl Display) {
    if !QUIET.load(Ordering::Relaxed) {
        tell(line);
    }
}

/// Says what is about to take a while, in cargo's style.
pub(crate) fn progress(verb: &str, what: impl Display) {
    inform(format_args!("{verb:>12} {what}"));
}
