//! The graph holds the whole plan, so the planner and a client can each go on from the other.

use std::collections::BTreeSet;

use fastrand::Rng;
use heapsplit_graph::AllocType::{Cold, NotCold};
use heapsplit_graph::{
    Callee, Context, ContextGraph, Error, FunctionId, Node, Options, Plan, Unlisted, check,
};

use crate::random::{CLEAN, any_options, any_shape, random_edit, random_graph, seeds};
use crate::sketch::{function, id, sketch};

#[expect(dead_code, reason = "the example's `main`")]
#[path = "../../examples/identify_clones.rs"]
mod example;

/// Asserts that the graph and the plan agree on every call of every copy.
fn assert_same_machine(graph: &ContextGraph, plan: &Plan) {
    let program = graph.program();
    for (function, _) in program.functions() {
        for (body, copy) in plan.copies(function).iter().zip(0..) {
            for &call in program.calls_in(function) {
                let node = Node::new(call, copy);
                match program.call(call).unwrap().1 {
                    Callee::Allocator => assert_eq!(graph.hint(node), Ok(body.hint(call))),
                    Callee::Direct(to) => {
                        assert_eq!(graph.target(node, to), Ok(body.target(call, to)));
                    }
                    _ => {}
                }
            }
        }
    }
}

#[test]
fn a_plan_survives_the_graph_and_an_edit_that_changes_nothing() {
    for (seed, mut rng) in seeds(500) {
        let shape = any_shape(&mut rng);
        let mut graph = random_graph(&mut rng, shape);
        let plan = graph.plan(&any_options(&mut rng).0).unwrap();
        assert_eq!(graph.to_plan().as_ref(), Ok(&plan), "seed {seed}");
        assert_same_machine(&graph, &plan);

        let Some(edge) = graph.edges().next() else {
            continue;
        };
        graph.move_edge(edge, edge.callee()).unwrap();
        let again = graph.to_plan().unwrap();
        for (function, _) in graph.program().functions() {
            let planned = plan.copies(function);
            let same = planned.is_empty() || planned == again.copies(function);
            assert!(same, "seed {seed}, function {function}");
        }
        assert_eq!(again.growth(), plan.growth(), "seed {seed}");
    }
}

#[test]
fn edits_after_a_plan_never_give_a_wrong_hint() {
    let mut plans = 0;
    for (seed, mut rng) in seeds(300) {
        let shape = any_shape(&mut rng);
        let mut graph = random_graph(&mut rng, shape);
        graph.plan(&any_options(&mut rng).0).unwrap();
        for _ in 0..3 {
            random_edit(&mut rng, &mut graph);
            match graph.to_plan() {
                Ok(_) => plans += 1,
                Err(Error::TwoTargets(..)) => {}
                Err(Error::Check(heapsplit_graph::Fault::Malformed(..))) if shape.obstacles => {}
                Err(error) => panic!("seed {seed}: {error}"),
            }
        }
        graph.check_invariants().unwrap();
    }
    assert!(plans > 300, "only {plans} edited graphs gave a plan");
}

#[test]
fn a_client_separates_what_the_planner_gave_up() {
    let lines = [
        "cold*900 m0 f0",
        "not-cold m1 f0",
        "cold m2 g0",
        "not-cold m3 g0",
    ];
    let mut sketch = sketch(&lines);
    let [m2, g0] = ["m2", "g0"].map(|name| Node::from(sketch.call(name)));
    let graph = &mut sketch.graph;
    let limited = graph.plan(&Options::new().max_growth(10)).unwrap();
    assert_eq!(limited.missed().len(), 1);
    (graph.move_edge_to_new_clone(graph.find_edge(m2, g0).unwrap())).unwrap();
    let plan = graph.to_plan().unwrap();
    assert_eq!((plan.missed(), plan.growth()), (&[][..], 20));
}

#[test]
fn an_open_context_is_not_wrongly_hinted_in_a_clients_clone() {
    let mut sketch = sketch(&["not-cold .. f0 g0", "cold m0 f1 g0", "cold m0 f0 g1"]);
    let [m0, f0, f1, g0, g1] = ["m0", "f0", "f1", "g0", "g1"].map(|it| Node::from(sketch.call(it)));
    let graph = &mut sketch.graph;
    let f1 = (graph.move_edge_to_new_clone(graph.find_edge(m0, f1).unwrap())).unwrap();
    let g0 = (graph.move_edge_to_new_clone(graph.find_edge(f1, g0).unwrap())).unwrap();
    assert_eq!(graph.to_plan().unwrap().missed(), []);
    // The open context runs in the clone of `f` too, and now reaches the cold clone of `g`.
    let edge = graph.find_edge(Node::new(f0.call(), 1), g1).unwrap();
    graph
        .move_edge(edge, Node::new(g1.call(), g0.copy()))
        .unwrap();
    let plan = graph.to_plan().unwrap();
    assert_eq!(sketch.hint(&plan, "m0 f0 g0"), NotCold);
    assert_eq!(plan.missed()[0].context, id(1));
}

#[test]
fn a_context_added_after_a_plan_can_follow_its_routes() {
    let mut sketch = sketch(&["cold m0 f0 g0", "not-cold m1 f0 g0", "not-cold m1 f1"]);
    let frames = ["m0", "f1"].map(|name| sketch.call(name));
    sketch.graph.plan(&Options::new()).unwrap();
    (sketch
        .graph
        .add_routed_context(Context::new(&frames, Cold, 8)))
    .unwrap();
    let plan = sketch.graph.to_plan().unwrap();
    assert_eq!(plan.hint_for(sketch.graph.program(), &frames), Ok(Cold));
    assert_eq!(plan.added_copies(), 2);
}

/// The function and the copy that each frame of each context runs in.
fn places(graph: &ContextGraph) -> Vec<(FunctionId, u32)> {
    let nodes = graph.contexts().flat_map(|(id, _)| graph.path(id));
    nodes
        .map(|node| (graph.function_of(node).unwrap(), node.copy()))
        .collect()
}

#[test]
fn the_planner_finishes_a_clients_work_and_keeps_its_clones() {
    for (seed, mut rng) in seeds(200) {
        let mut graph = random_graph(&mut rng, CLEAN);
        for _ in 0..4 {
            if let Some(edge) = rng.choice(graph.edges().collect::<Vec<_>>()) {
                graph.move_edge_to_new_clone(edge).unwrap();
            }
        }
        let before = places(&graph);
        let plan = graph.plan_from_clones(&Options::new()).unwrap();
        assert_eq!(plan.missed(), [], "seed {seed}");
        let pairs = before.iter().zip(places(&graph));
        let moves: BTreeSet<_> = pairs.map(|(old, new)| (new.0, new.1, old.1)).collect();
        let copies: BTreeSet<_> = moves.iter().map(|it| (it.0, it.1)).collect();
        assert_eq!(moves.len(), copies.len(), "seed {seed}: clones were merged");
    }
}

#[test]
fn the_planner_goes_on_from_any_edits() {
    for (seed, mut rng) in seeds(500) {
        let shape = any_shape(&mut rng);
        let mut graph = random_graph(&mut rng, shape);
        let mut grown = graph.plan(&any_options(&mut rng).0).unwrap().growth();
        if !shape.obstacles {
            (0..3).for_each(|_| random_edit(&mut rng, &mut graph));
            grown = u64::MAX;
        }
        let (options, limit) = any_options(&mut rng);
        let plan = graph.plan_from_clones(&options);
        let plan = plan.unwrap_or_else(|error| panic!("seed {seed}, {options:?}: {error}"));
        assert!(plan.growth() <= limit.max(grown), "seed {seed}");
        assert_same_machine(&graph, &plan);
    }
}

#[test]
fn clones_merge_and_go_without_renumbering_the_rest() {
    let mut sketch = sketch(&["cold m0 f0", "cold m1 f0", "not-cold m2 f0"]);
    let [m0, m1, f0] = ["m0", "m1", "f0"].map(|name| Node::from(sketch.call(name)));
    let graph = &mut sketch.graph;
    let [first, second] = [m0, m1]
        .map(|it| (graph.move_edge_to_new_clone(graph.find_edge(it, f0).unwrap())).unwrap());
    let third = graph.clone_node(first).unwrap();
    assert_eq!(
        (graph.origin(f0), graph.origin(third)),
        (Ok(None), Ok(Some(first)))
    );
    assert_eq!(graph.hint(third), Ok(Cold));

    graph.merge_clones(first, second).unwrap();
    assert_eq!(graph.node_contexts(second), [id(0), id(1)]);
    assert_eq!(graph.try_node_types(first), Err(Error::UnknownNode(first)));
    assert_eq!(graph.origin(third), Ok(Some(f0)));
    graph.remove_clone(third).unwrap();
    assert_eq!(graph.clones_of(f0).collect::<Vec<_>>(), [f0, second]);
    assert_eq!(graph.copy_count(function("f")), 2);
    assert_eq!(graph.remove_clone(f0), Err(Error::Original(function("f"))));

    let plan = graph.to_plan().unwrap();
    assert_eq!(
        (plan.added_copies(), sketch.hint(&plan, "m0 f0")),
        (1, Cold)
    );
}

#[test]
fn a_client_routes_and_hints_calls_that_no_context_takes() {
    let mut sketch = sketch(&["cold m0 f0", "not-cold m1 f0", "cold m2 f0"]);
    let [m0, m2, f0] = ["m0", "m2", "f0"].map(|name| Node::from(sketch.call(name)));
    let (f, graph) = (function("f"), &mut sketch.graph);
    graph.remove_context(id(2)).unwrap();
    graph
        .plan(&Options::new().unlisted(Unlisted::NotCold))
        .unwrap();
    let cold = graph.target(m0, f).unwrap();
    assert!(graph.set_hint(f0, Cold).is_err());
    assert_eq!(graph.set_target(m2, f, 9), Err(Error::UnknownCopy(f, 9)));
    graph.set_target(m2, f, cold).unwrap();
    let routed = graph.to_plan().unwrap();
    (graph.set_hint(Node::new(f0.call(), cold), NotCold)).unwrap();
    assert_eq!(graph.to_plan().unwrap().missed().len(), 1);
    assert_eq!(sketch.hint(&routed, "m2 f0"), Cold);
}

#[test]
fn the_example_of_llvms_cloning_passes_the_checker() {
    let (mut asked, mut missed) = (0, 0);
    for seed in 0..200 {
        let mut shape = CLEAN;
        (shape.cycles, shape.entries) = (seed % 2 == 0, seed % 4 == 0);
        shape.open = if seed % 3 == 0 { 0.3 } else { 0.0 };
        let mut graph = random_graph(&mut Rng::with_seed(seed), shape);
        example::identify_clones(&mut graph).unwrap();
        graph.check_invariants().unwrap();
        let plan = graph.to_plan();
        let plan = plan.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert_eq!(check(&graph, &plan), Ok(()), "seed {seed}");
        // LLVM's algorithm cannot tell depths of a recursion apart, or keep trimmed contexts.
        if !shape.cycles && shape.open == 0.0 {
            asked += graph
                .contexts()
                .filter(|it| it.1.alloc_type() == Cold)
                .count();
            missed += plan.missed().len();
        }
    }
    assert!(missed * 20 < asked, "{missed} of {asked} are missed");
}
