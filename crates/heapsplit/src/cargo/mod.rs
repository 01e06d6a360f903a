//! `cargo heapsplit`

mod allocator;
mod build;
mod compare;
mod options;
mod profiles;
mod program;
mod record;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::files;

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
    Build(build::Args),
    Compare(compare::Args),
    /// Print a completion script for a shell
    #[command(after_help = "\
Example:
  cargo heapsplit completions bash > ~/.local/share/bash-completion/completions/cargo-heapsplit")]
    Completions {
        shell: clap_complete::Shell,
    },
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
        Command::Build(args) => build::run(&args),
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
