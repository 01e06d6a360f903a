//! `heapsplit merge`

use std::path::PathBuf;

use anyhow::Result;
use heapsplit_report::Bytes;

use crate::files;
use crate::inputs::read_profiles;
use crate::messages::tell;

/// Sum profiles of any formats into one that needs no binary
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit merge memprof.profraw.* --binary app.instrumented -o heapsplit.profile
  heapsplit merge heapsplit.profile today.memprofdata -o heapsplit.profile")]
pub(crate) struct Args {
    /// MemProf (raw, indexed or YAML), DHAT JSON or heapsplit.profile files, or - for stdin
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,
    /// Where to write the sum, or - for stdout
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// A profiled program or shared library, or a folder of them; a raw profile needs one. Repeat it for more
    #[arg(long = "binary", value_name = "FILE")]
    binaries: Vec<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let profile = read_profiles(&args.profiles, &args.binaries)?;
    files::write(&args.output, |out| profile.write(out))?;
    tell(format_args!(
        "contexts: {}, allocating {}",
        profile.contexts().len(),
        Bytes(profile.total_bytes())
    ));
    profile
        .notes()
        .for_each(|note| tell(format_args!("note: {note}")));
    Ok(())
}
