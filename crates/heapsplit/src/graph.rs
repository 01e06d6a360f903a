//! `heapsplit graph`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapsplit_graph::{CallId, ContextId, Node, Scope};
use heapsplit_llvm::{Matching, Module};
use heapsplit_profile::demangle;

use crate::files;
use crate::inputs::{ContextArgs, ModuleFile};
use crate::planning::ModulePlanArgs;
use crate::timings::Timings;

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
    let mut contexts = args
        .contexts
        .contexts(&module, &file.name, &mut Timings::new(false))?;
    if args.cloned {
        args.planning.plan(&mut contexts)?;
    }
    let graph = contexts.matching.graph();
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
    let label = |node| label(&module, &contexts.matching, node);
    files::write(&args.output, |out| match args.dot {
        true => write!(out, "{}", graph.dot(scope, label)),
        false => write!(out, "{}", graph.dump(scope, label)),
    })
}

/// The node's demangled function, its copy, and its place in the source.
pub(crate) fn label(module: &Module<'_>, matching: &Matching, node: Node) -> String {
    let program = matching.graph().program();
    let function = program
        .call(node.call())
        .and_then(|(function, _)| program.function(function));
    let mut label = demangle(function.map_or("", |function| function.name()));
    if node.copy() > 0 {
        label += &format!(" (copy {})", node.copy());
    }
    label += &match module.locations(matching.sites(), node.call()).last() {
        Some(location) => format!(" at {}:{}", location.file, location.line),
        None => format!(", call {}", node.call()),
    };
    // A name must not be able to send the terminal an escape.
    label.replace(char::is_control, "\u{fffd}")
}
