//! `heapsplit verify`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use heapsplit_decide::{Matching, Origin};
use heapsplit_graph::AllocType;
use heapsplit_llvm::Verdict;
use heapsplit_report::{Bytes, Share, label};

use crate::files;
use crate::inputs::{ContextArgs, ModuleFile};

/// Follow every context through a rewritten module, ours or LLVM's
///
/// Lists the wrong and the missed contexts. Exits with 1 if any reaches a wrong hint.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit verify annotated.ll split.ll
  heapsplit verify app.ll split.ll --profile app.memprofdata --cold-lifetime 1s")]
pub(crate) struct Args {
    /// The module before cloning
    module: PathBuf,
    /// The module after cloning
    rewritten: PathBuf,
    /// List at most this many contexts of each kind, the largest first
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
    #[command(flatten)]
    contexts: ContextArgs,
}

type Judged<'a> = (&'a Origin, Verdict);

pub(crate) fn run(args: &Args) -> Result<()> {
    let (before, after) = (
        ModuleFile::read(&args.module)?,
        ModuleFile::read(&args.rewritten)?,
    );
    let module = before.parse()?;
    let matching = args.contexts.read(&module, &before.name)?.matching()?;
    let verdicts = (module.verify(&matching, &after.parse()?)).context(after.name.clone())?;
    let mut judged: Vec<Judged<'_>> = matching.origins().iter().zip(verdicts).collect();
    judged.sort_by_key(|(origin, _)| std::cmp::Reverse(origin.bytes()));

    let wrong: Vec<_> = judged
        .iter()
        .filter(|it| matches!(it.1, Verdict::Wrong(_)))
        .collect();
    let missed: Vec<_> = judged.iter().filter(|it| it.1 == Verdict::Missed).collect();
    files::print(|out| {
        for list in [&wrong, &missed] {
            list.iter()
                .take(args.top)
                .try_for_each(|&&it| write_context(out, &matching, it))?;
            if list.len() > args.top {
                writeln!(
                    out,
                    "and {} more; raise --top to see them",
                    list.len() - args.top
                )?;
            }
        }
        AllocType::ALL
            .iter()
            .try_for_each(|&alloc_type| write_totals(out, &judged, alloc_type))?;
        writeln!(
            out,
            "{} wrong and {} missed of {} contexts",
            wrong.len(),
            missed.len(),
            judged.len()
        )
    })?;
    ensure!(
        wrong.is_empty(),
        "{} gives {} contexts a wrong hint",
        after.name,
        wrong.len()
    );
    Ok(())
}

fn write_context(
    out: &mut dyn Write,
    matching: &Matching,
    (origin, verdict): Judged<'_>,
) -> io::Result<()> {
    let size = if origin.bytes() > 0 {
        format!(" of {}", Bytes(origin.bytes()))
    } else {
        String::new()
    };
    match verdict {
        Verdict::Wrong(hint) => writeln!(
            out,
            "wrong: a {} context{size} is hinted {hint}",
            origin.alloc_type()
        )?,
        _ => writeln!(
            out,
            "missed: a {} context{size} gets no hint",
            origin.alloc_type()
        )?,
    }
    let mut path = origin
        .paths()
        .take(1)
        .flat_map(|id| matching.graph().path(id));
    path.try_for_each(|node| writeln!(out, "    {}", label(matching, node)))
}

fn write_totals(
    out: &mut dyn Write,
    judged: &[Judged<'_>],
    alloc_type: AllocType,
) -> io::Result<()> {
    let tally = |counted: fn(Verdict) -> bool| {
        let members = judged
            .iter()
            .filter(|it| it.0.alloc_type() == alloc_type && counted(it.1));
        members.fold((0, 0_u64), |(count, bytes), it| {
            (count + 1, bytes.saturating_add(it.0.bytes()))
        })
    };
    let (count, bytes) = tally(|_| true);
    let ((some, some_bytes), what) = match alloc_type {
        _ if count == 0 => return Ok(()),
        AllocType::NotCold => (
            tally(|it| matches!(it, Verdict::Wrong(_) | Verdict::Shared(_))),
            "wrongly hinted",
        ),
        _ => (tally(|it| it == Verdict::Right), "hinted"),
    };
    write!(out, "{alloc_type}: {some} of {count} contexts {what}")?;
    if bytes > 0 {
        write!(
            out,
            ", {} of {}",
            Share::of(some_bytes, bytes),
            Bytes(bytes)
        )?;
    }
    writeln!(out)
}
