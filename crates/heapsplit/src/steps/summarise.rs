//! `heapsplit summarise`

use std::path::PathBuf;

use anyhow::{Context, Result};
use heapsplit_decide::Digest;
use heapsplit_llvm::Delivery;

use crate::files;
use crate::inputs::{AllocatorArgs, ModuleFile};

/// Describe one module of a program, for `heapsplit plan`
#[derive(clap::Args)]
#[command(alias = "summarize", after_help = super::EXAMPLE)]
pub(crate) struct Args {
    /// The LLVM module, as text or bitcode, or - for stdin
    module: PathBuf,
    /// Where to write the summary
    #[arg(short, long, value_name = "NAME.summary")]
    output: PathBuf,
    /// `apply` will be given --lower, so `plan` counts the hints that cannot be lowered as missed
    #[arg(long)]
    lower: bool,
    #[command(flatten)]
    allocators: AllocatorArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let contents = files::read(&args.module)?;
    let digest = Digest::of(&contents);
    let file = ModuleFile::new(files::name(&args.module), contents)?;
    let settings = args.allocators.settings().delivery(match args.lower {
        true => Delivery::HotColdNew,
        false => Delivery::Attribute,
    });
    // It gets no name, so that it is the same wherever the module lies.
    let summary = file.parse()?.summarise("", &settings);
    let mut summary = summary.context(file.name.clone())?;
    summary.set_digest(digest);
    files::write(&args.output, |out| out.write_all(&summary.to_bytes()))
}
