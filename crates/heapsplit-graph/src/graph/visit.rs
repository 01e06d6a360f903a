//! petgraph's visitor traits, so that its algorithms run on a `&ContextGraph`.
//!
//! Edges point from caller to callee, and the weight of a node or an edge is its types.

use std::collections::HashSet;

use petgraph::visit::{
    Data, EdgeCount, EdgeIndexable, EdgeRef, GetAdjacencyMatrix, GraphBase, GraphProp,
    IntoEdgeReferences, IntoEdges, IntoEdgesDirected, IntoNeighbors, IntoNeighborsDirected,
    IntoNodeIdentifiers, IntoNodeReferences, NodeCompactIndexable, NodeCount, NodeIndexable,
    NodeRef, Visitable,
};
use petgraph::{Directed, Direction};
use rustc_hash::FxBuildHasher;

use super::{ContextGraph, Edge, Frame, Node};
use crate::{AllocTypes, ContextId};

type Iter<'a, T> = Box<dyn Iterator<Item = T> + 'a>;

/// A [`Node`] or an [`Edge`] with its types, as petgraph's algorithms see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Typed<T> {
    id: T,
    types: AllocTypes,
}

impl NodeRef for Typed<Node> {
    type NodeId = Node;
    type Weight = AllocTypes;

    fn id(&self) -> Node {
        self.id
    }

    fn weight(&self) -> &AllocTypes {
        &self.types
    }
}

impl EdgeRef for Typed<Edge> {
    type NodeId = Node;
    type EdgeId = Edge;
    type Weight = AllocTypes;

    fn source(&self) -> Node {
        self.id.caller
    }

    fn target(&self) -> Node {
        self.id.callee
    }

    fn weight(&self) -> &AllocTypes {
        &self.types
    }

    fn id(&self) -> Edge {
        self.id
    }
}

impl ContextGraph {
    fn typed<'a>(&'a self, edges: impl Iterator<Item = Edge> + 'a) -> Iter<'a, Typed<Edge>> {
        Box::new(edges.map(|id| Typed {
            id,
            types: self.edge_types(id),
        }))
    }
}

impl GraphBase for ContextGraph {
    type NodeId = Node;
    type EdgeId = Edge;
}

impl GraphProp for ContextGraph {
    type EdgeType = Directed;
}

impl Data for ContextGraph {
    type NodeWeight = AllocTypes;
    type EdgeWeight = AllocTypes;
}

impl Visitable for ContextGraph {
    type Map = HashSet<Node, FxBuildHasher>;

    fn visit_map(&self) -> Self::Map {
        Self::Map::default()
    }

    fn reset_map(&self, map: &mut Self::Map) {
        map.clear();
    }
}

impl NodeCount for ContextGraph {
    fn node_count(&self) -> usize {
        self.index().nodes.traffic.len()
    }
}

impl EdgeCount for ContextGraph {
    fn edge_count(&self) -> usize {
        self.index().edges.traffic.len()
    }
}

/// The numbers hold until the next edit. A node without contexts gets the bound as its number, and
/// a number past the bound gives a node that does not exist.
impl NodeIndexable for ContextGraph {
    fn node_bound(&self) -> usize {
        self.node_count()
    }

    fn to_index(&self, node: Node) -> usize {
        let nodes = &self.index().nodes.traffic;
        nodes.get_index_of(&node).unwrap_or(nodes.len())
    }

    fn from_index(&self, index: usize) -> Node {
        let found = self.index().nodes.traffic.get_index(index);
        found.map_or(Node::LAST, |(&node, _)| node)
    }
}

impl NodeCompactIndexable for ContextGraph {}

/// The numbers hold until the next edit. A stale edge gets the bound as its number, and a number
/// past the bound gives a stale edge.
impl EdgeIndexable for ContextGraph {
    fn edge_bound(&self) -> usize {
        self.edge_count()
    }

    fn to_index(&self, edge: Edge) -> usize {
        let edges = &self.index().edges.traffic;
        let found = self.index().resolve(edge);
        (found.and_then(|_| edges.get_index_of(&edge.ends()))).unwrap_or(edges.len())
    }

    fn from_index(&self, index: usize) -> Edge {
        let found = self.index().edges.traffic.get_index(index);
        let edge = found.and_then(|(&(caller, callee), _)| self.find_edge(caller, callee));
        edge.unwrap_or(Edge {
            caller: Node::LAST,
            callee: Node::LAST,
            born: 0,
            witness: Frame::new(ContextId(0), 0),
        })
    }
}

impl GetAdjacencyMatrix for ContextGraph {
    type AdjMatrix = ();

    fn adjacency_matrix(&self) {}

    fn is_adjacent(&self, (): &(), caller: Node, callee: Node) -> bool {
        self.find_edge(caller, callee).is_some()
    }
}

impl<'a> IntoNodeIdentifiers for &'a ContextGraph {
    type NodeIdentifiers = Iter<'a, Node>;

    /// Some algorithms take the order of this list for the order of the numbers.
    fn node_identifiers(self) -> Self::NodeIdentifiers {
        Box::new(self.index().nodes.traffic.keys().copied())
    }
}

impl<'a> IntoNodeReferences for &'a ContextGraph {
    type NodeRef = Typed<Node>;
    type NodeReferences = Iter<'a, Typed<Node>>;

    fn node_references(self) -> Self::NodeReferences {
        Box::new(self.node_identifiers().map(|id| Typed {
            id,
            types: self.node_types(id),
        }))
    }
}

impl<'a> IntoNeighbors for &'a ContextGraph {
    type Neighbors = Iter<'a, Node>;

    fn neighbors(self, node: Node) -> Self::Neighbors {
        self.neighbors_directed(node, Direction::Outgoing)
    }
}

impl<'a> IntoNeighborsDirected for &'a ContextGraph {
    type NeighborsDirected = Iter<'a, Node>;

    fn neighbors_directed(self, node: Node, direction: Direction) -> Self::NeighborsDirected {
        match direction {
            Direction::Outgoing => Box::new(self.callee_edges(node).map(Edge::callee)),
            Direction::Incoming => Box::new(self.caller_edges(node).map(Edge::caller)),
        }
    }
}

impl<'a> IntoEdgeReferences for &'a ContextGraph {
    type EdgeRef = Typed<Edge>;
    type EdgeReferences = Iter<'a, Typed<Edge>>;

    fn edge_references(self) -> Self::EdgeReferences {
        self.typed(ContextGraph::edges(self))
    }
}

impl<'a> IntoEdges for &'a ContextGraph {
    type Edges = Iter<'a, Typed<Edge>>;

    fn edges(self, node: Node) -> Self::Edges {
        self.edges_directed(node, Direction::Outgoing)
    }
}

impl<'a> IntoEdgesDirected for &'a ContextGraph {
    type EdgesDirected = Iter<'a, Typed<Edge>>;

    fn edges_directed(self, node: Node, direction: Direction) -> Self::EdgesDirected {
        match direction {
            Direction::Outgoing => self.typed(self.callee_edges(node)),
            Direction::Incoming => self.typed(self.caller_edges(node)),
        }
    }
}
