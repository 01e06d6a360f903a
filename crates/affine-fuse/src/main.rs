//! The `affine-fuse` command.

use std::fmt::Write as _;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use affine_fuse::{DependenceGraph, Mode, Module, Options, Report};
use anyhow::{Context, Result, anyhow, bail};
use atomic_write_file::AtomicWriteFile;
use clap::{CommandFactory, Parser, ValueEnum};

const EXAMPLES: &str = "\
Examples:
  affine-fuse in.mlir -o out.mlir
  affine-fuse in.mlir --explain -o /dev/null
  mlir-opt --convert-linalg-to-affine-loops in.mlir | affine-fuse - | mlir-opt --lower-affine
  affine-fuse in.mlir --graph dot | dot -Tsvg > graph.svg

Exit status: 0 done, 1 bad input, 2 usage.";

/// Fuses the affine loop nests in an MLIR file, and shrinks the temporaries between them.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Arguments {
    /// MLIR text, or - for standard input
    #[arg(required_unless_present = "completions", value_hint = clap::ValueHint::FilePath)]
    input: Option<PathBuf>,
    /// Where to write the result, or - for standard output
    #[arg(short, long, default_value = "-", value_name = "FILE")]
    output: PathBuf,
    /// Which pairs of nests to fuse
    #[arg(long, value_enum, default_value = "greedy")]
    mode: ModeName,
    /// Fuse wherever it is legal, however much work that adds
    #[arg(long, conflicts_with = "max_recompute")]
    maximal: bool,
    /// The most extra work that a fused nest may do
    #[arg(long, default_value = "30%", value_name = "PERCENT", value_parser = percentage)]
    max_recompute: f64,
    /// Drop the assumption that memref arguments overlap neither each other nor globals
    #[arg(long)]
    may_alias: bool,
    /// Give the reason for each pair fused or refused, on standard error
    #[arg(long)]
    explain: bool,
    /// Write the input's dependence graphs instead of fusing
    #[arg(long, value_enum, value_name = "FORMAT", conflicts_with = "explain")]
    graph: Option<GraphFormat>,
    /// Leave out the summary
    #[arg(short, long)]
    quiet: bool,
    /// Print a completion script for a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<clap_complete::Shell>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    /// Producers into their consumers, and siblings
    Greedy,
    /// Only producers into their consumers
    Producer,
    /// Only nests that read the same memref
    Sibling,
}

#[derive(Clone, Copy, ValueEnum)]
enum GraphFormat {
    Text,
    Dot,
}

fn percentage(text: &str) -> Result<f64> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(number) if !text.ends_with('%') && number > 0.0 && number < 1.0 => {
            bail!("write {number}% or {}%, whichever you mean", number * 100.0)
        }
        Ok(number) if number >= 0.0 && number.is_finite() => Ok(number / 100.0),
        _ => bail!("expected a percentage such as 30%"),
    }
}

impl Arguments {
    fn options(&self) -> Options {
        let mode = match self.mode {
            ModeName::Greedy => Mode::Greedy,
            ModeName::Producer => Mode::Producer,
            ModeName::Sibling => Mode::Sibling,
        };
        Options::new()
            .mode(mode)
            .maximal(self.maximal)
            .recomputation_limit(self.max_recompute)
            .arguments_may_alias(self.may_alias)
    }
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "affine-fuse: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &Arguments) -> Result<()> {
    if let Some(shell) = arguments.completions {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Arguments::command(), "affine-fuse", &mut script);
        return Ok(write(Path::new("-"), &script)?);
    }
    let input = arguments.input.as_deref().unwrap_or(Path::new("-"));
    let name = if input == "-" {
        "<stdin>".to_owned()
    } else {
        input.display().to_string()
    };
    let text = read(input).with_context(|| format!("cannot read {name}"))?;
    let mut module = Module::parse(&text).map_err(|error| anyhow!("{name}:{error}"))?;
    let options = arguments.options();
    let (result, messages) = match arguments.graph {
        Some(GraphFormat::Text) => (
            module
                .graphs(&options)
                .iter()
                .map(ToString::to_string)
                .collect(),
            String::new(),
        ),
        Some(GraphFormat::Dot) => (
            module
                .graphs(&options)
                .iter()
                .map(DependenceGraph::to_dot)
                .collect(),
            String::new(),
        ),
        None => {
            let report = module.fuse(&options);
            (module.to_string(), messages(&report, &name, arguments))
        }
    };
    let output = &arguments.output;
    write(output, result.as_bytes())
        .with_context(|| format!("cannot write {}", output.display()))?;
    let _ = io::stderr().write_all(messages.as_bytes());
    Ok(())
}

fn messages(report: &Report, name: &str, arguments: &Arguments) -> String {
    let mut text = String::new();
    for warning in &report.warnings {
        let _ = writeln!(
            text,
            "affine-fuse: {name}:{}: warning: {}",
            warning.line, warning.message
        );
    }
    if report.nests_before == 0 && report.warnings.is_empty() {
        let _ = writeln!(
            text,
            "affine-fuse: {name}: warning: there is no `affine.for` to fuse"
        );
    }
    if arguments.explain {
        text.extend(
            report
                .decisions
                .iter()
                .map(|decision| format!("{decision}\n")),
        );
        text.extend(report.shrinks.iter().map(|shrink| format!("{shrink}\n")));
    }
    if !arguments.quiet {
        let (fused, shrunk) = (report.fusions(), report.shrinks.len());
        let refused = report.decisions.len() - fused;
        let hint = if refused > 0 && !arguments.explain {
            " (see --explain)"
        } else {
            ""
        };
        let _ = writeln!(
            text,
            "{name}: nests {} -> {}, pairs fused {fused}, refused {refused}{hint}, temporaries shrunk {shrunk}",
            report.nests_before, report.nests_after
        );
    }
    text
}

fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    if path == "-" {
        io::stdin().read_to_end(&mut bytes)?;
    } else {
        bytes = std::fs::read(path)?;
    }
    if bytes.starts_with(b"ML\xefR") {
        bail!("it is MLIR bytecode; turn it into text with `mlir-opt` first");
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        anyhow!(
            "line {} is not UTF-8; save the file as UTF-8",
            valid.split(|&byte| byte == b'\n').count()
        )
    })
}

/// Replaces a regular file atomically. Anything else, such as `/dev/null`, is written in place.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path == "-" {
        let written = io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush());
        return written.or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                Ok(())
            } else {
                Err(error)
            }
        });
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if target
        .symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
    {
        return std::fs::write(path, bytes);
    }
    let mut file = AtomicWriteFile::open(&target)?;
    file.write_all(bytes)?;
    file.commit()
}
