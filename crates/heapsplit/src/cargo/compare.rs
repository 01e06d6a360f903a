//! `cargo heapsplit compare`

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::Result;
use heapsplit_build::cargo::Project;
use heapsplit_build::compare::Contender;
use heapsplit_report::comparison::Comparison;
use serde_json::{Map, Value};

use super::build::Common;
use super::program::{Linked, Program};
use crate::measuring::{self, CompareArgs, require_no_failure};
use crate::messages::tell;
use crate::pipeline::Mode;

/// Build the ordinary way, without hints and with them, run all three, and say which to ship
#[derive(clap::Args)]
#[command(after_help = "\
Each build runs many times, so it must be safe to repeat, and end by itself unless --load drives it.
--json writes the split build's report, with the measurements in its field `comparison`.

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
    let json = args.common.split.reporting.json.take();
    args.measuring.check(json.as_deref())?;
    let Some(json) = json else {
        return require_no_failure(&compare(&args, None)?);
    };
    // The build's report waits here, to be written as one document with the comparison.
    let folder = tempfile::tempdir()?;
    let report = folder.path().join("report.json");
    args.common.split.reporting.json = Some(report.clone());
    let comparison = compare(&args, Some(&json));
    // A build that fails its checks still gives its report.
    if report.exists() {
        let mut document: Map<String, Value> = serde_json::from_slice(&fs::read(report)?)?;
        if let Ok(comparison) = &comparison {
            document.insert("comparison".into(), serde_json::to_value(comparison)?);
        }
        measuring::write_json(&json, &document)?;
    }
    require_no_failure(&comparison?)
}

fn compare(args: &Args, json: Option<&Path>) -> Result<Comparison> {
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
