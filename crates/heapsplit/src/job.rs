//! `heapsplit job`

use std::path::PathBuf;

use anyhow::Result;

/// Do one job of a build, as a worker of HEAPSPLIT_LAUNCHER
#[derive(clap::Args)]
#[command(hide = true)]
pub(crate) struct Args {
    /// The job
    input: PathBuf,
    /// Where to write the answer
    #[arg(short)]
    output: PathBuf,
    /// Has no effect; distcc sends only commands that look like a compiler's
    #[arg(short)]
    compile: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    Ok(heapsplit_build::jobs::serve(
        &args.input,
        &args.output,
        crate::pipeline::work,
    )?)
}
