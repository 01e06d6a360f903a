//! The order in which functions are planned, and which of them have unknown callers.

use petgraph::graph::{DiGraph, NodeIndex};

use super::demand::{Demand, Start};
use crate::{Callee, FunctionId, Program};

/// A set of functions that all reach one another.
pub(super) struct Component {
    pub functions: Vec<FunctionId>,
    pub recursive: bool,
}

pub(super) struct CallGraph {
    /// Callers first.
    pub components: Vec<Component>,
    pub component_of: Vec<u32>,
    /// For each function, whether its original can be entered by a call that we do not control.
    pub entered: Vec<bool>,
}

impl CallGraph {
    pub fn new(program: &Program, demands: &[Demand<'_>]) -> Self {
        let mut entered: Vec<bool> = program
            .functions()
            .map(|(_, it)| it.is_entry() || !it.is_editable())
            .collect();
        let mut edges = Vec::new();
        for (id, function) in program.functions() {
            for (_, callee) in program.direct_calls(id) {
                edges.push((id.0, callee.0));
                entered[callee.index()] |= !function.is_editable();
            }
        }
        let mut indirect = rustc_hash::FxHashSet::default();
        for demand in demands {
            entered[program.caller(demand.frames[0]).index()] |= demand.start == Start::Original;
            for pair in demand.frames.windows(2) {
                if program.callee(pair[0]) == Callee::Indirect {
                    indirect.insert((program.caller(pair[0]).0, program.caller(pair[1]).0));
                }
            }
        }
        for (caller, callee) in indirect {
            edges.push((caller, callee));
            entered[callee as usize] = true;
        }
        edges.sort_unstable();
        edges.dedup();

        let mut calls = DiGraph::<(), ()>::with_capacity(entered.len(), edges.len());
        entered.iter().for_each(|_| _ = calls.add_node(()));
        calls.extend_with_edges(&edges);
        let mut component_of = vec![0; entered.len()];
        // Kosaraju's algorithm, since petgraph's Tarjan recurses.
        let callers_first = petgraph::algo::kosaraju_scc(&calls).into_iter().rev();
        let components = callers_first.enumerate().map(|(index, nodes)| {
            let id = |node: &NodeIndex| FunctionId(node.index() as u32);
            let mut functions: Vec<_> = nodes.iter().map(id).collect();
            functions.sort_unstable();
            functions
                .iter()
                .for_each(|function| component_of[function.index()] = index as u32);
            let first = functions[0].0;
            let recursive = functions.len() > 1 || edges.binary_search(&(first, first)).is_ok();
            Component {
                functions,
                recursive,
            }
        });
        Self {
            components: components.collect(),
            component_of,
            entered,
        }
    }

    pub fn same_component(&self, a: FunctionId, b: FunctionId) -> bool {
        self.component_of[a.index()] == self.component_of[b.index()]
    }
}
