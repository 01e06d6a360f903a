//! The public dependence graph.

use affine_fuse::{DependenceGraph, Node, NodeId, NodeKind, Options, Resource, graphs};

use crate::behaviour::{copy, function};

fn graph_of(body: &str) -> (DependenceGraph, Vec<NodeId>) {
    let graph = graphs(&function(body), &Options::new()).unwrap().remove(0);
    let nodes = graph.nodes();
    (graph, nodes)
}

fn memref(graph: &DependenceGraph, name: &str) -> Resource {
    Resource::Memref(graph.value_named(name).unwrap())
}

#[test]
fn edges_follow_memrefs_and_values() {
    let (graph, n) = graph_of(
        &[
            "%t = memref.alloc() : !v\n".into(),
            copy("%a[%i]", "%t[%i]"),
            copy("%t[%i]", "%b[%i]"),
            copy("%a[%i]", "%c[%i]"),
        ]
        .concat(),
    );
    assert!(graph.has_edge(n[1], n[2], memref(&graph, "%t")));
    assert_eq!(graph.defining_nodes(n[2]), [n[0]]);
    assert_eq!(
        graph
            .incoming_accesses(n[2])
            .map(|edge| edge.from)
            .collect::<Vec<_>>(),
        [n[1]]
    );
    assert_eq!(graph.producer_candidates(n[2]), [n[1]]);
    assert_eq!(graph.sibling_candidates(n[1]), [n[3]]);
    assert_eq!(graph.dependence_path(n[1], n[2]), Some(vec![n[1], n[2]]));
    assert_eq!(graph.dependence_path(n[1], n[3]), None);
    assert!(graph.to_string().contains(
        "n2: affine.for at line 5, reads %t, writes %b\n    <- n1 memref %t\n    <- n0 value %t\n"
    ));
    assert!(
        graph
            .to_dot()
            .contains("n1 -> n2 [style=solid, label=\"memref %t\"];")
    );
}

#[test]
fn merging_moves_dependants_and_hands_over_edges() {
    let (mut graph, n) = graph_of(
        &[
            copy("%a[%i]", "%b[%i]"),
            "memref.dealloc %a : !v\n".into(),
            copy("%b[%i]", "%c[%i]"),
        ]
        .concat(),
    );
    assert_eq!(
        graph.insertion_point(n[0], n[2]).unwrap().displaced(),
        [n[1]]
    );
    assert_eq!(graph.merge(n[0], n[2]).unwrap().at(), n[2]);
    assert_eq!(graph.nodes(), [n[2], n[1], n[3]]);
    assert!(graph.has_edge(n[2], n[1], memref(&graph, "%a")));
    assert_eq!(graph.node(n[2]).unwrap().writes().count(), 2);
    assert!(graph.node(n[0]).is_none() && graph.merge(n[0], n[2]).is_none());
}

#[test]
fn views_and_calls_keep_nests_apart() {
    let view = "%v = memref.subview %b[0] [16] [1] : !v to !v\n";
    for between in [
        "func.call @g() : () -> ()\n".to_owned(),
        copy("%a[%i]", "%v[%i]"),
    ] {
        let (graph, n) = graph_of(
            &[
                view.into(),
                copy("%a[%i]", "%b[%i]"),
                between,
                copy("%b[%i]", "%c[%i]"),
            ]
            .concat(),
        );
        assert_eq!(graph.blocker(n[1], n[3]), Some(n[2]));
        assert_eq!(graph.insertion_point(n[1], n[3]), None);
    }
}

#[test]
fn nodes_and_edges_can_be_edited() {
    let (mut graph, n) = graph_of(&copy("%a[%i]", "%b[%i]"));
    let b = graph.value_named("%b").unwrap();
    let added = graph.add_node(Node::new(NodeKind::Nest, "say \"hi\"", 9).reading(b));
    assert!(graph.add_edge(n[0], added, Resource::Memref(b)));
    assert!(!graph.add_edge(added, n[0], Resource::Memref(b)));
    assert_eq!(graph.producer_candidates(added), [n[0]]);
    assert!(graph.to_dot().contains(r#"say \"hi\""#));
    assert!(
        graph.remove_edge(n[0], added, Resource::Memref(b))
            && graph.in_edges(added).next().is_none()
    );
    graph.add_edge(n[0], added, Resource::Unknown);
    assert_eq!(graph.remove_node(added).unwrap().line(), 9);
    assert_eq!(graph.out_edges(n[0]).count(), 0);
}
