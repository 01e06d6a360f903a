//! `heapsplit record`, and what it shares with `cargo heapsplit record`.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use heapsplit_build::compare::{Load, Meter};
use heapsplit_build::sampling::{Program, Sampling};
use heapsplit_build::{process, samples};
use heapsplit_decide::{Options, choose};
use heapsplit_profile::{Profile, Symbols};
use heapsplit_report::{Bytes, Outlook};
use heapsplit_runtime::SAMPLER_LIBRARY;

use crate::files;
use crate::inputs::{Debugging, duration, read_profiles};
use crate::messages::tell;
use crate::reporting::write_outlook;

/// A fall at the very end of a load counts only if the server then rests.
const REST_AFTER_LOAD: Duration = Duration::from_secs(1);

/// Sample an ordinary build's allocations, and say what pins memory and what splitting would gain
#[derive(clap::Args)]
#[command(after_help = "\
The program gets our signals, and we end with its status. To have the profile written now, create
FILE.request, as with `touch heapsplit.profile.request`.

Examples:
  heapsplit record -- ./server --port 8080
  heapsplit record -o monday.profile --every 10min -- ./server
  heapsplit record --library /usr/local/lib/libheapsplit-sampler.so")]
pub(crate) struct Args {
    /// Where to write the profile
    #[arg(short, long, value_name = "FILE", default_value = "heapsplit.profile")]
    output: PathBuf,
    /// How often to write it while the program runs
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = duration)]
    every: Duration,
    /// Treat the program as a server: run this shell command against it, and then stop it
    #[arg(long, value_name = "COMMAND", conflicts_with = "every")]
    load: Option<OsString>,
    /// Add this run to the profile instead of replacing it
    #[arg(long)]
    append: bool,
    /// The debug file or unstripped build of the program or a library, or a folder of them. Repeat it for more
    #[arg(long = "binary", value_name = "FILE")]
    binaries: Vec<PathBuf>,
    /// Write the falls, what pins memory and the estimate as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Only write the sampler to this file, for a service or a container to name in LD_PRELOAD
    #[arg(long, value_name = "FILE", exclusive = true)]
    library: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some(path) = &args.library {
        return files::write(path, |out| out.write_all(SAMPLER_LIBRARY));
    }
    let (output, name) = (check_output(&args.output)?, args.output.display());
    let program = Program::examine(&args.command[0])?;
    if program.has_bundled_allocator() {
        tell(
            "warning: the program carries an allocator of its own, whose blocks we cannot see; for Rust, use `cargo heapsplit record --sampled`",
        );
    }
    let debugging = Debugging::open(&args.binaries)?;
    let mut collector = Collector::new(debugging.symbols(), &output, args.append)?;
    let (sampling, mut command) = (Sampling::new()?, Command::new(&args.command[0]));
    sampling.preload(command.args(&args.command[1..]), &program)?;

    let (request, mut written) = (output.with_added_extension("request"), Instant::now());
    let write_if_due = || {
        let is_asked = request.exists();
        if is_asked || written.elapsed() >= args.every {
            sampling.request();
            match collector.write(&sampling) {
                Ok(Some(profile)) if is_asked => {
                    drop(print_outlook(&profile, args.json.as_deref()))
                }
                Ok(_) => {}
                Err(error) => tell(format_args!("warning: {error:#}")),
            }
            (_, written) = (fs::remove_file(&request), Instant::now());
        }
    };
    let status = match args.load.clone() {
        Some(load) => serve(command, load)?,
        None => process::stand_in_for(&mut command, write_if_due)
            .with_context(|| format!("cannot run {}", args.command[0].display()))?,
    };
    let was_stopped = args.load.is_some() && status.signal() == Some(libc::SIGTERM);

    let result = collector.write(&sampling).and_then(|profile| {
        let profile = profile.with_context(|| too_little(status))?;
        // The run cannot be had again, so a spare binary does not fail it.
        if let Err(error) = collector.symbols.check_all_used() {
            tell(format_args!("warning: {error}"));
        }
        tell(format_args!("Wrote {name}"));
        print_outlook(&profile, args.json.as_deref())
    });
    match process::has_children() {
        true => tell(format_args!(
            "note: the program left processes running, as a daemon does; see what they record with: heapsplit show {}",
            sampling.keep().display()
        )),
        false => drop(sampling),
    }
    match (status.success() || was_stopped, result) {
        (true, result) => result,
        (false, result) => {
            result.unwrap_or_else(|error| tell(format_args!("error: {error:#}")));
            process::end_as(status)
        }
    }
}

/// Starts a server, runs a load against it, and stops it.
pub(crate) fn serve(server: Command, command: OsString) -> Result<ExitStatus> {
    let load = Load {
        command,
        settle: REST_AFTER_LOAD,
    };
    Ok(Meter::new(None).serve(server, &load)?.outcome.status())
}

/// The file's absolute path, if a recording can go there.
pub(crate) fn check_output(output: &Path) -> Result<PathBuf> {
    let path = fs::canonicalize(output).or_else(|_| std::path::absolute(output))?;
    ensure!(
        output != Path::new("-")
            && (path.is_file() || !path.exists() && path.parent().is_some_and(Path::is_dir)),
        "cannot record to {}: give --output a file in a folder that exists",
        output.display()
    );
    Ok(path)
}

pub(crate) fn too_little(status: ExitStatus) -> String {
    format!(
        "the program ended ({status}) with no samples. Either it allocated under half a megabyte, or its memory \
         does not come from malloc: then build it for the system's malloc, or for Rust use `cargo heapsplit record --sampled`"
    )
}

/// Sums the samples of a run's processes into one profile.
pub(crate) struct Collector<'a> {
    symbols: Symbols<'a>,
    output: &'a Path,
    /// What was in the file before, and the processes that have ended.
    settled: Profile,
    has_samples: bool,
    notes: Vec<String>,
}

impl<'a> Collector<'a> {
    pub fn new(symbols: Symbols<'a>, output: &'a Path, appends: bool) -> Result<Self> {
        let earlier = (appends && output.exists()).then(|| read_profiles(&[output.into()], &[]));
        let settled = earlier.transpose()?.unwrap_or_default();
        Ok(Self {
            symbols,
            output,
            settled,
            has_samples: false,
            notes: Vec::new(),
        })
    }

    /// Writes the profile so far, unless there are no samples yet.
    pub fn write(&mut self, sampling: &Sampling) -> Result<Option<Profile>> {
        let mut sum = Profile::default();
        for file in samples::files_in(&sampling.folder())? {
            let is_final = samples::is_final(&file);
            let profile = heapsplit_profile::read_with(&files::read(&file)?, &mut self.symbols)?;
            self.has_samples = true;
            match is_final && fs::remove_file(&file).is_ok() {
                true => self.settled.merge(profile),
                false => sum.merge(profile),
            }
        }
        for note in self.symbols.notes() {
            if !self.notes.iter().any(|it| it == note) {
                tell(format_args!("warning: {note}"));
                self.notes.push(note.to_owned());
            }
        }
        if !self.has_samples {
            return Ok(None);
        }
        let mut whole = self.settled.clone();
        whole.merge(sum);
        files::write(self.output, |out| whole.write(out))?;
        Ok(Some(whole))
    }
}

pub(crate) fn print_outlook(profile: &Profile, json: Option<&Path>) -> Result<()> {
    let samples = match profile.samples() {
        0 => String::new(),
        samples => format!(", going by {samples} samples"),
    };
    tell(format_args!(
        "profile     {} contexts, {} allocated{samples}",
        profile.contexts().len(),
        Bytes(profile.total_bytes())
    ));
    let outlook = Outlook::at_best(profile, &choose(profile, &Options::new()));
    outlook.iter().for_each(tell);
    profile
        .notes()
        .for_each(|it| tell(format_args!("note: {it}")));
    write_outlook(outlook.as_ref(), json)
}
