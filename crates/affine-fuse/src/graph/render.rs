//! The graph as text and as DOT.

use std::fmt::{self, Write};

use super::{DependenceGraph, NodeId, NodeKind, Resource};
use crate::value::Value;

impl fmt::Display for NodeId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "n{}", self.0)
    }
}

fn quoted(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    )
}

impl DependenceGraph {
    fn shown(&self, value: Value) -> &str {
        self.name(value).unwrap_or("%?")
    }

    fn resource_text(&self, resource: Resource) -> String {
        match resource {
            Resource::Memref(memref) => format!("memref {}", self.shown(memref)),
            Resource::Value(value) => format!("value {}", self.shown(value)),
            Resource::Unknown => "unknown effects".to_owned(),
        }
    }

    fn node_text(&self, id: NodeId, separator: &str) -> String {
        let Some(node) = self.node(id) else {
            return String::new();
        };
        let mut text = format!("{id}: {} at line {}", node.label, node.line);
        for (verb, memrefs) in [("reads", &node.reads), ("writes", &node.writes)] {
            if !memrefs.is_empty() {
                let names: Vec<_> = memrefs.iter().map(|&memref| self.shown(memref)).collect();
                let _ = write!(text, "{separator}{verb} {}", names.join(" "));
            }
        }
        text
    }

    /// The graph in Graphviz's DOT language. Nests are boxes, and SSA edges are dashed.
    pub fn to_dot(&self) -> String {
        let mut dot = format!("digraph {} {{\n", quoted(&self.function));
        for id in self.nodes() {
            let is_nest = self
                .node(id)
                .is_some_and(|node| node.kind == NodeKind::Nest);
            let shape = if is_nest { "box" } else { "ellipse" };
            let _ = writeln!(
                dot,
                "  {id} [shape={shape}, label={}];",
                quoted(&self.node_text(id, "\n"))
            );
            for edge in self.in_edges(id) {
                let style = if matches!(edge.resource, Resource::Value(_)) {
                    "dashed"
                } else {
                    "solid"
                };
                let label = quoted(&self.resource_text(edge.resource));
                let _ = writeln!(
                    dot,
                    "  {} -> {id} [style={style}, label={label}];",
                    edge.from
                );
            }
        }
        dot + "}\n"
    }
}

/// Each node in program order, with its incoming and outgoing edges.
impl fmt::Display for DependenceGraph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "@{}", self.function)?;
        for id in self.nodes() {
            writeln!(out, "  {}", self.node_text(id, ", "))?;
            for edge in self.in_edges(id) {
                writeln!(
                    out,
                    "    <- {} {}",
                    edge.from,
                    self.resource_text(edge.resource)
                )?;
            }
            for edge in self.out_edges(id) {
                writeln!(
                    out,
                    "    -> {} {}",
                    edge.to,
                    self.resource_text(edge.resource)
                )?;
            }
        }
        Ok(())
    }
}
