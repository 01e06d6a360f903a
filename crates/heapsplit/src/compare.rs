//! `heapsplit compare`: which of some programs that are already built to ship.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use heapsplit_build::compare::Contender;

use crate::measuring::{self, CompareArgs};

/// Run builds of one program, show their memory and CPU time, and say which to ship
#[derive(clap::Args)]
#[command(after_help = "\
Each build runs many times, so it must be safe to repeat, and end by itself unless --load drives it.

Examples:
  heapsplit compare ordinary/app baseline/app split/app -- input.json
  heapsplit compare old/server new/server --load './traffic.sh $HEAPSPLIT_PORT' --json result.json")]
pub(crate) struct Args {
    /// Two or more executables, however they were built; the others are judged against the first
    #[arg(value_name = "BUILD", num_args = 2.., required = true)]
    builds: Vec<PathBuf>,
    /// Write every figure, and the memory over time, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The arguments for every build
    #[arg(last = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    measuring: CompareArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let json = args.json.as_deref();
    args.measuring.check(json)?;
    let builds: Result<Vec<_>> = args.builds.iter().map(|it| args.contender(it)).collect();
    let comparison = args.measuring.compare(&builds?)?;
    measuring::show(&comparison, json)?;
    if let Some(path) = json {
        measuring::write_json(path, &comparison)?;
    }
    measuring::require_no_failure(&comparison)
}

impl Args {
    fn contender<'a>(&'a self, build: &'a Path) -> Result<Contender<'a>> {
        let name = build.display().to_string();
        ensure!(
            build.is_file(),
            "there is no executable {name}; the program's own arguments go after `--`"
        );
        Ok(Contender {
            path: name.clone(),
            name,
            command: Box::new(move || {
                // A bare name means the file here, not one on the path.
                let mut command = Command::new(Path::new(".").join(build));
                command.args(&self.arguments);
                command
            }),
        })
    }
}
