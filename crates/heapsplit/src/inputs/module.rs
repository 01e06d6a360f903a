//! Reading a module, as text or bitcode.

use std::path::Path;

use anyhow::{Context, Result};
use heapsplit_llvm::Module;

use crate::files::{self, Contents};

/// A module's text.
pub(crate) struct ModuleFile {
    pub name: String,
    pub was_bitcode: bool,
    text: Contents,
}

impl ModuleFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::new(files::name(path), files::read(path)?)
    }

    pub fn new(name: String, contents: Contents) -> Result<Self> {
        let was_bitcode = heapsplit_build::is_bitcode(&contents);
        let text = if was_bitcode {
            Contents::Owned(crate::bitcode::to_text(&contents).context(name.clone())?)
        } else {
            contents
        };
        Ok(Self {
            name,
            was_bitcode,
            text,
        })
    }

    pub fn parse(&self) -> Result<Module<'_>> {
        Module::parse(&self.text).with_context(|| self.name.clone())
    }
}
