//! `cargo heapsplit record`

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, ensure};
use heapsplit_build::cargo::Project;
use heapsplit_build::process::run_in_foreground;
use heapsplit_build::sampling::Sampling;
use heapsplit_profile::Symbols;
use heapsplit_runtime::{PROFILE_VARIABLE, SAMPLES_VARIABLE};

use super::options::{CargoArgs, command_line};
use super::profiles;
use super::program::Program;
use crate::inputs::read_profiles;
use crate::messages::{inform, progress};
use crate::pipeline::Mode;
use crate::record::{Collector, check_output, print_outlook, serve, too_little};

/// Build the program with the recorder, run it, and write heapsplit.profile
#[derive(clap::Args)]
#[command(after_help = "\
Give the program typical work, with a peak and some time after it. Stop a service with Ctrl-C or SIGTERM.

Examples:
  cargo heapsplit record -- typical-input.txt
  cargo heapsplit record --load './traffic.sh $HEAPSPLIT_PORT' -- --port 0
  cargo heapsplit record --append -- other-input.txt
  cargo heapsplit record -p server --no-run")]
pub(super) struct Args {
    /// Only build target/heapsplit/NAME.recorder, to run elsewhere
    #[arg(long, conflicts_with_all = ["append", "arguments", "json", "load"])]
    no_run: bool,
    /// Only sample, on the program's own allocator, as target/heapsplit/NAME.sampled
    #[arg(long)]
    sampled: bool,
    /// Add this run to the profile instead of replacing it
    #[arg(long)]
    append: bool,
    /// Where to write the profile [default: heapsplit.profile, and heapsplit.NAME.profile if there are several executables]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Treat the program as a server: run this shell command against it, and then stop it
    #[arg(long, value_name = "COMMAND")]
    load: Option<OsString>,
    /// Write the falls, what pins memory and the estimate as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    cargo: CargoArgs,
}

pub(super) fn run(args: &Args) -> Result<()> {
    ensure!(
        !args.cargo.lib || (args.no_run && !args.sampled),
        "a library is recorded by the program that loads it; pass --no-run, and not --sampled"
    );
    let project = Project::locate(args.cargo.selection())?;
    let next = command_line("build", &args.cargo, &project, args.output.as_slice());
    let output = (args.output.clone()).unwrap_or_else(|| profiles::to_record(&project));
    let name = output.display();
    let path = check_output(&output)?;
    let (program, mode, suffix) = match args.sampled {
        true => (
            Program::compile_as_it_is(project, &args.cargo)?,
            Mode::Sample,
            ".sampled",
        ),
        false => (
            Program::compile(project, &args.cargo)?,
            Mode::Record,
            ".recorder",
        ),
    };
    let recorder = program.link(mode, suffix)?.executable;
    program.print_messages(&recorder)?;
    let project = program.into_project();
    if args.cargo.lib {
        inform(format_args!(
            "Next, load {recorder} from a program that heapsplit built to record, and run that.\n\
             Bring its profile here as {name}, then: {next}"
        ));
        return Ok(());
    } else if args.no_run && args.sampled {
        inform(format_args!(
            "Next, run {recorder} anywhere: it writes to ./heapsplit.samples, or to ${SAMPLES_VARIABLE}.\n\
             Bring that folder here, then: heapsplit merge heapsplit.samples --binary {recorder} -o {name} && {next}"
        ));
        return Ok(());
    } else if args.no_run {
        inform(format_args!(
            "Next, run {recorder} anywhere: each run adds to ./{}, or to ${PROFILE_VARIABLE}.\n\
             Bring that file here as {name}, then: {next}",
            profiles::SHARED
        ));
        return Ok(());
    }
    progress("Running", &recorder);
    let record_to = |file: &Path| {
        let mut command = recorder.command(&args.arguments);
        if !args.sampled {
            command.env(PROFILE_VARIABLE, file);
            return run_program(command, args.load.clone());
        }
        let sampling = Sampling::new()?;
        sampling.direct(&mut command);
        let status = run_program(command, args.load.clone())?;
        let mut collector = Collector::new(Symbols::new(None), file, true)?;
        collector
            .write(&sampling)?
            .with_context(|| too_little(status))?;
        Ok(status)
    };
    let record = || match args.append {
        true => {
            append(&path, record_to).with_context(|| format!("the run to add to {name} failed"))
        }
        false => replace(&path, record_to).with_context(|| format!("{name} was not replaced")),
    };
    let status = match args.output {
        Some(_) => record()?,
        None => profiles::sharing(&project, record)?,
    };
    progress("Wrote", &name);
    print_outlook(
        &read_profiles(std::slice::from_ref(&output), &[])?,
        args.json.as_deref(),
    )?;
    let was_stopped = matches!(status.signal(), Some(libc::SIGINT | libc::SIGTERM));
    ensure!(
        status.success() || was_stopped,
        "the program failed ({status}); if {name} is still typical of it, go on with: {next}"
    );
    inform(format_args!("Next: {next}"));
    Ok(())
}

fn run_program(mut program: Command, load: Option<OsString>) -> Result<ExitStatus> {
    match load {
        Some(load) => serve(program, load),
        None => Ok(run_in_foreground(&mut program)?),
    }
}

fn append(profile: &Path, record_to: impl Fn(&Path) -> Result<ExitStatus>) -> Result<ExitStatus> {
    let before = fs::read(profile).ok();
    let status = record_to(profile)?;
    ensure!(fs::read(profile).ok() != before, no_profile(status));
    Ok(status)
}

fn no_profile(status: ExitStatus) -> String {
    format!("the program ended ({status}) without writing a profile")
}

/// The recorder adds to a profile, so it gets a file of its own, which then replaces the old one.
fn replace(profile: &Path, record_to: impl Fn(&Path) -> Result<ExitStatus>) -> Result<ExitStatus> {
    let draft = profile.with_added_extension(format!("{}.new", std::process::id()));
    _ = fs::remove_file(&draft);
    let status = record_to(&draft).inspect_err(|_| _ = fs::remove_file(&draft))?;
    ensure!(draft.exists(), no_profile(status));
    fs::rename(&draft, profile).with_context(|| format!("the run is in {}", draft.display()))?;
    Ok(status)
}
