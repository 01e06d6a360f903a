//! `cargo heapsplit`

mod compare;
mod options;
mod profiles;
mod program;
mod record;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{CommandFactory, Parser};
use heapsplit_build::cargo::Project;

use crate::files;
use crate::pipeline::Mode;
use crate::progress::inform;
use crate::splitting::{Split, SplitArgs};
use options::{CargoArgs, command_line};
use program::Program;

/// Builds a Rust program whose heap keeps busy, idle and long-lived data on separate pages.
#[derive(Parser)]
#[command(
    name = "cargo-heapsplit",
    bin_name = "cargo heapsplit",
    version,
    propagate_version = true,
    after_help = "\
Examples:
  cargo heapsplit record -- typical-input.txt
  cargo heapsplit build
  cargo heapsplit compare -- other-input.txt

Exit status: 0 done, 1 bad input or a failed check, 2 usage."
)]
enum Command {
    Record(record::Args),
    Build(Build),
    Compare(compare::Args),
    /// Print a completion script for a shell
    #[command(after_help = "\
Example:
  cargo heapsplit completions bash > ~/.local/share/bash-completion/completions/cargo-heapsplit")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Build target/heapsplit/NAME, with its heap split as the profile suggests
#[derive(clap::Args)]
#[command(after_help = "\
Copies may add 10% to the program's instructions, or 10,000 if that is more; see --max-growth.
NAME is the latest build. NAME.split and NAME.baseline keep the latest with and without hints.

Examples:
  cargo heapsplit build
  cargo heapsplit build -p server --use monday.profile --use tuesday.profile
  cargo heapsplit build --min-hinted 90% --report split.html")]
struct Build {
    /// Build on the same allocator with one heap, as a baseline; needs no profile
    #[arg(long, conflicts_with_all = ["profiles", "json", "report", "min_hinted", "min_matched"])]
    no_hints: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// The heap profile; several are summed [default: the one that `record` wrote]
    #[arg(long = "use", value_name = "FILE")]
    profiles: Vec<PathBuf>,
    #[command(flatten)]
    split: SplitArgs,
    #[command(flatten)]
    cargo: CargoArgs,
}

pub(crate) fn run() -> Result<()> {
    if let Some(result) = heapsplit_build::cargo::stand_in() {
        return Ok(result?);
    }
    let mut words: Vec<_> = std::env::args_os().collect();
    // Cargo passes on the subcommand's name.
    if words.get(1).is_some_and(|it| it == "heapsplit") {
        words.remove(1);
    }
    match Command::parse_from(words) {
        Command::Record(args) => record::run(&args),
        Command::Build(args) => build(&args),
        Command::Compare(args) => compare::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(
                shell,
                &mut Command::command(),
                "cargo-heapsplit",
                &mut script,
            );
            files::print(|out| out.write_all(&script))
        }
    }
}

impl Common {
    /// Fails at once, rather than after a long build, if a profile is missing.
    fn mode(&self, project: &Project) -> Result<Mode<'_>> {
        let profiles = match &self.profiles[..] {
            [] => vec![profiles::to_use(project)],
            named => named.to_vec(),
        };
        let record = format!(
            "{} -- ARGUMENTS",
            command_line("record", &self.cargo, project, &[])
        );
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
            binary: None,
            allow_empty: false,
            is_on_our_heaps: true,
            how_to_record: record,
        }))
    }
}

fn build(Build { no_hints, common }: &Build) -> Result<()> {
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
                crate::tell(format_args!(
                    "warning: {} is not built: {error}",
                    project.name()
                ));
                continue;
            }
            other => other?,
        };
        let next = command_line("compare", &common.cargo, &project, &common.profiles);
        let program = Program::compile(project, &common.cargo)?;
        let linked = program.link(mode, "")?;
        linked.executable.keep_as(kept_as)?;
        program.print_messages(&linked.executable)?;
        match linked.stale {
            Some(warning) => crate::tell(warning),
            None => inform(format_args!("Next, measure the gain: {next} -- ARGUMENTS")),
        }
        built += 1;
    }
    ensure!(built > 0, "no executable of the workspace has a profile");
    Ok(())
}
