//! `heapsplit show`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use heapsplit_decide::{Heaps, choose};
use heapsplit_profile::{AllocType, Frame, Symbols};
use heapsplit_report::comparison::Comparison;
use heapsplit_report::{Listing, Outlook, Report};

use crate::files;
use crate::inputs::{
    Debugging, PolicyArgs, finish_reading, profile_report, stored_report, sum_profiles,
};
use crate::messages::tell;
use crate::reporting::{NO_OUTLOOK, write_outlook, write_report};

/// List a profile's largest contexts, what pins memory, and what splitting would gain
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit show heapsplit.profile
  heapsplit show heapsplit.profile --report heap.html
  heapsplit show today.profile --against monday.profile --report changes.html
  heapsplit show split.json --measured comparison.json --report split.html
  heapsplit show heapsplit.samples --pprof heap.pb.gz
  heapsplit show jeprof.peak.heap jeprof.after.heap
  heapsplit show memprof.profraw.1234 --binary app.instrumented --type cold --full

Lifetime and density (accesses per byte per second) are means over a context's blocks.")]
pub(crate) struct Args {
    /// Profiles in any supported format, or - for stdin; several are summed. Or one build's JSON report
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,
    /// A profiled program or shared library, or a folder of them; a raw profile needs one. Repeat it for more
    #[arg(long = "binary", value_name = "FILE")]
    binaries: Vec<PathBuf>,
    /// How many contexts to list
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    top: usize,
    /// How many frames to print for each
    #[arg(long, value_name = "COUNT", default_value_t = 8)]
    frames: usize,
    /// Print every frame, and whole names
    #[arg(long, conflicts_with = "frames")]
    full: bool,
    /// List only contexts of this type
    #[arg(long = "type", value_name = "TYPE")]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(AllocType::ALL.iter().map(|it| it.name())))]
    only: Option<String>,
    /// Write the falls, what pins memory and the estimate as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write an interactive report as one HTML file
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Say what grew and what changed heap since this earlier profile or JSON report
    #[arg(long, value_name = "EARLIER")]
    against: Option<PathBuf>,
    /// Set what `compare --json` measured beside the estimate
    #[arg(long, value_name = "FILE")]
    measured: Option<PathBuf>,
    /// Write the allocated, live and pinned bytes for pprof
    #[arg(long, value_name = "FILE")]
    pprof: Option<PathBuf>,
    /// Write folded stacks, for a flame graph
    #[arg(long, value_name = "FILE")]
    folded: Option<PathBuf>,
    /// Which bytes the folded stacks count
    #[arg(
        long,
        value_name = "BYTES",
        default_value = "allocated",
        requires = "folded"
    )]
    folded_bytes: Counted,
    #[command(flatten)]
    policy: PolicyArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Counted {
    Allocated,
    Live,
    Pinned,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    // The profile of `--against` may be of another build, so a binary need fit only one of the two.
    let debugging = Debugging::open(&args.binaries)?;
    let symbols = &mut debugging.symbols();
    if let [path] = &args.profiles[..]
        && let Some(report) = stored_report(path)?
    {
        return show_report(args, report, symbols);
    }
    show_profile(args, symbols)
}

impl Args {
    /// Whether standard output is free for text.
    fn prints(&self) -> bool {
        ![&self.pprof, &self.folded, &self.report].contains(&&Some("-".into()))
    }

    fn add_comparisons(&self, mut report: Report, symbols: &mut Symbols<'_>) -> Result<Report> {
        if let Some(path) = &self.measured {
            let comparison = Comparison::from_json(&files::read(path)?);
            report.add_measurements(comparison.with_context(|| files::name(path))?);
        }
        if let Some(path) = &self.against {
            let paths = std::slice::from_ref(path);
            report.compare_with(&match stored_report(path)? {
                Some(earlier) => earlier,
                None => {
                    let profile = sum_profiles(paths, symbols)?;
                    profile_report(paths, &profile, &self.policy.options())
                }
            });
        }
        Ok(report)
    }
}

fn show_report(args: &Args, report: Report, symbols: &mut Symbols<'_>) -> Result<()> {
    ensure!(
        args.pprof.is_none() && args.folded.is_none() && args.policy == PolicyArgs::default(),
        "a report is finished; --pprof, --folded and the classifying options need its profile"
    );
    let report = args.add_comparisons(report, symbols)?;
    finish_reading(symbols)?;
    if args.prints() && args.json != Some("-".into()) {
        files::print(|out| out.write_all(report.overview(args.top).as_bytes()))?;
    }
    write_report(&report, args.json.as_deref(), args.report.as_deref())
}

fn show_profile(args: &Args, symbols: &mut Symbols<'_>) -> Result<()> {
    let profile = sum_profiles(&args.profiles, symbols)?;
    let choices = choose(&profile, &args.policy.options().heaps(Heaps::All));
    // The list shows every type, but the estimate is for the build that the defaults give.
    let outlook = Outlook::at_best(&profile, &choose(&profile, &args.policy.options()));
    let listing = Listing {
        profile: &profile,
        choices: &choices,
        top: args.top,
        frames: (!args.full).then_some(args.frames),
        only: args.only.as_deref(),
    };
    let needs_report = [&args.report, &args.against, &args.measured]
        .iter()
        .any(|it| it.is_some());
    let report =
        needs_report.then(|| profile_report(&args.profiles, &profile, &args.policy.options()));
    let report = report
        .map(|it| args.add_comparisons(it, symbols))
        .transpose()?;
    finish_reading(symbols)?;
    if args.prints() {
        files::print(|out| {
            listing.write(out)?;
            outlook.iter().try_for_each(|it| writeln!(out, "\n{it}"))?;
            (report.iter()).try_for_each(|it| write!(out, "{}", it.comparisons(args.top)))
        })?;
    }
    if let Some(path) = &args.pprof {
        files::write(path, |out| profile.write_pprof(out))?;
    }
    if let Some(path) = &args.folded {
        let contexts = profile.contexts().zip(profile.live_bytes());
        let values = contexts.map(|(context, live)| match args.folded_bytes {
            Counted::Allocated => context.bytes(),
            Counted::Live => live,
            Counted::Pinned => {
                context.falls().unwrap_or_default().pinned / profile.fall_count().max(1)
            }
        });
        files::write(path, |out| profile.write_folded(values, out))?;
    }
    match &report {
        Some(report) => {
            ensure!(args.json.is_none() || outlook.is_some(), NO_OUTLOOK);
            write_report(report, args.json.as_deref(), args.report.as_deref())?;
        }
        None => write_outlook(outlook.as_ref(), args.json.as_deref())?,
    }
    profile
        .notes()
        .for_each(|note| tell(format_args!("note: {note}")));
    let is_nameless =
        |frame: &Frame| *frame != Frame::OUTSIDE && profile.function_name(frame.function).is_none();
    if args.binaries.is_empty() && profile.frames().iter().any(is_nameless) {
        tell("note: the profile knows functions only by hash; --binary names them");
    }
    choices
        .thresholds()
        .warnings()
        .for_each(|warning| tell(format_args!("warning: {warning}")));
    Ok(())
}
