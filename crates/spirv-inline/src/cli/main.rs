//! The `spirv-inline` command.

mod files;
mod spirv_opt;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::{CommandFactory, Parser};
use heapsplit_output::write_bytes;
use spirv_inline::{Error, Options, Output, Reason};

const EXAMPLES: &str = "\
Examples:
  spirv-inline shader.spv -o inlined.spv
  spirv-inline shader.spv -o inlined.spv --function shade --function fog
  spirv-inline shader.spv -o inlined.spv --opaque-only
  spirv-inline - -o - < shader.spv | spirv-dis

Exit status: 0 done, 1 bad input or a limit reached, 2 usage.";

/// Inline the function calls in a SPIR-V module.
///
/// Inlines every call reachable from an entry point or an exported function, and removes the
/// functions left unused. Calls that must stay are listed on stderr, each with its reason.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_override_self = true)]
struct Arguments {
    /// The SPIR-V binary to read, or - for stdin
    #[arg(value_name = "IN.spv", required_unless_present = "completions")]
    input: Option<PathBuf>,

    /// Where to write the result, or - for stdout
    #[arg(
        short,
        long,
        value_name = "OUT.spv",
        required_unless_present = "completions"
    )]
    output: Option<PathBuf>,

    /// Inline only calls to this function: a debug name, a linkage name or an id such as %12
    /// (repeatable)
    #[arg(short, long = "function", value_name = "NAME")]
    functions: Vec<String>,

    /// Inline only calls that pass or return an opaque type, such as an image or a sampler
    #[arg(long)]
    opaque_only: bool,

    /// Keep the functions that nothing calls
    #[arg(long)]
    keep_dead_functions: bool,

    /// Refuse to copy more code than this, in bytes or with a K, M or G suffix
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_size)]
    max_size: u64,

    /// Refuse to raise the id bound above this
    #[arg(long, value_name = "N", default_value_t = Options::DEFAULT_MAX_ID_BOUND)]
    max_id_bound: u32,

    /// Print only errors
    #[arg(short, long)]
    quiet: bool,

    /// Print a completion script for a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<clap_complete::Shell>,

    #[command(flatten)]
    spirv_opt: spirv_opt::Spellings,
}

impl Arguments {
    fn options(&self) -> Options {
        let options = Options::new()
            .opaque_only(self.opaque_only)
            .keep_dead_functions(self.keep_dead_functions)
            .max_size(self.max_size)
            .max_id_bound(self.max_id_bound);
        let options = self.spirv_opt.apply(options);
        self.functions.iter().fold(options, Options::function)
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit: Option<u64> = match text[digits.len()..].to_ascii_uppercase().as_str() {
        "" | "B" => Some(1),
        "K" | "KIB" => Some(1 << 10),
        "M" | "MIB" => Some(1 << 20),
        "G" | "GIB" => Some(1 << 30),
        _ => None,
    };
    unit.and_then(|unit| unit.checked_mul(digits.parse().ok()?))
        .ok_or("expected a whole number of bytes, or one with a suffix such as 512M")
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tell(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    let (Some(input), Some(destination)) = (&arguments.input, &arguments.output) else {
        let mut script = Vec::new();
        if let Some(shell) = arguments.completions {
            clap_complete::generate(
                shell,
                &mut Arguments::command(),
                "spirv-inline",
                &mut script,
            );
        }
        return Ok(write_bytes(Path::new("-"), &script)?);
    };
    if destination.as_path() == "-" && io::stdout().is_terminal() {
        let message = "the output is binary; pipe it to spirv-dis, or name a file with -o";
        Arguments::command()
            .error(clap::error::ErrorKind::InvalidValue, message)
            .exit();
    }
    let (name, bytes) = (files::name(input), files::read(input)?);
    let output = spirv_inline::inline_with(&bytes, &arguments.options())
        .map_err(|error| anyhow!("{name}: {error}{}", option_hint(&error)))?;
    arguments.spirv_opt.check_version(&output).context(name)?;
    write_bytes(destination, output.bytes())?;
    if !arguments.quiet {
        summarise(&bytes, &output);
    }
    Ok(())
}

fn option_hint(error: &Error) -> &'static str {
    match error {
        Error::TooLarge { .. } => " with --max-size",
        Error::IdOverflow { .. } => " with --max-id-bound",
        Error::TooManyReturns { .. } => " with --function",
        _ => "",
    }
}

fn summarise(input: &[u8], output: &Output) {
    let report = output.report();
    let mut unselected = 0;
    for call in report.kept_calls() {
        if call.reason() == Reason::NotSelected {
            unselected += call.count();
        } else {
            let (calls, caller) = (counted(call.count(), "call"), call.caller());
            let detail = call.detail().map_or(String::new(), |it| format!(" ({it})"));
            tell(&format!(
                "kept {calls} from {caller} to {}: {}{detail}",
                call.callee(),
                call.reason()
            ));
        }
    }
    if unselected > 0 {
        tell(&format!(
            "kept {} that the options do not select",
            counted(unselected, "call")
        ));
    }
    if output.bytes() == input {
        return tell("nothing to inline; the output equals the input");
    }
    tell(&format!(
        "inlined {} and removed {}; {} bytes became {}",
        counted(report.inlined_calls(), "call"),
        counted(report.removed_functions(), "function"),
        input.len(),
        output.bytes().len(),
    ));
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Writes a line to stderr. If that is closed there is nobody left to tell.
fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "spirv-inline: {message}");
}
