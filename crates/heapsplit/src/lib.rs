//! The insides of the `heapsplit` commands. This is not a library to build on: see
//! `heapsplit-graph`, `heapsplit-profile`, `heapsplit-decide` and `heapsplit-llvm`.

mod bitcode;
#[cfg(target_os = "linux")]
mod cargo;
#[cfg(target_os = "linux")]
mod cc;
mod clone;
#[cfg(target_os = "linux")]
mod compare;
#[cfg(target_os = "linux")]
mod doctor;
mod explain;
mod files;
mod graph;
#[cfg(target_os = "linux")]
mod huge_pages;
mod inputs;
#[cfg(target_os = "linux")]
mod job;
#[cfg(target_os = "linux")]
mod measuring;
mod merge;
mod messages;
#[cfg(target_os = "linux")]
mod pipeline;
mod planning;
#[cfg(target_os = "linux")]
mod record;
mod reporting;
mod show;
#[cfg(target_os = "linux")]
mod splitting;
mod steps;
mod timings;
mod verify;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use messages::tell;

/// Clones functions until each allocation call serves one kind of memory, and tells the allocator which.
#[derive(Parser)]
#[command(
    name = "heapsplit",
    version,
    propagate_version = true,
    after_help = "\
Examples:
  heapsplit record -- ./server
  heapsplit clone app.ll --profile app.memprofdata -o split.ll
  heapsplit verify app.ll split.ll --profile app.memprofdata

Exit status: 0 done, 1 bad input or a failed check, 2 usage."
)]
enum Command {
    #[cfg(target_os = "linux")]
    Record(record::Args),
    Clone(clone::Args),
    Summarise(steps::summarise::Args),
    Plan(steps::plan::Args),
    Apply(steps::apply::Args),
    Verify(verify::Args),
    Explain(explain::Args),
    Graph(graph::Args),
    Show(show::Args),
    Merge(merge::Args),
    /// Compile and link C with clang, to record a profile or to split the heap
    #[cfg(target_os = "linux")]
    #[command(after_help = cc::EXAMPLES)]
    Cc(cc::Args),
    /// The same for C++
    #[cfg(target_os = "linux")]
    #[command(name = "c++", after_help = cc::EXAMPLES)]
    Cxx(cc::Args),
    #[cfg(target_os = "linux")]
    Compare(compare::Args),
    /// Check what each way of building needs, and say how to install what is missing
    #[cfg(target_os = "linux")]
    #[command(
        after_help = "It fails only if neither Rust nor C and C++ can be built.\n\nExample:\n  heapsplit doctor"
    )]
    Doctor,
    #[cfg(target_os = "linux")]
    Job(job::Args),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  heapsplit completions bash > ~/.local/share/bash-completion/completions/heapsplit"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

#[doc(hidden)]
pub fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(result) = cc::as_linker() {
        return exit_code(result);
    }
    #[cfg(target_os = "linux")]
    huge_pages::map_large_tables();
    exit_code(match Command::parse_from(arguments()) {
        #[cfg(target_os = "linux")]
        Command::Record(args) => record::run(&args),
        Command::Clone(args) => clone::run(&args),
        Command::Summarise(args) => steps::summarise::run(&args),
        Command::Plan(args) => steps::plan::run(&args),
        Command::Apply(args) => steps::apply::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Graph(args) => graph::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Merge(args) => merge::run(&args),
        #[cfg(target_os = "linux")]
        Command::Cc(args) => cc::run(&args, false),
        #[cfg(target_os = "linux")]
        Command::Cxx(args) => cc::run(&args, true),
        #[cfg(target_os = "linux")]
        Command::Compare(args) => compare::run(&args),
        #[cfg(target_os = "linux")]
        Command::Doctor => doctor::run(),
        #[cfg(target_os = "linux")]
        Command::Job(args) => job::run(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "heapsplit", &mut script);
            files::print(|out| out.write_all(&script))
        }
    })
}

#[doc(hidden)]
pub fn cargo_main() -> ExitCode {
    #[cfg(target_os = "linux")]
    let result = cargo::run();
    #[cfg(not(target_os = "linux"))]
    let result = Err(heapsplit_build::Error::Platform(std::env::consts::OS.into()).into());
    exit_code(result)
}

/// After one of our own options, `cc --version` goes to clang, as build systems expect.
fn arguments() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    if matches!(&words[..], [_, driver, flag] if (driver == "cc" || driver == "c++") && flag == "--version")
    {
        words.remove(1);
    }
    words
}

fn exit_code(result: anyhow::Result<()>) -> ExitCode {
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    tell(format_args!("error: {error:#}"));
    ExitCode::FAILURE
}
