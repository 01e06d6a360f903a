//! `heapsplit explain`

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use heapsplit_profile::Profile;
use heapsplit_report::{Report, Run, Style};

use crate::files;
use crate::inputs::{ContextArgs, ModuleFile, profile_report, read_profiles, starts_as_json};
use crate::planning::ModulePlanArgs;

/// Say why a function was copied, or why a context got its hint or missed it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit explain report.json
  heapsplit explain heapsplit.profile 12
  heapsplit explain report.json load_archive
  heapsplit explain report.json parser.cpp:120
  heapsplit explain app.ll 42 --profile app.memprofdata")]
pub(crate) struct Args {
    /// A report written by --json, a recorded profile, or an LLVM module to plan now
    input: PathBuf,
    /// Part of a function's name, a symbol (a copy's too), FILE:LINE, or a context's number [default: the outcome]
    what: Option<String>,
    /// Show at most this many contexts and copies, the largest hinted contexts first
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    contexts: ContextArgs,
    #[command(flatten)]
    planning: ModulePlanArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let report = read(args)?;
    let Some(what) = &args.what else {
        return files::print(|out| out.write_all(report.overview(args.top).as_bytes()));
    };
    let colour = std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty());
    let width = terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0.into());
    let text = report.explain(
        what,
        Style::default().top(args.top).width(width).colour(colour),
    )?;
    files::print(|out| out.write_all(text.as_bytes()))
}

fn read(args: &Args) -> Result<Report> {
    let (name, paths) = (files::name(&args.input), std::slice::from_ref(&args.input));
    let refuse_profiles = |kind: &str| {
        ensure!(
            args.contexts.source.profiles.is_empty(),
            "{name} is {kind}; to plan from a profile, pass the module"
        );
        Ok(())
    };
    let of_profile = |profile: Profile| {
        refuse_profiles("a profile")?;
        Ok(profile_report(
            paths,
            &profile,
            &args.contexts.source.policy.options(),
        ))
    };
    if heapsplit_build::samples::files_in(&args.input).is_ok_and(|it| !it.is_empty()) {
        return of_profile(read_profiles(paths, &[])?);
    }
    let contents = files::read(&args.input)?;
    if Profile::is_stored_in(&contents) {
        return of_profile(heapsplit_profile::read(&contents, None).context(name.clone())?);
    }
    if starts_as_json(&contents) {
        refuse_profiles("a finished report")?;
        return Report::from_json(&contents).context(name);
    }
    plan_now(args, &ModuleFile::new(name, contents)?)
}

fn plan_now(args: &Args, file: &ModuleFile) -> Result<Report> {
    let module = file.parse()?;
    let inputs = args.contexts.read(&module, &file.name)?;
    let options = args.planning.add_to(args.contexts.source.options());
    Ok(Report::new(&Run {
        name: &file.name,
        decision: &inputs.decide(&args.contexts.settings(true), &options)?,
        is_on_our_heaps: false,
        settled_calls: 0,
    })?)
}
