//! The `affine-fuse` command.

mod files;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use affine_fuse::{DependenceGraph, Mode, Options, Report, Warning};
use anyhow::{Result, anyhow, bail};
use clap::{CommandFactory, Parser, ValueEnum};
use heapsplit_output::write_bytes;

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
    /// Fuse wherever it is legal, however much work or time that adds
    #[arg(long, conflicts_with = "max_recompute")]
    maximal: bool,
    /// Accept this much extra work in a fused nest, even if it is slower [default: up to 30%,
    /// where it costs no time]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_recompute: Option<f64>,
    /// Put small temporaries into this memory space once they have shrunk
    #[arg(long, value_name = "N", requires = "local_buf_threshold")]
    fast_mem_space: Option<u32>,
    /// The largest temporary that goes into the fast memory space, in KiB
    #[arg(long, value_name = "KIB", requires = "fast_mem_space")]
    local_buf_threshold: Option<u64>,
    /// Assume that an operation (my.op, my.*) or a call (@function) has no effects (repeatable)
    #[arg(long, value_name = "NAME")]
    pure: Vec<String>,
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
    /// Each node with its edges
    Text,
    /// Graphviz's language
    Dot,
}

impl GraphFormat {
    fn show(self, graph: &DependenceGraph) -> String {
        match self {
            Self::Text => graph.to_string(),
            Self::Dot => graph.to_dot(),
        }
    }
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
        let mut options = Options::new()
            .mode(mode)
            .maximal(self.maximal)
            .arguments_may_alias(self.may_alias);
        if let Some(limit) = self.max_recompute {
            options = options.recomputation_limit(limit);
        }
        if let (Some(space), Some(kib)) = (self.fast_mem_space, self.local_buf_threshold) {
            options = options.fast_memory(space, kib.saturating_mul(1024));
        }
        self.pure.iter().fold(options, Options::assume_pure)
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
    let Some(input) = &arguments.input else {
        let mut script = Vec::new();
        if let Some(shell) = arguments.completions {
            clap_complete::generate(shell, &mut Arguments::command(), "affine-fuse", &mut script);
        }
        return Ok(write_bytes(Path::new("-"), &script)?);
    };
    let (name, text) = (files::name(input), files::read(input)?);
    let in_file = |error| anyhow!("{name}:{error}");
    let options = arguments.options();
    if let Some(format) = arguments.graph {
        let graphs = affine_fuse::graphs(&text, &options).map_err(in_file)?;
        let shown: String = graphs.iter().map(|graph| format.show(graph)).collect();
        return Ok(write_bytes(&arguments.output, shown.as_bytes())?);
    }
    let fused = affine_fuse::fuse(&text, &options).map_err(in_file)?;
    write_bytes(&arguments.output, fused.text.as_bytes())?;
    // If standard error is closed there is nobody left to tell.
    let mut stderr = BufWriter::new(io::stderr().lock());
    let _ = summarise(&mut stderr, &fused.report, &name, arguments);
    Ok(())
}

fn summarise(
    out: &mut impl Write,
    report: &Report,
    name: &str,
    arguments: &Arguments,
) -> io::Result<()> {
    for Warning { line, message, .. } in &report.warnings {
        writeln!(out, "affine-fuse: {name}:{line}: warning: {message}")?;
    }
    if report.nests_before == 0 && report.warnings.is_empty() {
        writeln!(
            out,
            "affine-fuse: {name}: warning: there is no `affine.for` to fuse"
        )?;
    }
    if arguments.explain {
        for decision in &report.decisions {
            writeln!(out, "{decision}")?;
        }
        for shrink in &report.shrinks {
            writeln!(out, "{shrink}")?;
        }
    }
    if !arguments.quiet {
        let (fused, shrunk) = (report.fusions(), report.shrinks.len());
        let refused = report.decisions.len() - fused;
        let hint = if refused > 0 && !arguments.explain {
            " (see --explain)"
        } else {
            ""
        };
        writeln!(
            out,
            "{name}: nests {} -> {}, pairs fused {fused}, refused {refused}{hint}, temporaries shrunk {shrunk}",
            report.nests_before, report.nests_after
        )?;
    }
    out.flush()
}
