//! `heapsplit clone`

use std::io::{self, Write};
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
    #[command(flatten)]
    output: OutputArgs,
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

/// Where a rewritten module goes, and in what form.
#[derive(clap::Args)]
pub(crate) struct OutputArgs {
    /// Where to write the result, or - for stdout: bitcode if it ends in .bc, text if in .ll, else as the input
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Also turn `operator new` into its __hot_cold_t forms, so that no LLVM pass has to
    #[arg(long)]
    lower: bool,
}

impl OutputArgs {
    pub fn delivery(&self) -> Delivery {
        match self.lower {
            true => Delivery::HotColdNew,
            false => Delivery::Attribute,
        }
    }

    pub fn write(
        &self,
        input: &ModuleFile,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        bitcode::write_module(&self.output, input.was_bitcode, fill)
    }
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut timings = Timings::new(args.timings);
    let file = ModuleFile::read(&args.module)?;
    let module = file.parse()?;
    timings.end("scan");
    let inputs = args.contexts.read(&module, &file.name)?;
    if !args.contexts.source.profiles.is_empty() {
        timings.end("read profile");
    }
    let writes_report = args.reporting.writes_report();
    let settings = args
        .contexts
        .settings(writes_report)
        .delivery(args.output.delivery());
    let options = args.planning.add_to(args.contexts.source.options());
    let options = options.discard_profile(!writes_report);
    let decision = inputs.decide(&settings, &options)?;
    timings.ended("match", decision.planning_time());
    timings.end("plan and check");
    args.output
        .write(&file, |out| module.apply(&decision, &settings, out))?;
    timings.end("write");
    // The process is about to end, and freeing these piece by piece would only delay that.
    let (module, decision) = (ManuallyDrop::new(module), ManuallyDrop::new(decision));
    args.reporting.report(&Run {
        name: &file.name,
        decision: &decision,
        is_on_our_heaps: false,
        settled_calls: match args.contexts.source.profiles[..] {
            [] => module.cold_calls(),
            _ => 0,
        },
    })
}
