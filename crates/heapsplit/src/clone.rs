//! `heapsplit clone`

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::Result;
use heapsplit_llvm::Delivery;
use heapsplit_report::Run;

use crate::bitcode;
use crate::inputs::{ContextArgs, ModuleFile};
use crate::planning::ModulePlanArgs;
use crate::reporting::ReportArgs;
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
    let inputs = args.contexts.read(&module, &file.name)?;
    if !args.contexts.profiles.is_empty() {
        timings.end("read profile");
    }
    let writes_report = args.reporting.writes_report();
    let settings = args
        .contexts
        .settings(writes_report)
        .delivery(match args.lower {
            true => Delivery::HotColdNew,
            false => Delivery::Attribute,
        });
    let options = args.planning.add_to(args.contexts.options());
    let options = options.discard_profile(!writes_report);
    let decision = inputs.decide(&settings, &options)?;
    timings.ended("match", decision.planning_time());
    timings.end("plan and check");
    bitcode::write_module(&args.output, file.was_bitcode, |out| {
        module.apply(&decision, &settings, out)
    })?;
    timings.end("write");
    // The process is about to end, and freeing these piece by piece would only delay that.
    let (module, decision) = (ManuallyDrop::new(module), ManuallyDrop::new(decision));
    args.reporting.report(&Run {
        name: &file.name,
        decision: &decision,
        is_on_our_heaps: false,
        settled_calls: match args.contexts.profiles[..] {
            [] => module.cold_calls(),
            _ => 0,
        },
    })
}
