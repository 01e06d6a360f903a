//! The order in which functions are planned, and which of them have unknown callers.

use petgraph::graph::{DiGraph, NodeIndex};

use super::trie::Trie;
use crate::{Callee, ContextGraph, FunctionId};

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
    pub fn new(graph: &ContextGraph, trie: &Trie) -> Self {
        let program = graph.program();
        let mut entered: Vec<bool> = program
            .functions()
            .map(|(id, f)| f.is_entry() || !f.is_editable() || trie.pinned[id.index()].is_some())
            .collect();
        let mut edges = Vec::new();
        for (id, function) in program.functions() {
            for (_, callee) in program.direct_calls(id) {
                edges.push((id.0, callee.0));
                entered[callee.index()] |= !function.is_editable();
            }
        }
        for step in trie.rows.all_steps() {
            if let (Callee::Indirect, Some(callee)) =
                (program.callee(step.key.call), step.key.callee())
            {
                edges.push((program.caller(step.key.call).0, callee.0));
                entered[callee.index()] = true;
            }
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
