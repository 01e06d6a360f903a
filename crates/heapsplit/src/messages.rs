//! What the commands say on stderr.

#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only builds show progress")
)]

use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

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

/// Says how many modules a step has to do, and on a terminal how far it has come.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    /// The cache has the results of the other modules.
    pub fn new(verb: &str, what: &str, to_do: usize, modules: usize) -> Self {
        match modules {
            1 => progress(verb, what),
            _ => progress(verb, format_args!("{what} ({to_do} of {modules} modules)")),
        }
        if QUIET.load(Ordering::Relaxed) || to_do < 2 {
            return Self(ProgressBar::hidden());
        }
        let style = ProgressStyle::with_template("{prefix:>12} [{bar:30}] {pos}/{len}");
        let style = style.expect("the template is valid").progress_chars("=> ");
        let bar = ProgressBar::new(to_do as u64)
            .with_style(style)
            .with_prefix(verb.to_owned());
        bar.tick();
        Self(bar.with_finish(ProgressFinish::AndClear))
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}
