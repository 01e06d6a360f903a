//! Adding, removing, cloning, moving and printing.

use heapsplit_graph::{AllocType, AllocTypes, Context, Error, MissReason, Node, Scope};

use crate::sketch::{Sketch, function, id, sketch, sketch_with};

const LINES: [&str; 3] = ["cold m0 f0 g0", "not-cold m1 f0 g0", "not-cold m1 f1"];

fn nodes<const N: usize>(sketch: &Sketch, names: [&str; N]) -> [Node; N] {
    names.map(|name| sketch.call(name).into())
}

#[test]
fn contexts_make_update_and_drop_edges() {
    let mut sketch = sketch(&LINES);
    let [m0, m1, f0, f1, g0] = nodes(&sketch, ["m0", "m1", "f0", "f1", "g0"]);
    let graph = &mut sketch.graph;
    let shared = graph.find_edge(f0, g0).unwrap();
    assert_eq!(graph.edge_contexts(shared), [id(0), id(1)]);
    assert_eq!(
        graph.edge_types(shared),
        AllocTypes::from_iter([AllocType::Cold, AllocType::NotCold])
    );
    assert_eq!(graph.walk_callers(g0).collect::<Vec<_>>(), [g0, f0, m0, m1]);
    assert_eq!(graph.walk_callees(m1).collect::<Vec<_>>(), [m1, f0, f1, g0]);

    graph.remove_context(id(0)).unwrap();
    assert_eq!(graph.find_edge(m0, f0), None);
    assert_eq!(graph.edge_types(shared).single(), Some(AllocType::NotCold));
    assert_eq!(
        graph.remove_context(id(0)),
        Err(Error::UnknownContext(id(0)))
    );
}

#[test]
fn moving_an_edge_splits_the_callee_edges() {
    let mut sketch = sketch(&LINES);
    let [m0, f0, g0] = nodes(&sketch, ["m0", "f0", "g0"]);
    let graph = &mut sketch.graph;
    let clone = graph
        .move_edge_to_new_clone(graph.find_edge(m0, f0).unwrap())
        .unwrap();
    assert_eq!(
        graph.edge_contexts(graph.find_edge(f0, g0).unwrap()),
        [id(1)]
    );
    assert_eq!(
        graph.to_plan().unwrap().missed()[0].reason,
        MissReason::NotSeparated
    );

    graph
        .move_edge_to_new_clone(graph.find_edge(clone, g0).unwrap())
        .unwrap();
    let plan = graph.to_plan().unwrap();
    assert_eq!(sketch.hint(&plan, "m0 f0 g0"), AllocType::Cold);
}

#[test]
fn a_call_with_two_targets_gives_no_plan() {
    let mut sketch = sketch(&LINES);
    let [m0, f0, g0] = nodes(&sketch, ["m0", "f0", "g0"]);
    let graph = &mut sketch.graph;
    let (edge, clone) = (
        graph.find_edge(f0, g0).unwrap(),
        graph.clone_node(g0).unwrap(),
    );
    assert_eq!(
        graph.move_contexts(edge, &[id(2)], clone),
        Err(Error::NotOnEdge(id(2), edge))
    );
    assert_eq!(graph.move_edge(edge, f0), Err(Error::NotAClone(f0, g0)));
    graph.move_contexts(edge, &[id(0)], clone).unwrap();
    assert_eq!(graph.to_plan(), Err(Error::TwoTargets(f0, function("g"))));

    graph
        .move_edge_to_new_clone(graph.find_edge(m0, f0).unwrap())
        .unwrap();
    assert!(graph.to_plan().unwrap().missed().is_empty());
}

#[test]
fn a_recursive_context_moves_at_one_depth_only() {
    let mut sketch = sketch(&["cold m0 f0 f0 f1"]);
    let [m0, f0] = nodes(&sketch, ["m0", "f0"]);
    sketch
        .graph
        .move_edge_to_new_clone(sketch.graph.find_edge(m0, f0).unwrap())
        .unwrap();
    assert_eq!(
        sketch.graph.path(id(0)).map(Node::copy).collect::<Vec<_>>(),
        [0, 1, 0, 0]
    );
}

#[test]
fn paths_that_the_program_cannot_take_are_refused() {
    let mut sketch = sketch(&LINES);
    let [m0, g0] = ["m0", "g0"].map(|name| sketch.call(name));
    let mut add = |frames: &[_]| {
        sketch
            .graph
            .add_context(Context::new(frames, AllocType::Cold, 1))
    };
    assert_eq!(add(&[m0, g0]), Err(Error::BrokenPath(m0, g0)));
    assert_eq!(add(&[m0]), Err(Error::NoAllocation));
    assert_eq!(add(&[]), Err(Error::NoAllocation));
    let mut fixed = sketch_with(&LINES, |_, function| function.copyable(false));
    assert_eq!(
        fixed.graph.clone_node(g0.into()),
        Err(Error::Uncopyable(function("g")))
    );
}

#[test]
fn dumps_show_the_chosen_scope_and_escape_names() {
    let sketch = sketch(&LINES);
    let graph = &sketch.graph;
    let text = graph
        .dump(Scope::Allocation(sketch.call("f1")), |node| {
            graph.label(node)
        })
        .to_string();
    let expected = "n3_0 call site m call 3: not-cold [2]\n  callee n4_0: not-cold [2]\n\
                    n4_0 allocation f call 4: not-cold [2]\n  caller n3_0: not-cold [2]\n";
    assert_eq!(text, expected);

    let edges = |scope| {
        graph
            .dot(scope, |node| graph.label(node))
            .to_string()
            .matches(" -> ")
            .count()
    };
    assert_eq!((edges(Scope::All), edges(Scope::Context(id(0)))), (4, 2));
    let hostile = graph
        .dot(Scope::All, |_| r#"a"]; \N &lt;"#.to_owned())
        .to_string();
    assert!(
        hostile.contains(r#"label="a\"]; \\N &amp;lt;\n"#),
        "{hostile}"
    );
}

#[test]
fn a_stale_handle_never_means_another_edge() {
    let mut sketch = sketch(&["cold m0 f0", "not-cold m1 f0"]);
    let [m0, f0] = nodes(&sketch, ["m0", "f0"]);
    let graph = &mut sketch.graph;
    let edge = graph.find_edge(m0, f0).unwrap();
    let clone = graph.move_edge_to_new_clone(edge).unwrap();
    let frames = [m0.call(), f0.call()];
    (graph.add_context(Context::new(&frames, AllocType::Hot, 1))).unwrap();
    assert!(graph.find_edge(m0, f0).is_some());
    assert_eq!(graph.try_edge_types(edge), Err(Error::UnknownEdge(edge)));
    assert_eq!(graph.move_edge(edge, clone), Err(Error::UnknownEdge(edge)));
    assert_eq!(graph.edge_contexts(edge), []);

    graph.remove_clone(clone).unwrap();
    assert_eq!(graph.try_edge_contexts(edge), Ok(vec![id(0), id(2)]));
}

#[test]
fn a_context_grows_and_shrinks_at_its_outer_end() {
    let mut sketch = sketch(&["cold .. g0", "not-cold m1 f1 f1 f0 g0"]);
    let [m1, f0, f1, g0] = nodes(&sketch, ["m1", "f0", "f1", "g0"]);
    let graph = &mut sketch.graph;
    let broken = Error::BrokenPath(m1.call(), g0.call());
    assert_eq!(graph.add_caller_edge(id(0), m1.call()), Err(broken));
    let edges = [f0, f1, f1, f1, m1].map(|it| graph.add_caller_edge(id(0), it.call()).unwrap());
    assert_eq!(graph.edge_contexts(edges[0]), [id(0), id(1)]);
    assert!(graph.path(id(0)).eq([m1, f1, f1, f1, f0, g0]));

    graph.remove_edge(edges[2]).unwrap();
    for id in [id(0), id(1)] {
        assert!(graph.path(id).eq([f1, f0, g0]) && graph.context(id).unwrap().is_open());
    }
    assert_eq!(graph.edges().count(), 2);
    graph.check_invariants().unwrap();
}

#[test]
fn a_clone_is_connected_for_some_contexts_on_both_sides() {
    let mut sketch = sketch(&["cold m0 f0 g0", "not-cold m1 f0 g0", "cold .. f0 g1"]);
    let [m0, f0, g1] = nodes(&sketch, ["m0", "f0", "g1"]);
    let graph = &mut sketch.graph;
    let (clone, entry) = (graph.clone_node(f0).unwrap(), graph.clone_node(m0).unwrap());
    (graph.move_node_contexts(f0, &[id(0), id(2)], clone)).unwrap();
    assert!(graph.find_edge(m0, clone).is_some() && graph.find_edge(clone, g1).is_some());
    assert_eq!(graph.node_contexts(f0), [id(1)]);
    assert_eq!(
        graph.move_node_contexts(m0, &[id(0)], entry),
        Err(Error::StartsInOriginal(id(0), m0))
    );
}

#[test]
fn errors_name_functions() {
    let sketch = sketch(&LINES);
    let error = Error::TwoTargets(sketch.call("f0").into(), function("g"));
    let advice = "; clone it too, or move all its contexts";
    assert_eq!(
        error.named(sketch.graph.program()),
        format!("node n1_0 in `f` calls two copies of function `g`{advice}")
    );
    assert_eq!(
        error.to_string(),
        format!("node n1_0 calls two copies of function 6{advice}")
    );
}

#[test]
fn petgraphs_algorithms_run_on_the_graph() {
    use heapsplit_graph::petgraph::{algo, dot::Dot};

    let mut sketch = sketch(&["cold m0 f0 g0", "not-cold m0 f1 f1 f0 g0"]);
    let [m0, f0, f1, g0] = nodes(&sketch, ["m0", "f0", "f1", "g0"]);
    let graph = &mut sketch.graph;
    assert!(algo::is_cyclic_directed(&*graph));
    assert_eq!(algo::tarjan_scc(&*graph).len(), 4);
    assert_eq!(algo::dijkstra(&*graph, m0, None, |_| 1)[&g0], 2);
    let dominators = algo::dominators::simple_fast(&*graph, m0);
    assert_eq!(dominators.immediate_dominator(g0), Some(f0));
    assert_eq!(Dot::new(&*graph).to_string().matches("->").count(), 5);

    graph.remove_edge(graph.find_edge(f1, f1).unwrap()).unwrap();
    let order = algo::toposort(&*graph, None).unwrap();
    assert_eq!(order[2..], [f0, g0]);
}
