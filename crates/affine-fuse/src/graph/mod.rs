//! The memref dependence graph of one block.

mod build;
mod order;
mod parts;
mod render;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::value::Value;
pub use order::InsertionPoint;
pub(crate) use order::Position;
pub use parts::{Edge, Node, NodeId, NodeKind, Resource};

/// The edges at one end of a node, sorted so that each resource's are together.
type Links = BTreeSet<(Resource, NodeId)>;

fn linked_by(links: &Links, resource: Resource) -> impl Iterator<Item = NodeId> {
    links
        .range((resource, NodeId(0))..=(resource, NodeId(u32::MAX)))
        .map(|&(_, id)| id)
}

#[derive(Clone, Debug)]
struct Entry {
    node: Node,
    position: Position,
    incoming: Links,
    outgoing: Links,
}

/// The order that a block's top-level operations must keep.
///
/// For each memref, an edge runs from a write to the reads and the write that follow it, and
/// from those reads to that write. Dependences on earlier writes are paths, not edges, which
/// keeps the graph linear in the size of the block. Edges always point forwards in
/// [program order](Self::nodes). Asking about a removed node gives an empty answer.
///
/// ```
/// use affine_fuse::{Options, graphs};
///
/// let mut graph = graphs(
///     "func.func @f(%a: memref<8xi32>, %b: memref<8xi32>, %x: i32) {
///        affine.for %i = 0 to 8 { affine.store %x, %a[%i] : memref<8xi32> }
///        affine.for %i = 0 to 8 {
///          %v = affine.load %a[%i] : memref<8xi32>
///          affine.store %v, %b[%i] : memref<8xi32>
///        }
///        return
///      }",
///     &Options::new(),
/// )?
/// .remove(0);
/// let nodes = graph.nodes();
/// assert_eq!(graph.producer_candidates(nodes[1]), [nodes[0]]);
/// assert!(graph.merge(nodes[0], nodes[1]).is_some());
/// assert_eq!(graph.nodes().len(), 2);
/// # Ok::<(), affine_fuse::ParseError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct DependenceGraph {
    function: String,
    entries: Vec<Option<Entry>>,
    /// The nests that read each memref.
    readers: FxHashMap<Value, BTreeSet<NodeId>>,
    names: BTreeMap<Value, String>,
    /// How many nodes have been moved, which makes their new positions unique.
    moves: i64,
}

impl DependenceGraph {
    fn entry(&self, id: NodeId) -> Option<&Entry> {
        self.entries.get(id.index())?.as_ref()
    }

    fn entry_mut(&mut self, id: NodeId) -> Option<&mut Entry> {
        self.entries.get_mut(id.index())?.as_mut()
    }

    /// The name of the function that holds the block, without its `@`.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// A value's name in the source, with its `%`.
    pub fn name(&self, value: Value) -> Option<&str> {
        self.names.get(&value).map(String::as_str)
    }

    /// The memref or value of this name, if a node or an edge mentions it.
    pub fn value_named(&self, name: &str) -> Option<Value> {
        self.names
            .iter()
            .find(|(_, known)| *known == name)
            .map(|(&value, _)| value)
    }

    /// The node with this id, unless it was removed.
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.entry(id).map(|entry| &entry.node)
    }

    /// Adds a node at the end of the block, with no edges.
    pub fn add_node(&mut self, node: Node) -> NodeId {
        let id = NodeId(self.entries.len() as u32);
        self.index_reads(id, &node);
        self.entries.push(Some(Entry {
            node,
            position: Position::initial(id),
            incoming: Links::new(),
            outgoing: Links::new(),
        }));
        id
    }

    fn index_reads(&mut self, id: NodeId, node: &Node) {
        for memref in node.reads().filter(|_| node.kind == NodeKind::Nest) {
            self.readers.entry(memref).or_default().insert(id);
        }
    }

    /// Removes a node and its edges. Dependences that were paths through it go with it.
    pub fn remove_node(&mut self, id: NodeId) -> Option<Node> {
        for edge in self
            .in_edges(id)
            .chain(self.out_edges(id))
            .collect::<Vec<_>>()
        {
            self.remove_edge(edge.from, edge.to, edge.resource);
        }
        let node = self.entries.get_mut(id.index())?.take()?.node;
        for memref in node.reads() {
            self.readers.entry(memref).or_default().remove(&id);
        }
        Some(node)
    }

    /// Adds an edge. Returns false, and does nothing, if it is there already or if `from` does
    /// not come before `to`.
    pub fn add_edge(&mut self, from: NodeId, to: NodeId, resource: Resource) -> bool {
        self.precedes(from, to)
            && self
                .entry_mut(from)
                .is_some_and(|entry| entry.outgoing.insert((resource, to)))
            && self
                .entry_mut(to)
                .is_some_and(|entry| entry.incoming.insert((resource, from)))
    }

    /// Removes an edge, and tells whether it was there.
    pub fn remove_edge(&mut self, from: NodeId, to: NodeId, resource: Resource) -> bool {
        self.entry_mut(from)
            .is_some_and(|entry| entry.outgoing.remove(&(resource, to)))
            && self
                .entry_mut(to)
                .is_some_and(|entry| entry.incoming.remove(&(resource, from)))
    }

    /// Whether this edge is in the graph.
    pub fn has_edge(&self, from: NodeId, to: NodeId, resource: Resource) -> bool {
        self.entry(from)
            .is_some_and(|entry| entry.outgoing.contains(&(resource, to)))
    }

    /// The edges that end at a node.
    pub fn in_edges(&self, to: NodeId) -> impl Iterator<Item = Edge> {
        let links = self.entry(to).into_iter().flat_map(|entry| &entry.incoming);
        links.map(move |&(resource, from)| Edge { from, to, resource })
    }

    /// The edges that start at a node.
    pub fn out_edges(&self, from: NodeId) -> impl Iterator<Item = Edge> {
        let links = self
            .entry(from)
            .into_iter()
            .flat_map(|entry| &entry.outgoing);
        links.map(move |&(resource, to)| Edge { from, to, resource })
    }

    /// The sources of a node's incoming edges on one resource.
    pub fn predecessors(&self, id: NodeId, resource: Resource) -> impl Iterator<Item = NodeId> {
        self.entry(id)
            .into_iter()
            .flat_map(move |entry| linked_by(&entry.incoming, resource))
    }

    /// The targets of a node's outgoing edges on one resource.
    pub fn successors(&self, id: NodeId, resource: Resource) -> impl Iterator<Item = NodeId> {
        self.entry(id)
            .into_iter()
            .flat_map(move |entry| linked_by(&entry.outgoing, resource))
    }

    /// The edges from the earlier accesses that a node's own accesses must follow.
    pub fn incoming_accesses(&self, id: NodeId) -> impl Iterator<Item = Edge> {
        self.in_edges(id)
            .filter(|edge| !matches!(edge.resource, Resource::Value(_)))
    }

    /// The nodes that define the SSA values a node uses, in program order.
    pub fn defining_nodes(&self, id: NodeId) -> Vec<NodeId> {
        let edges = self
            .in_edges(id)
            .filter(|edge| matches!(edge.resource, Resource::Value(_)));
        self.in_order(edges.map(|edge| edge.from))
    }

    fn nest(&self, id: NodeId) -> Option<&Node> {
        self.node(id).filter(|node| node.kind == NodeKind::Nest)
    }

    /// The nests that last wrote a memref that `consumer` reads, in program order.
    pub fn producer_candidates(&self, consumer: NodeId) -> Vec<NodeId> {
        let reads = self.nest(consumer).into_iter().flat_map(Node::reads);
        self.in_order(reads.flat_map(|memref| self.producers_of(consumer, memref)))
    }

    pub(crate) fn producers_of(
        &self,
        consumer: NodeId,
        memref: Value,
    ) -> impl Iterator<Item = NodeId> {
        let is_read = self
            .nest(consumer)
            .is_some_and(|node| node.reads.contains(&memref));
        let earlier = is_read.then(|| self.predecessors(consumer, Resource::Memref(memref)));
        earlier.into_iter().flatten().filter(move |&id| {
            self.nest(id)
                .is_some_and(|node| node.writes.contains(&memref))
        })
    }

    /// Whether `consumer` reads a memref that `producer` writes.
    pub(crate) fn feeds(&self, producer: NodeId, consumer: NodeId) -> bool {
        self.node(producer)
            .zip(self.node(consumer))
            .is_some_and(|(from, to)| !from.writes.is_disjoint(&to.reads))
    }

    /// The other nests that read a memref that this one reads, and are neither its producers nor
    /// its consumers, in program order.
    pub fn sibling_candidates(&self, id: NodeId) -> Vec<NodeId> {
        let reads = self.nest(id).into_iter().flat_map(Node::reads);
        let readers = reads
            .filter_map(|memref| self.readers.get(&memref))
            .flatten()
            .copied();
        let is_fed = |first, second| self.precedes(first, second) && self.feeds(first, second);
        self.in_order(
            readers.filter(|&other| other != id && !is_fed(other, id) && !is_fed(id, other)),
        )
    }

    /// The nests that read `memref`, as `id` does, going back from `id` in the source.
    pub(crate) fn earlier_readers(
        &self,
        id: NodeId,
        memref: Value,
    ) -> impl Iterator<Item = NodeId> {
        let readers = self
            .readers
            .get(&memref)
            .filter(|readers| readers.contains(&id));
        readers
            .into_iter()
            .flat_map(move |readers| readers.range(..id).rev().copied())
    }

    /// Updates the graph for the fusion of `source` into the later node `target`, which takes
    /// over its accesses and edges. The nodes that the [`InsertionPoint`] displaces are moved.
    /// Returns `None`, and does nothing, if there is no insertion point.
    pub fn merge(&mut self, source: NodeId, target: NodeId) -> Option<InsertionPoint> {
        let point = self.insertion_point(source, target)?;
        self.displace(&point);
        self.inherit(source, target, None);
        self.remove_node(source);
        Some(point)
    }

    /// Updates the graph for a copy of `source` inside `target` that writes a private memref
    /// where the original writes `memref`.
    pub(crate) fn merge_copy(&mut self, source: NodeId, target: NodeId, memref: Value) {
        let resource = Resource::Memref(memref);
        self.inherit(source, target, Some(memref));
        self.remove_edge(source, target, resource);
        for later in self.successors(target, resource).collect::<Vec<_>>() {
            self.remove_edge(target, later, resource);
        }
        self.readers.entry(memref).or_default().remove(&target);
        if let Some(entry) = self.entry_mut(target) {
            entry.node.reads.remove(&memref);
        }
    }

    /// Gives `target` the accesses and edges of `source`, but for those on one memref.
    fn inherit(&mut self, source: NodeId, target: NodeId, except: Option<Value>) {
        let edges = self.in_edges(source).chain(self.out_edges(source));
        for edge in edges
            .filter(|edge| Some(edge.resource) != except.map(Resource::Memref))
            .collect::<Vec<_>>()
        {
            let moved = |id| if id == source { target } else { id };
            self.add_edge(moved(edge.from), moved(edge.to), edge.resource);
        }
        let Some(node) = self.node(source).cloned() else {
            return;
        };
        self.index_reads(target, &node);
        if let Some(entry) = self.entry_mut(target) {
            entry
                .node
                .reads
                .extend(node.reads().filter(|&memref| Some(memref) != except));
            entry
                .node
                .writes
                .extend(node.writes().filter(|&memref| Some(memref) != except));
        }
    }
}
