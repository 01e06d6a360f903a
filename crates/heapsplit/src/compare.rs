//! `heapsplit compare`: the before-and-after table for two programs that are already built.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::measuring::CompareArgs;

/// Run a --no-hints build and a split build, and show what the split gained or lost
#[derive(clap::Args)]
#[command(after_help = "Example:\n  heapsplit compare baseline/app split/app -- input.json")]
pub(crate) struct Args {
    /// The program built with `heapsplit cc --no-hints`
    baseline: PathBuf,
    /// The program built with `heapsplit cc --use`
    split: PathBuf,
    #[command(flatten)]
    measuring: CompareArgs,
    /// The arguments for both programs
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let command = |program: &Path| {
        // A bare name means the file here, not one on the path.
        let mut command = Command::new(Path::new(".").join(program));
        command.args(&args.arguments);
        command
    };
    args.measuring
        .compare(&|| command(&args.baseline), &|| command(&args.split))
}
