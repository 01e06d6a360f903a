//! `cargo heapsplit compare`

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use heapsplit_build::cargo::Project;
use heapsplit_build::compare::Contender;
use heapsplit_report::Report;
use heapsplit_report::comparison::Comparison;

use super::build::Common;
use super::program::{Linked, Program};
use crate::measuring::{self, CompareArgs, require_no_failure};
use crate::messages::tell;
use crate::pipeline::Mode;
use crate::reporting::write_report;

/// Build the ordinary way, without hints and with them, run all three, and say which to ship
#[derive(clap::Args)]
#[command(after_help = "\
Each build runs many times, so it must be safe to repeat, and end by itself unless --load drives it.
--json and --report write the split build's report, with the measurements beside its estimate.

Examples:
  cargo heapsplit compare -- other-input.txt
  cargo heapsplit compare --load './traffic.sh $HEAPSPLIT_PORT' -- --listen 127.0.0.1:0
  cargo heapsplit compare --pairs 11 --instructions --stdin requests.log")]
pub(super) struct Args {
    /// The program's arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    measuring: CompareArgs,
}

pub(super) fn run(mut args: Args) -> Result<()> {
    let reporting = &mut args.common.split.reporting;
    let (json, page) = (reporting.json.take(), reporting.report.take());
    args.measuring.check(json.as_deref())?;
    args.measuring.check(page.as_deref())?;
    if json.is_none() && page.is_none() {
        return require_no_failure(&compare(&args, None)?);
    }
    // The build's report waits here, to be written together with the comparison.
    let folder = tempfile::tempdir()?;
    let waiting = folder.path().join("report.json");
    args.common.split.reporting.json = Some(waiting.clone());
    let comparison = compare(&args, json.as_deref());
    // A build that fails its checks still gives its report.
    if waiting.exists() {
        let mut report = Report::from_json(&fs::read(waiting)?)?;
        if let Ok(comparison) = &comparison {
            report.add_measurements(comparison.clone());
        }
        write_report(&report, json.as_deref(), page.as_deref())?;
    }
    require_no_failure(&comparison?)
}

fn compare(args: &Args, json: Option<&Path>) -> Result<Comparison> {
    ensure!(
        !args.common.cargo.lib,
        "a library cannot be run; give `heapsplit compare` the programs that load its builds"
    );
    let project = Project::locate(args.common.cargo.selection())?;
    let mode = args.common.mode(&project)?;
    let program = Program::compile(project, &args.common.cargo)?;
    let Linked {
        executable: split,
        stale,
    } = program.link(mode, "")?;
    split.keep_as(".split")?;
    program.print_messages(&split)?;
    let baseline = program.link(Mode::NoHints, ".baseline")?.executable;
    let ordinary = program.build_ordinary()?;
    drop(program);
    let builds = [
        ("ordinary", ordinary),
        ("baseline", baseline),
        ("split", split),
    ];
    let builds = builds.map(|(name, executable)| Contender {
        name: name.to_owned(),
        path: executable.to_string(),
        command: Box::new(move || executable.command(&args.arguments)),
    });
    let comparison = args.measuring.compare(&builds)?;
    measuring::show(&comparison, json)?;
    stale.iter().for_each(tell);
    Ok(comparison)
}
