//! From a whole program's module to its object file, whichever compiler made the module.

use anyhow::{Context, Result};
use heapsplit_build::Llvm;
use heapsplit_llvm::{Module, Settings};
use heapsplit_report::Stale;
use heapsplit_runtime::Runtime;

use crate::messages::progress;
use crate::splitting::Split;

/// Which program to make.
pub(crate) enum Mode<'a> {
    Record,
    /// Only for Rust.
    Sample,
    NoHints,
    Use(Split<'a>),
}

impl Mode<'_> {
    pub fn runtime(&self) -> Runtime {
        match self {
            Self::Record => Runtime::Recorder,
            Self::Sample => Runtime::Sampler,
            Self::NoHints | Self::Use(..) => Runtime::Heaps,
        }
    }
}

pub(crate) struct Pipeline<'a> {
    pub llvm: &'a Llvm,
    /// What to call the program in a message.
    pub name: &'a str,
    pub settings: Settings,
}

impl Pipeline<'_> {
    /// The object file to link with [`Mode::runtime`], and a warning that should be the build's last words.
    pub fn compile(&self, text: &[u8], mode: &Mode<'_>) -> Result<(Vec<u8>, Option<Stale>)> {
        let module = Module::parse(text).context(self.name.to_owned())?;
        let (mut rewritten, mut stale) = (Vec::new(), None);
        let what = match mode {
            Mode::Record => {
                module.write_recording(&self.settings, &mut rewritten)?;
                "with the recorder"
            }
            Mode::Sample => {
                module.write_sampling(&mut rewritten)?;
                "with the sampler"
            }
            Mode::NoHints => {
                module.write_unsplit(&self.settings, &mut rewritten)?;
                "with one heap"
            }
            Mode::Use(split) => {
                progress("Planning", format_args!("the heaps of {}", self.name));
                stale = split.rewrite(self.name, &module, &self.settings, &mut rewritten)?;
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
