//! What the planner makes of particular shapes.

use heapsplit_graph::AllocType::{Cold, Hot, NotCold};
use heapsplit_graph::{
    Callee, Context, ContextGraph, CopyReason, Function, MissReason, Options, Plan, Program,
    Unlisted,
};

use crate::sketch::{Sketch, function, id, run, sketch, sketch_with};

fn planned(mut sketch: Sketch, options: &Options) -> (Sketch, Plan) {
    let plan = sketch.graph.plan(options).unwrap();
    (sketch, plan)
}

fn reasons(plan: &Plan) -> Vec<MissReason> {
    plan.missed().iter().map(|miss| miss.reason).collect()
}

fn pruned() -> Options {
    Options::new().unlisted(Unlisted::NotCold)
}

#[test]
fn a_copy_names_the_contexts_that_forced_it() {
    let (_, plan) = planned(sketch(&["not-cold m0 f0", "cold m1 f0"]), &Options::new());
    assert_eq!((plan.growth(), plan.lower_bound()), (10, 10));
    let CopyReason::Conflict(a, b) = plan.copies(function("f"))[1].reason() else {
        panic!("{plan:?}")
    };
    assert_eq!((a.min(b), a.max(b)), (id(0), id(1)));
}

#[test]
fn contexts_that_differ_only_in_depth_are_told_apart() {
    let lines = [
        "not-cold m0 f1",
        "cold m0 f0 f1",
        "not-cold m0 f0 f0 f1",
        "hot m0 f0 f0 f0 f1",
    ];
    let (sketch, plan) = planned(sketch(&lines), &Options::new());
    let hints =
        ["m0 f1", "m0 f0 f1", "m0 f0 f0 f1", "m0 f0 f0 f0 f1"].map(|path| sketch.hint(&plan, path));
    assert_eq!(hints, [NotCold, Cold, NotCold, Hot]);
}

#[test]
fn a_cycle_is_cloned_whole() {
    let lines = [
        "cold m0 b0 c0 b0 c1 d0",
        "cold m0 b0 c1 d0",
        "not-cold m1 b0 c0 b0 c1 d0",
        "not-cold m1 b0 c1 d0",
    ];
    let (sketch, plan) = planned(sketch(&lines), &Options::new());
    assert_eq!(plan.added_copies(), 3);
    assert_eq!(sketch.hint(&plan, "m0 b0 c0 b0 c0 b0 c0 b0 c1 d0"), Cold);
}

#[test]
fn an_open_context_holds_in_every_copy() {
    let lines = [
        "cold .. f0 g0",
        "not-cold .. f1 g0",
        "cold m0 f2 g1",
        "not-cold m1 f2 g1",
    ];
    for options in [Options::new(), pruned()] {
        let (sketch, plan) = planned(sketch(&lines), &options);
        for outer in ["m0", "m1"] {
            assert_eq!(sketch.hint(&plan, &format!("{outer} f0 g0")), Cold);
            assert_eq!(sketch.hint(&plan, &format!("{outer} f1 g0")), NotCold);
        }
    }
}

#[test]
fn the_longest_context_wins_and_not_cold_wins_a_tie() {
    for options in [Options::new(), pruned()] {
        let lines = [
            "cold .. f0",
            "not-cold .. m0 f0",
            "cold .. m1 f0",
            "cold m2 g0",
            "not-cold .. m2 g0",
        ];
        let (sketch, plan) = planned(sketch(&lines), &options);
        let hints = ["m0 f0", "m1 f0", "m2 g0"].map(|path| sketch.hint(&plan, path));
        assert_eq!(hints, [NotCold, Cold, NotCold]);
    }
}

#[test]
fn unknown_callers_get_only_hints_that_all_contexts_agree_on() {
    let lines = [
        "cold m0 f0",
        "not-cold m0 f1",
        "not-cold m1 f0",
        "cold m1 f1",
        "cold m0 f2",
    ];
    let exported = sketch_with(&lines, |letter, it| it.entry("mf".contains(letter)));
    let (sketch, plan) = planned(exported, &Options::new());
    assert_eq!(
        ["f0", "f1", "f2"].map(|path| sketch.hint(&plan, path)),
        [NotCold, NotCold, Cold]
    );
    assert!(plan.missed().is_empty());
}

#[test]
fn an_indirect_call_is_promoted_only_where_needed() {
    let lines = ["cold m0? f0", "not-cold m1? f0", "cold m0? g0"];
    let (sketch, plan) = planned(sketch(&lines), &Options::new());
    let routes = plan.copies(function("m"))[0].routes();
    assert_eq!(routes.len(), 1);
    assert_eq!(
        (routes[0].call, routes[0].callee),
        (sketch.call("m0?"), function("f"))
    );
}

#[test]
fn each_obstacle_is_named() {
    let lines = ["cold m0 f0 g0", "not-cold m1 f0 g0"];
    let (_, plan) = planned(
        sketch_with(&lines, |letter, it| it.copyable(letter != 'f')),
        &Options::new(),
    );
    assert_eq!(reasons(&plan), [MissReason::Uncopyable(function("f"))]);

    let (opaque, plan) = planned(sketch(&["cold m0! f0", "not-cold m1! f0"]), &Options::new());
    assert_eq!(reasons(&plan), [MissReason::OpaqueCall(opaque.call("m0!"))]);

    let (_, plan) = planned(
        sketch_with(&["cold m0"], |_, it| it.editable(false)),
        &Options::new(),
    );
    assert_eq!(reasons(&plan), [MissReason::NotEditable(function("m"))]);

    let (_, plan) = planned(sketch(&lines), &Options::new().max_copies(1));
    assert_eq!(reasons(&plan), [MissReason::CopyLimit(function("f"))]);
}

#[test]
fn an_original_that_cannot_be_edited_is_replaced_by_a_copy() {
    let lines = ["cold m0 f0 g0", "not-cold m1 h0 h0 h1"];
    let (sketch, plan) = planned(
        sketch_with(&lines, |letter, it| it.editable(letter == 'm')),
        &Options::new(),
    );
    assert_eq!(
        (sketch.hint(&plan, "m0 f0 g0"), plan.added_copies()),
        (Cold, 2)
    );
    assert_eq!(
        plan.copies(function("g"))[1].reason(),
        CopyReason::OriginalNotEditable
    );
}

#[test]
fn equal_paths_are_settled_by_their_share_of_bytes() {
    let lines = ["cold*950 m0 f0", "not-cold*50 m0 f0"];
    let (_, plan) = planned(sketch(&lines), &Options::new());
    assert_eq!(reasons(&plan), [MissReason::Indistinguishable]);
    let (sketch, plan) = planned(sketch(&lines), &Options::new().min_share(0.9));
    assert_eq!(
        (sketch.hint(&plan, "m0 f0"), plan.outvoted()),
        (Cold, &[id(1)][..])
    );
}

#[test]
fn under_a_growth_limit_worth_counts_and_not_bytes() {
    let lines = [
        "cold*1000 m0 a0",
        "not-cold m1 a0",
        "cold*10 m2 b0",
        "not-cold m3 b0",
    ];
    let mut sketch = sketch(&lines);
    sketch.graph.set_worth(id(0), 1).unwrap();
    assert!(sketch.graph.set_worth(id(4), 1).is_err());
    let (_, plan) = planned(sketch, &Options::new().max_growth(10));
    let missed: Vec<_> = plan.missed().iter().map(|it| it.context).collect();
    assert_eq!(missed, [id(0)]);
}

#[test]
fn a_growth_limit_keeps_the_most_bytes_for_the_code() {
    let lines = [
        "cold*1000 m0 a0 b0 c0",
        "not-cold m1 a0 b0 c0", // 33 bytes for each unit
        "cold*500 m2 d0",
        "not-cold m3 d0", // 50
        "cold*10 m4 e0",
        "not-cold m5 e0", // 1
    ];
    for (limit, missed) in [
        (50, vec![]),
        (40, vec![4]),
        (10, vec![0, 4]),
        (0, vec![0, 2, 4]),
    ] {
        let (_, plan) = planned(sketch(&lines), &Options::new().max_growth(limit));
        let listed: Vec<_> = plan
            .missed()
            .iter()
            .map(|miss| (miss.context, miss.reason))
            .collect();
        let expected: Vec<_> = missed
            .into_iter()
            .map(|it| (id(it), MissReason::GrowthLimit))
            .collect();
        assert_eq!(listed, expected, "limit {limit}");
    }
    let (sketch, plan) = planned(sketch(&lines), &Options::new());
    let dear = [
        "cold*9000 m0 a0 b0 c0",
        "not-cold m1 a0 b0 c0",
        "cold*10 m4 e0",
        "not-cold m5 e0",
    ];
    let (cheap, limited) = planned(crate::sketch::sketch(&dear), &Options::new().max_growth(20));
    assert_eq!(cheap.hint(&limited, "m4 e0"), Cold);
    let curve = sketch.graph.tradeoffs(&plan).unwrap();
    let curve: Vec<_> = curve
        .iter()
        .map(|step| (step.growth, step.hinted_bytes))
        .collect();
    assert_eq!(curve, [(0, 0), (10, 500), (40, 1500), (50, 1510)]);
}

/// A cold and a busy context that share a chain of `depth` calls through `functions` functions.
fn chain(depth: usize, functions: usize, exported: bool) -> ContextGraph {
    let mut program = Program::new();
    let main = program.add_function(Function::new("main", 1).entry(true));
    let links: Vec<_> = (0..functions)
        .map(|_| program.add_function(Function::new("f", 1).entry(exported)))
        .collect();
    let mut call = |from, to| program.add_call(from, to).unwrap();
    let starts =
        [Cold, NotCold].map(|alloc_type| (call(main, Callee::Direct(links[0])), alloc_type));
    let steps: Vec<_> = (0..functions.min(depth))
        .map(|at| call(links[at], Callee::Direct(links[(at + 1) % functions])))
        .collect();
    let allocation = call(links[depth % functions], Callee::Allocator);
    let mut graph = ContextGraph::new(program);
    for (start, alloc_type) in starts {
        let middle = steps.iter().copied().cycle().take(depth);
        let frames: Vec<_> = [start]
            .into_iter()
            .chain(middle)
            .chain([allocation])
            .collect();
        graph
            .add_context(Context::new(&frames, alloc_type, 8))
            .unwrap();
    }
    graph
}

#[test]
fn chains_100_000_deep_are_planned() {
    const DEPTH: usize = 100_000;
    for (functions, exported) in [
        (1, false),
        (1, true),
        (1000, false),
        (DEPTH + 1, false),
        (DEPTH + 1, true),
    ] {
        let mut graph = chain(DEPTH, functions, exported);
        let plan = graph.plan(&Options::new()).unwrap();
        assert_eq!((plan.missed(), plan.added_copies()), (&[][..], functions));
        assert_eq!(
            run(
                graph.program(),
                &plan,
                graph.context(id(0)).unwrap().frames(),
                0
            ),
            Cold
        );
        let plan = graph.plan(&pruned()).unwrap();
        assert_eq!(plan.missed().len(), usize::from(functions == 1));
    }
}

#[test]
fn a_chain_that_is_cold_only_at_its_deepest_level_meets_the_limit() {
    let lines: Vec<_> = (0..=600)
        .map(|depth| {
            format!(
                "{} m0 {}f1",
                if depth == 600 { "cold" } else { "not-cold" },
                "f0 ".repeat(depth)
            )
        })
        .collect();
    let (_, plan) = planned(
        sketch(&lines.iter().map(String::as_str).collect::<Vec<_>>()),
        &Options::new(),
    );
    assert_eq!(
        (reasons(&plan), plan.growth()),
        (vec![MissReason::CopyLimit(function("f"))], 0)
    );
}

#[test]
fn the_lower_bound_counts_three_callers_that_conflict_pairwise() {
    let lines = [
        "cold m0 f0",
        "cold m0 f1",
        "cold m1 f0",
        "not-cold m1 f1",
        "not-cold m2 f0",
    ];
    let (_, plan) = planned(sketch(&lines), &Options::new());
    assert_eq!((plan.growth(), plan.lower_bound()), (20, 20));
}

/// The stacks of a recursion that goes on through one of two calls, each cut to its inner frames.
#[test]
fn stacks_cut_from_a_deep_recursion_are_told_apart_by_their_inner_frames() {
    let mut sketch = sketch(&["not-cold .. f0 f1 f2"]);
    let [left, right, allocation] = ["f0", "f1", "f2"].map(|name| sketch.call(name));
    sketch.graph.remove_context(id(0)).unwrap();
    let mut rng = fastrand::Rng::with_seed(1);
    let levels: Vec<_> = (0..5000)
        .map(|_| if rng.bool() { left } else { right })
        .collect();
    for window in levels.windows(4900) {
        let alloc_type = if rng.bool() { Cold } else { NotCold };
        let frames = [window, &[allocation]].concat();
        let context = Context::new(&frames, alloc_type, 48).open(true);
        sketch.graph.add_context(context).unwrap();
    }
    let plan = sketch.graph.plan(&Options::new()).unwrap();
    assert_eq!(plan.missed(), []);
}

/// The program of `docs/planner.md`. `audit` is `u` here, and the rest go by their initials.
#[test]
fn the_manuals_walk_through() {
    let paths = ["m0 l0 a0 g0", "m1 s0 a0 g0", "m1 s1 u0 a0 g0"];
    let lines = [("cold", 0), ("not-cold", 1), ("cold", 2)].map(|it| [it.0, paths[it.1]].join(" "));
    let (sketch, plan) = planned(
        sketch(&lines.each_ref().map(String::as_str)),
        &Options::new(),
    );
    let copies = |id| {
        sketch
            .graph
            .path(id)
            .map(|it| it.copy())
            .collect::<Vec<_>>()
    };
    assert_eq!(copies(id(0)), [0, 0, 1, 1]);
    assert_eq!(copies(id(1)), [0, 0, 0, 0]);
    assert_eq!(copies(id(2)), [0, 0, 0, 1, 1]);
    assert_eq!(
        paths.map(|it| sketch.hint(&plan, it)),
        [Cold, NotCold, Cold]
    );
    assert_eq!((plan.growth(), plan.lower_bound()), (20, 20));
}

/// Past a size the planner takes shortcuts, which must not weaken the guard of an exported function.
#[test]
fn in_a_large_program_too_unknown_callers_get_no_disputed_hint() {
    let mut program = Program::new();
    let [main, exported] =
        ["m", "f"].map(|it| program.add_function(Function::new(it, 1).entry(true)));
    let allocation = program.add_call(exported, Callee::Allocator).unwrap();
    let callers = (0..70_000).map(|_| program.add_call(main, Callee::Direct(exported)).unwrap());
    let callers: Vec<_> = callers.collect();
    let mut graph = ContextGraph::new(program);
    for (at, &caller) in callers.iter().enumerate() {
        let alloc_type = if at == 500 { NotCold } else { Cold };
        graph
            .add_context(Context::new(&[caller, allocation], alloc_type, 8))
            .unwrap();
    }
    let plan = graph.plan(&Options::new()).unwrap();
    assert_eq!((plan.missed(), plan.added_copies()), (&[][..], 1));
    assert_eq!(plan.hint_for(graph.program(), &[allocation]), Ok(NotCold));
}
