//! `heapsplit show`

use std::path::PathBuf;

use anyhow::Result;
use heapsplit_decide::{Heaps, choose};
use heapsplit_profile::{AllocType, Frame};
use heapsplit_report::{Listing, Outlook};

use crate::files;
use crate::inputs::{PolicyArgs, read_profiles};
use crate::messages::tell;
use crate::reporting::write_outlook;

/// List a profile's largest contexts, what pins memory, and what splitting would gain
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit show heapsplit.profile
  heapsplit show heapsplit.samples --pprof heap.pb.gz
  heapsplit show jeprof.peak.heap jeprof.after.heap
  heapsplit show memprof.profraw.1234 --binary app.instrumented --type cold --full

Lifetime and density (accesses per byte per second) are means over a context's blocks.")]
pub(crate) struct Args {
    /// Profiles in any supported format, or - for stdin; several are summed
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,
    /// The profiled executable or its debug file; for samples, also a folder of such files
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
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
    let profile = read_profiles(&args.profiles, args.binary.as_deref())?;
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
    if ![&args.pprof, &args.folded].contains(&&Some("-".into())) {
        files::print(|out| {
            listing.write(out)?;
            outlook.iter().try_for_each(|it| writeln!(out, "\n{it}"))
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
    write_outlook(outlook.as_ref(), args.json.as_deref())?;
    profile
        .notes()
        .for_each(|note| tell(format_args!("note: {note}")));
    let is_nameless =
        |frame: &Frame| *frame != Frame::OUTSIDE && profile.function_name(frame.function).is_none();
    if args.binary.is_none() && profile.frames().iter().any(is_nameless) {
        tell("note: the profile knows functions only by hash; --binary names them");
    }
    choices
        .thresholds()
        .warnings()
        .for_each(|warning| tell(format_args!("warning: {warning}")));
    Ok(())
}
