//! `heapsplit graph`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapsplit_decide::Matching;
use heapsplit_graph::{CallId, ContextId, Scope};
use heapsplit_report::label;

use crate::files;
use crate::inputs::{ContextArgs, ModuleFile};
use crate::planning::ModulePlanArgs;

/// Print a module's context graph, as text or for Graphviz
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit graph annotated.ll
  heapsplit graph app.ll --profile app.memprofdata --cloned --allocation 12 --dot | dot -Tsvg > graph.svg

A node n12_1 is call 12 in copy 1 of its function. In brackets stand the numbers of its
contexts. One stack of a profile can be several of those, so `explain` may number them otherwise.")]
pub(crate) struct Args {
    /// The LLVM module, or - for stdin
    module: PathBuf,
    /// Where to write the graph
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    output: PathBuf,
    /// Write Graphviz DOT
    #[arg(long)]
    dot: bool,
    /// Show the graph after cloning
    #[arg(long)]
    cloned: bool,
    /// Show only the contexts of the allocation call with this number
    #[arg(long, value_name = "CALL", conflicts_with = "context")]
    allocation: Option<u32>,
    /// Show only the context with this number
    #[arg(long, value_name = "NUMBER")]
    context: Option<u32>,
    #[command(flatten)]
    contexts: ContextArgs,
    #[command(flatten)]
    planning: ModulePlanArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let file = ModuleFile::read(&args.module)?;
    let module = file.parse()?;
    let inputs = args.contexts.read(&module, &file.name)?;
    if !args.cloned {
        return write(args, &inputs.matching()?);
    }
    let options = args.planning.add_to(args.contexts.source.options());
    write(
        args,
        inputs
            .decide(&args.contexts.settings(true), &options)?
            .matching(),
    )
}

fn write(args: &Args, matching: &Matching) -> Result<()> {
    let graph = matching.graph();
    let scope = if let Some(call) = args.allocation.map(CallId::new) {
        let used = graph
            .contexts()
            .any(|(_, context)| context.frames().last() == Some(&call));
        ensure!(
            used,
            "no context ends at call {call}; the whole graph shows the allocations' numbers"
        );
        Scope::Allocation(call)
    } else if let Some(id) = args.context.map(ContextId::new) {
        ensure!(
            graph.context(id).is_some(),
            "there is no context {id}; the whole graph shows their numbers"
        );
        Scope::Context(id)
    } else {
        Scope::All
    };
    let label = |node| label(matching, node);
    files::write(&args.output, |out| match args.dot {
        true => write!(out, "{}", graph.dot(scope, label)),
        false => write!(out, "{}", graph.dump(scope, label)),
    })
}
