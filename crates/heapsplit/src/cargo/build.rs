//! `cargo heapsplit build`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use heapsplit_build::cargo::{Kind, Project};

use super::options::{CargoArgs, command_line};
use super::profiles;
use super::program::Program;
use crate::messages::{inform, tell};
use crate::pipeline::Mode;
use crate::splitting::{Split, SplitArgs};

/// Build target/heapsplit/NAME, with its heap split as the profile suggests
#[derive(clap::Args)]
#[command(after_help = "\
Copies may add 10% to the program's instructions, or 10,000 if that is more; see --max-growth.
NAME is the latest build. NAME.split and NAME.baseline keep the latest with and without hints.

Examples:
  cargo heapsplit build
  cargo heapsplit build -p server --use monday.profile --use tuesday.profile
  cargo heapsplit build --min-hinted 90% --report split.html")]
pub(super) struct Args {
    /// Build on the same allocator with one heap, as a baseline; needs no profile
    #[arg(long, conflicts_with_all = ["profiles", "json", "report", "min_hinted", "min_matched"])]
    no_hints: bool,
    #[command(flatten)]
    common: Common,
}

// These are also the options of `compare`.
#[derive(clap::Args)]
pub(super) struct Common {
    /// The heap profile; several are summed [default: the one that `record` wrote]
    #[arg(long = "use", value_name = "FILE")]
    profiles: Vec<PathBuf>,
    #[command(flatten)]
    pub split: SplitArgs,
    #[command(flatten)]
    pub cargo: CargoArgs,
}

impl Common {
    /// Fails at once, rather than after a long build, if a profile is missing.
    pub fn mode(&self, project: &Project) -> Result<Mode<'_>> {
        let profiles = match &self.profiles[..] {
            [] => vec![profiles::to_use(project)],
            named => named.to_vec(),
        };
        let is_library = project.kind() == Kind::Library;
        let record = command_line("record", &self.cargo, project, &[]);
        let record = record
            + if is_library {
                " --no-run"
            } else {
                " -- ARGUMENTS"
            };
        for path in &profiles {
            ensure!(
                path.exists() || path == Path::new("-"),
                "there is no profile {}; name one with --use, or record one:\n  {record}",
                path.display(),
            );
        }
        Ok(Mode::Use(Split {
            args: &self.split,
            profiles,
            binaries: Vec::new(),
            allow_empty: false,
            is_on_our_heaps: true,
            is_library,
            is_reported: true,
            how_to_record: record,
        }))
    }
}

pub(super) fn run(Args { no_hints, common }: &Args) -> Result<()> {
    let projects = Project::locate_all(common.cargo.selection())?;
    let several = projects.len() > 1;
    ensure!(
        !several || !common.split.reporting.writes_report(),
        "a report is of one executable; choose it with --bin"
    );
    let mut built = 0;
    for project in projects {
        let (mode, kept_as) = match no_hints {
            true => (Ok(Mode::NoHints), ".baseline"),
            false => (common.mode(&project), ".split"),
        };
        let mode = match mode {
            Err(error) if several => {
                tell(format_args!(
                    "warning: {} is not built: {error}",
                    project.name()
                ));
                continue;
            }
            other => other?,
        };
        let next = command_line("compare", &common.cargo, &project, &common.profiles);
        let is_library = project.kind() == Kind::Library;
        let program = Program::compile(project, &common.cargo)?;
        let linked = program.link(mode, "")?;
        linked.executable.keep_as(kept_as)?;
        program.print_messages(&linked.executable)?;
        match linked.stale {
            Some(warning) => tell(warning),
            None if is_library => inform(
                "Next, load it from a program that heapsplit built; any other works, with no hints",
            ),
            None => inform(format_args!("Next, measure the gain: {next} -- ARGUMENTS")),
        }
        built += 1;
    }
    ensure!(built > 0, "no executable of the workspace has a profile");
    Ok(())
}
