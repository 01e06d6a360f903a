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
