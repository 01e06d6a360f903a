//! `heapsplit explain`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use heapsplit_report::{Report, Run, Style};

use crate::files;
use crate::inputs::{ContextArgs, ModuleFile};
use crate::planning::ModulePlanArgs;

/// Say why a function was copied, or why a context got its hint or missed it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit explain report.json load_archive
  heapsplit explain report.json parser.cpp:120
  heapsplit explain app.ll 42 --profile app.memprofdata")]
pub(crate) struct Args {
    /// A report written by --json, or an LLVM module to plan now
    input: PathBuf,
    /// Part of a function's name, a symbol (a copy's too), FILE:LINE, or a context's number
    what: String,
    /// Show at most this many contexts and copies, the largest hinted contexts first
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    contexts: ContextArgs,
    #[command(flatten)]
    planning: ModulePlanArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (name, contents) = (files::name(&args.input), files::read(&args.input)?);
    let is_json = contents.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'{');
    let report = if is_json {
        ensure!(
            args.contexts.profiles.is_empty(),
            "{name} is a finished report; to plan from a profile, pass the module"
        );
        Report::from_json(&contents).context(name)?
    } else {
        plan_now(args, &ModuleFile::new(name, contents)?)?
    };
    let colour = std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    let width = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    let text = report.explain(
        &args.what,
        Style::default().top(args.top).width(width).colour(colour),
    )?;
    files::print(|out| out.write_all(text.as_bytes()))
}

fn plan_now(args: &Args, file: &ModuleFile) -> Result<Report> {
    let module = file.parse()?;
    let inputs = args.contexts.read(&module, &file.name)?;
    let options = args.planning.add_to(args.contexts.options());
    Ok(Report::new(&Run {
        name: &file.name,
        decision: &inputs.decide(&args.contexts.settings(true), &options)?,
        is_on_our_heaps: false,
        settled_calls: 0,
    })?)
}
