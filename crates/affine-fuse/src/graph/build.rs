//! Builds the graph of a block in one pass.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{DependenceGraph, Node, NodeId, NodeKind, Resource};
use crate::analysis::access::{Scan, scan_each};
use crate::analysis::alias::{Buffers, Origin};
use crate::analysis::calls;
use crate::ir::{Kind, Op, Tables};
use crate::value::Value;

/// The latest write to a resource, and the reads since.
#[derive(Default)]
struct History {
    writer: Option<NodeId>,
    readers: Vec<NodeId>,
}

impl DependenceGraph {
    /// A graph for each block of a function's body.
    pub(crate) fn of_function(function: &Op, tables: &Tables, buffers: &Buffers) -> Vec<Self> {
        let ops: Vec<&Op> = function.children().collect();
        let blocks = ops.split(|op| matches!(op.kind, Kind::Label));
        let graph = |block: &[&Op]| {
            let scans = scan_each(block.iter().copied(), buffers);
            Self::build(block.iter().copied(), &scans, tables, buffers)
                .with_names(calls::symbol(function, tables), tables)
        };
        blocks
            .filter(|block| !block.is_empty())
            .map(graph)
            .collect()
    }

    /// `scans` describes `ops`, one for one.
    pub(crate) fn build<'a>(
        ops: impl IntoIterator<Item = &'a Op>,
        scans: &[Scan],
        tables: &Tables,
        buffers: &Buffers,
    ) -> Self {
        let mut graph = Self::default();
        let mut histories: FxHashMap<Resource, History> = FxHashMap::default();
        let mut definitions: FxHashMap<Value, NodeId> = FxHashMap::default();
        // The block's own allocations that no other code can know of yet.
        let mut hidden: FxHashSet<Value> = FxHashSet::default();
        for (op, scan) in ops.into_iter().zip(scans) {
            if matches!(op.kind, Kind::Alloc) {
                hidden.insert(op.results[0]);
            }
            for memref in &scan.escaping {
                hidden.remove(memref);
            }
            let node = describe(op, scan, tables, buffers);
            let touched = resources(&node, scan.is_opaque, |memref| {
                buffers.is_exposed(memref) && !hidden.contains(&memref)
            });
            let id = graph.add_node(node);
            for (resource, is_write) in touched {
                graph.record(
                    id,
                    resource,
                    is_write,
                    histories.entry(resource).or_default(),
                );
            }
            op.walk(&mut |inner| {
                inner.for_each_use(&mut |value| {
                    if let Some(&definition) = definitions.get(&value) {
                        graph.add_edge(definition, id, Resource::Value(value));
                    }
                });
            });
            definitions.extend(op.results.iter().map(|&result| (result, id)));
        }
        graph
    }

    fn record(&mut self, id: NodeId, resource: Resource, is_write: bool, history: &mut History) {
        if let Some(writer) = history.writer {
            self.add_edge(writer, id, resource);
        }
        if !is_write {
            return history.readers.push(id);
        }
        for reader in history.readers.drain(..) {
            self.add_edge(reader, id, resource);
        }
        history.writer = Some(id);
    }

    /// Copies in the names that make the graph readable without its module.
    fn with_names(mut self, function: &str, tables: &Tables) -> Self {
        self.function = function.to_owned();
        for entry in self.entries.iter().flatten() {
            let used = entry
                .incoming
                .iter()
                .filter_map(|(resource, _)| match resource {
                    Resource::Value(value) => Some(*value),
                    _ => None,
                });
            for value in entry.node.reads().chain(entry.node.writes()).chain(used) {
                self.names
                    .entry(value)
                    .or_insert_with(|| tables.name(value));
            }
        }
        self
    }
}

fn describe(op: &Op, scan: &Scan, tables: &Tables, buffers: &Buffers) -> Node {
    let kind = match op.kind {
        Kind::For(_) => NodeKind::Nest,
        Kind::Dealloc => NodeKind::Dealloc,
        _ => NodeKind::Operation,
    };
    let mut node = Node::new(kind, tables.str(op.name), op.line);
    for site in &scan.sites {
        if site.access.is_write {
            &mut node.writes
        } else {
            &mut node.reads
        }
        .insert(site.access.class);
    }
    op.walk(&mut |inner| {
        let memrefs = inner
            .operands()
            .filter(|&operand| buffers.origin(operand) != Origin::Unknown);
        let classes = memrefs.map(|memref| buffers.class(memref));
        match inner.kind {
            Kind::Return => node.reads.extend(classes),
            Kind::Call(_, None) | Kind::Unknown => classes.for_each(|class| {
                node.reads.insert(class);
                node.writes.insert(class);
            }),
            _ => {}
        }
    });
    node
}

/// An opaque operation writes [`Resource::Unknown`], and whatever touches an exposed memref
/// reads it. That orders them without an edge for every exposed memref.
fn resources(
    node: &Node,
    is_opaque: bool,
    is_exposed: impl Fn(Value) -> bool,
) -> Vec<(Resource, bool)> {
    let reads = node
        .reads
        .difference(&node.writes)
        .map(|&memref| (Resource::Memref(memref), false));
    let writes = node.writes().map(|memref| (Resource::Memref(memref), true));
    let touches_exposed = node.reads().chain(node.writes()).any(is_exposed);
    let unknown = (is_opaque || touches_exposed).then_some((Resource::Unknown, is_opaque));
    reads.chain(writes).chain(unknown).collect()
}
