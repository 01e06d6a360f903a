//! `heapsplit apply`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use heapsplit_decide::{Digest, Slice};
use heapsplit_llvm::Settings;

use crate::clone::OutputArgs;
use crate::files;
use crate::inputs::ModuleFile;

/// Make one module's copies and hint its allocation calls, as its slice of the plan says
#[derive(clap::Args)]
#[command(after_help = super::EXAMPLE)]
pub(crate) struct Args {
    /// The LLVM module that was summarised, or - for stdin
    module: PathBuf,
    /// Its slice, from `heapsplit plan`
    slice: PathBuf,
    #[command(flatten)]
    output: OutputArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (module_name, slice_name) = (files::name(&args.module), files::name(&args.slice));
    let slice = Slice::from_bytes(&files::read(&args.slice)?).context(slice_name.clone())?;
    let contents = files::read(&args.module)?;
    ensure!(
        slice.digest() == Digest::of(&contents),
        "{slice_name} was made for another module, or another version of {module_name}; \
         run `heapsplit summarise` and `heapsplit plan` again"
    );
    let file = ModuleFile::new(module_name, contents)?;
    let (module, settings) = (
        file.parse()?,
        Settings::new().delivery(args.output.delivery()),
    );
    (args.output).write(&file, |out| module.apply_slice(&slice, &settings, out))
}
