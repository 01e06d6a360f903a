//! `heapsplit plan`

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use heapsplit_decide::{Slice, Summary, decide};
use heapsplit_graph::AllocType;
use heapsplit_report::Run;

use crate::files;
use crate::inputs::ProfileArgs;
use crate::messages::tell;
use crate::planning::ModulePlanArgs;
use crate::reporting::ReportArgs;

const PROGRAM: &str = "the program";

/// Plan the copies and hints of a whole program from its modules' summaries
#[derive(clap::Args)]
#[command(after_help = super::EXAMPLE)]
pub(crate) struct Args {
    /// Every module's summary, in the order of the link; @FILE stands for the paths in FILE, one to a line
    #[arg(value_name = "SUMMARY", required = true)]
    summaries: Vec<PathBuf>,
    /// Write NAME.slice here for each NAME.summary; one that would not change is left untouched
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    #[command(flatten)]
    source: ProfileArgs,
    #[command(flatten)]
    planning: ModulePlanArgs,
    #[command(flatten)]
    reporting: ReportArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let paths = with_lists_read(&args.summaries)?;
    let outputs = slice_paths(&paths, &args.output)?;
    let summaries = paths
        .iter()
        .map(|it| read_summary(it))
        .collect::<Result<Vec<_>>>()?;
    let is_annotated = |it: &Summary| it.has_annotations() || !it.settled_hints().is_empty();
    let profile = (args.source).read(|| summaries.iter().any(is_annotated), PROGRAM)?;
    // A profile overrides the hints that calls have already.
    let settled = summaries
        .iter()
        .filter(|_| profile.is_none())
        .flat_map(Summary::settled_hints);
    let settled_calls = settled.filter(|&&it| it == AllocType::Cold).count();
    let has_locations = summaries.iter().any(Summary::has_locations);
    let options = args.planning.add_to(args.source.options());
    let options = options.discard_profile(!args.reporting.writes_report());
    // The process is about to end, and freeing this piece by piece would only delay that.
    let decision = ManuallyDrop::new(decide(summaries, profile, &options)?);
    args.source
        .check(decision.matching(), has_locations, PROGRAM)?;
    write_slices(&args.output, &outputs, &decision.slices())?;
    args.reporting.report(&Run {
        name: PROGRAM,
        decision: &decision,
        is_on_our_heaps: false,
        settled_calls,
    })
}

/// Thousands of paths are too many for one command.
fn with_lists_read(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for path in given {
        let Some(list) = path.to_str().and_then(|it| it.strip_prefix('@')) else {
            paths.push(path.clone());
            continue;
        };
        let text = fs::read_to_string(list).with_context(|| format!("cannot read {list}"))?;
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let before = paths.len();
        paths.extend(lines.filter(|it| !it.is_empty()).map(PathBuf::from));
        ensure!(paths.len() > before, "{list} names no summary");
    }
    Ok(paths)
}

/// Where each summary's slice goes.
fn slice_paths(summaries: &[PathBuf], folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut owners, mut slices) = (BTreeMap::new(), Vec::new());
    for summary in summaries {
        let name = summary.file_stem().unwrap_or_default();
        let slice = folder.join(name).with_added_extension("slice");
        match owners.insert(name, summary) {
            Some(first) if first == summary => {
                bail!("{} is given twice; give each summary once", first.display())
            }
            Some(first) => bail!(
                "{} and {} would both be planned into {}; give each module's summary once, under a name of its own",
                first.display(),
                summary.display(),
                slice.display()
            ),
            None => slices.push(slice),
        }
    }
    Ok(slices)
}

fn read_summary(path: &Path) -> Result<Summary> {
    let mut summary =
        Summary::from_bytes(&files::read(path)?).with_context(|| files::name(path))?;
    summary.set_name(files::name(path));
    Ok(summary)
}

fn write_slices(folder: &Path, paths: &[PathBuf], slices: &[Slice]) -> Result<()> {
    fs::create_dir_all(folder)
        .with_context(|| format!("cannot make the folder {}", folder.display()))?;
    let entries = fs::read_dir(folder)?.flatten().map(|it| it.path());
    let mut others: BTreeSet<_> = entries
        .filter(|it| it.extension().is_some_and(|it| it == "slice"))
        .collect();
    for (path, slice) in paths.iter().zip(slices) {
        others.remove(path);
        let bytes = slice.to_bytes();
        // A build system then sees that the module need not be compiled again.
        if !fs::read(path).is_ok_and(|before| before == bytes) {
            files::write(path, |out| out.write_all(&bytes))?;
        }
    }
    for other in others {
        tell(format_args!(
            "warning: {} is left from another plan, and does not go with this one; give its summary too, or remove it",
            other.display()
        ));
    }
    Ok(())
}
