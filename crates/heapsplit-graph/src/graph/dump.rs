//! The graph as text and as Graphviz DOT.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::{ContextGraph, Node};
use crate::{AllocType, AllocTypes, CallId, ContextId};

/// The part of a graph to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Every context.
    All,
    /// The contexts that end in this allocation call.
    Allocation(CallId),
    /// One context.
    Context(ContextId),
}

/// The nodes and edges in a scope, each with its contexts in that scope.
#[derive(Default)]
struct View {
    nodes: BTreeMap<Node, Vec<ContextId>>,
    /// The keys are (caller, callee).
    edges: BTreeMap<(Node, Node), Vec<ContextId>>,
}

/// Graphviz refuses very long strings, so a tooltip lists only this many ids.
const TOOLTIP_IDS: usize = 100;

impl ContextGraph {
    /// The node's function, its copy number if it is a clone, and its call.
    pub fn label(&self, node: Node) -> String {
        let function = self.program.call(node.call()).map(|(function, _)| function);
        let name = function.map_or("?", |function| self.program.get(function).name());
        match node.copy() {
            0 => format!("{name} call {}", node.call()),
            copy => format!("{name} (copy {copy}) call {}", node.call()),
        }
    }

    /// Lists each node with its types, contexts and edges. The layout is for people, and may change.
    ///
    /// `label` names a node; [`label`](Self::label) will do.
    pub fn dump(&self, scope: Scope, label: impl Fn(Node) -> String) -> impl Display {
        let view = self.view(scope);
        fmt::from_fn(move |f| {
            let mut lines: BTreeMap<Node, Vec<_>> = BTreeMap::new();
            for (&(caller, callee), ids) in &view.edges {
                lines
                    .entry(callee)
                    .or_default()
                    .push(("caller", caller, ids));
                lines
                    .entry(caller)
                    .or_default()
                    .push(("callee", callee, ids));
            }
            for (&node, ids) in &view.nodes {
                let kind = if self.is_allocation(node) {
                    "allocation"
                } else {
                    "call site"
                };
                writeln!(
                    f,
                    "{node} {kind} {}: {} [{}]",
                    label(node),
                    self.types_of(ids),
                    list(ids)
                )?;
                for (role, other, ids) in lines.get(&node).into_iter().flatten() {
                    writeln!(
                        f,
                        "  {role} {other}: {} [{}]",
                        self.types_of(ids),
                        list(ids)
                    )?;
                }
            }
            Ok(())
        })
    }

    /// The graph in Graphviz's DOT language. Allocations are boxes and clones are dashed.
    ///
    /// `label` names a node; [`label`](Self::label) will do. Its text is escaped.
    pub fn dot(&self, scope: Scope, label: impl Fn(Node) -> String) -> impl Display {
        let view = self.view(scope);
        fmt::from_fn(move |f| {
            writeln!(f, "digraph contexts {{\n  node [fontname=\"sans-serif\"];")?;
            for (&node, ids) in &view.nodes {
                let types = self.types_of(ids);
                let shape = if self.is_allocation(node) {
                    "box"
                } else {
                    "ellipse"
                };
                let style = if node.copy() == 0 {
                    "filled"
                } else {
                    "filled,dashed"
                };
                write!(f, "  {node} [label=\"")?;
                write_escaped(f, &label(node))?;
                write!(f, "\\n{types}\", shape={shape}, style=\"{style}\", ")?;
                writeln!(f, "fillcolor=\"{}\", {}];", colour(types), tooltip(ids))?;
            }
            for ((caller, callee), ids) in &view.edges {
                let colour = colour(self.types_of(ids));
                writeln!(
                    f,
                    "  {caller} -> {callee} [color=\"{colour}\", penwidth=2, {}];",
                    tooltip(ids)
                )?;
            }
            writeln!(f, "}}")
        })
    }

    fn types_of(&self, contexts: &[ContextId]) -> AllocTypes {
        contexts.iter().map(|&id| self.get(id).alloc_type).collect()
    }

    fn view(&self, scope: Scope) -> View {
        fn note(ids: &mut Vec<ContextId>, id: ContextId) {
            if ids.last() != Some(&id) {
                ids.push(id);
            }
        }
        let mut view = View::default();
        let shown = self.contexts().filter(|(id, context)| match scope {
            Scope::All => true,
            Scope::Allocation(call) => context.allocation() == call,
            Scope::Context(only) => *id == only,
        });
        for (id, _) in shown {
            let mut previous = None;
            for callee in self.path(id) {
                note(view.nodes.entry(callee).or_default(), id);
                if let Some(caller) = previous.replace(callee) {
                    note(view.edges.entry((caller, callee)).or_default(), id);
                }
            }
        }
        view
    }
}

fn list(ids: &[ContextId]) -> String {
    ids.iter()
        .map(ContextId::to_string)
        .collect::<Vec<_>>()
        .join(" ")
}

fn tooltip(ids: &[ContextId]) -> String {
    let more = if ids.len() > TOOLTIP_IDS { " ..." } else { "" };
    format!(
        "tooltip=\"contexts {}{more}\"",
        list(&ids[..ids.len().min(TOOLTIP_IDS)])
    )
}

fn colour(types: AllocTypes) -> &'static str {
    match types.single() {
        Some(AllocType::NotCold) => "#f2b46d",
        Some(AllocType::Cold) => "#8ecdf0",
        Some(AllocType::Hot) => "#e8835a",
        Some(AllocType::MidLived) => "#e8e07a",
        Some(AllocType::LongLived) => "#7fcfb8",
        None => "#d7b0e0",
    }
}

fn write_escaped(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    text.chars().try_for_each(|character| match character {
        '"' | '\\' => write!(f, "\\{character}"),
        // Graphviz decodes entities even in quoted strings.
        '&' => f.write_str("&amp;"),
        '\n' => f.write_str("\\n"),
        _ if character.is_control() => f.write_str(" "),
        _ => write!(f, "{character}"),
    })
}
