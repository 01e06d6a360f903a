//! From a whole program's module to its object file, whichever compiler made the module.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use heapsplit_build::Llvm;
use heapsplit_llvm::{Allocators, Delivery, Module};
use heapsplit_runtime::Runtime;

use crate::splitting::Split;
use crate::staleness::Stale;

/// Which program to make.
pub(crate) enum Mode<'a> {
    Record,
    NoHints,
    Use(Split<'a>),
}

impl Mode<'_> {
    pub fn runtime(&self) -> Runtime {
        match self {
            Self::Record => Runtime::Recorder,
            Self::NoHints | Self::Use(..) => Runtime::Heaps,
        }
    }
}

pub(crate) struct Pipeline<'a> {
    pub llvm: &'a Llvm,
    /// What to call the program in a message.
    pub name: &'a str,
    pub allocators: Allocators,
    pub delivery: Delivery,
}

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

impl Pipeline<'_> {
    /// The object file to link with [`Mode::runtime`], and a warning that should be the build's last words.
    pub fn compile(&self, text: &[u8], mode: &Mode<'_>) -> Result<(Vec<u8>, Option<Stale>)> {
        let module = Module::parse(text).context(self.name.to_owned())?;
        let (mut rewritten, mut stale) = (Vec::new(), None);
        let what = match mode {
            Mode::Record => {
                module.instrument(&self.allocators, &mut rewritten)?;
                "with the recorder"
            }
            Mode::NoHints => {
                module.write_baseline(&mut rewritten)?;
                "with one heap"
            }
            Mode::Use(split) => {
                progress("Planning", format_args!("the heaps of {}", self.name));
                stale = split.rewrite(self, &module, &mut rewritten)?;
                "with its hints"
            }
        };
        progress("Generating", format_args!("code for {} {what}", self.name));
        let unit = self.llvm.parse(&rewritten);
        let mut unit = (unit.and_then(|it| it.verify().map(|()| it)))
            .context("heapsplit made an invalid module; please report this")?;
        // Only the recorder's helpers need this. Any other pass could merge the calls we told apart.
        unit.run_passes("always-inline")?;
        Ok((unit.object()?, stale))
    }
}
