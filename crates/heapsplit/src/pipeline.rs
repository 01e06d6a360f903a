//! From a whole program's module to its object file, whichever compiler made the module.

use anyhow::{Context, Result};
use heapsplit_build::Llvm;
use heapsplit_llvm::{Allocators, Delivery, Module};
use heapsplit_runtime::Runtime;

use crate::splitting::Split;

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

/// Says what is about to take a while, in cargo's style.
pub(crate) fn progress(verb: &str, what: impl std::fmt::Display) {
    crate::tell(format_args!("{verb:>12} {what}"));
}

impl Pipeline<'_> {
    /// The object file to link with [`Mode::runtime`].
    pub fn compile(&self, text: &[u8], mode: &Mode<'_>) -> Result<Vec<u8>> {
        let module = Module::parse(text).context(self.name.to_owned())?;
        let mut rewritten = Vec::new();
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
                split.rewrite(self, &module, &mut rewritten)?;
                "with its hints"
            }
        };
        progress("Generating", format_args!("code for {} {what}", self.name));
        let unit = self.llvm.parse(&rewritten);
        let mut unit = (unit.and_then(|it| it.verify().map(|()| it)))
            .context("heapsplit made an invalid module; please report this")?;
        // Only the recorder's helpers need this. Any other pass could merge the calls we told apart.
        unit.run_passes("always-inline")?;
        Ok(unit.object()?)
    }
}
