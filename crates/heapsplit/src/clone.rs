//! `heapsplit clone`

use std::path::PathBuf;

use anyhow::Result;
use heapsplit_llvm::Delivery;

use crate::bitcode;
use crate::inputs::{ContextArgs, ModuleFile};
use crate::planning::ModulePlanArgs;
use crate::reporting::{Planned, ReportArgs};
use crate::timings::Timings;

/// Clone the functions of an LLVM module and hint its allocation calls
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit clone annotated.ll -o split.ll
  heapsplit clone app.ll --profile memprof.profraw.123 --binary app.instr -o split.ll
  heapsplit clone app.ll --profile app.memprofdata --max-growth 5% --lower -o split.ll")]
pub(crate) struct Args {
    /// The LLVM module, as text or bitcode, or - for stdin
    module: PathBuf,
    /// Where to write the result, or - for stdout: bitcode if it ends in .bc, text if in .ll, else as the input
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Also turn `operator new` into its __hot_cold_t forms, so that no LLVM pass has to
    #[arg(long)]
    lower: bool,
    /// Print how long each phase takes
    #[arg(long)]
    timings: bool,
    #[command(flatten)]
    contexts: ContextArgs,
    #[command(flatten)]
    planning: ModulePlanArgs,
    #[command(flatten)]
    reporting: ReportArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut timings = Timings::new(args.timings);
    let file = ModuleFile::read(&args.module)?;
    let module = file.parse()?;
    timings.end("scan");
    let mut contexts = args.contexts.contexts(&module, &file.name, &mut timings)?;
    if !args.reporting.writes_report() {
        // Planning is when memory peaks.
        contexts.profile = None;
    }
    let plan = args.planning.plan(&mut contexts)?;
    timings.end("plan and check");
    let delivery = if args.lower {
        Delivery::HotColdNew
    } else {
        Delivery::Attribute
    };
    bitcode::write_module(&args.output, file.was_bitcode, |out| {
        module.write(contexts.matching.sites(), &plan, delivery, out)
    })?;
    timings.end("write");
    let planned = Planned {
        name: &file.name,
        module: &module,
        contexts: &contexts,
        plan: &plan,
        cautious: args.planning.is_cautious(&contexts),
    };
    args.reporting.report(&planned, delivery)
}
