//! Seeded properties of the planner and of the graph operations.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use heapsplit_graph::{
    AllocType, CallId, Callee, Context, ContextGraph, Error, FunctionId, Options, Plan, Unlisted,
};

use crate::random::{
    CLEAN, Shape, any_options, any_shape, random_edit, random_graph, random_path, seeds,
};
use crate::sketch::run;

#[test]
fn every_complete_context_gets_its_hint() {
    for (seed, mut rng) in seeds(600) {
        let mut graph = random_graph(
            &mut rng,
            Shape {
                entries: seed % 2 == 0,
                ..CLEAN
            },
        );
        let plan = graph
            .plan(&Options::new())
            .unwrap_or_else(|e| panic!("seed {seed}: {e}"));
        for (id, context) in graph.contexts() {
            let reached = run(graph.program(), &plan, context.frames(), 0);
            assert_eq!(reached, context.alloc_type(), "seed {seed}, context {id}");
        }
        assert!(
            plan.missed().is_empty() && plan.lower_bound() <= plan.growth(),
            "seed {seed}"
        );
        assert_no_dead_or_duplicate_copy(&graph, &plan);
        graph.check_invariants().unwrap();
        assert!(graph.to_plan().unwrap().missed().is_empty(), "seed {seed}");
    }
}

fn assert_no_dead_or_duplicate_copy(graph: &ContextGraph, plan: &Plan) {
    let all = || {
        graph
            .program()
            .functions()
            .map(|(id, _)| (id, plan.copies(id)))
    };
    let routes = all()
        .flat_map(|(_, copies)| copies)
        .flat_map(|copy| copy.routes());
    let called: BTreeSet<_> = routes
        .map(|route| (route.callee, route.copy as usize))
        .collect();
    for (function, copies) in all() {
        for (number, copy) in copies.iter().enumerate().skip(1) {
            assert!(
                called.contains(&(function, number)),
                "copy {number} of {function} is dead"
            );
            let same = |other: &heapsplit_graph::CopyPlan| {
                other.routes() == copy.routes() && other.hints() == copy.hints()
            };
            assert!(
                !copies[..number].iter().any(same),
                "copy {number} of {function} is a duplicate"
            );
        }
    }
}

#[test]
fn any_program_and_options_pass_the_checker() {
    for (seed, mut rng) in seeds(6000) {
        let shape = any_shape(&mut rng);
        let mut graph = random_graph(&mut rng, shape);
        let (options, limit) = any_options(&mut rng);
        let plan = graph
            .plan(&options)
            .unwrap_or_else(|e| panic!("seed {seed}, {options:?}: {e}"));
        assert!(
            plan.growth() <= limit,
            "seed {seed}: grew by {}",
            plan.growth()
        );
        assert!(
            plan.lower_bound() <= plan.growth(),
            "seed {seed}, {options:?}"
        );
        assert_no_dead_or_duplicate_copy(&graph, &plan);
        if seed % 16 == 0 {
            assert_eq!(graph.plan(&options).unwrap(), plan, "seed {seed}");
        }
    }
}

#[test]
fn with_pruned_contexts_any_path_gets_the_type_of_its_longest_match() {
    for (seed, mut rng) in seeds(400) {
        let mut graph = random_graph(
            &mut rng,
            Shape {
                open: 1.0,
                entries: true,
                ..CLEAN
            },
        );
        let plan = graph
            .plan(&Options::new().unlisted(Unlisted::NotCold))
            .unwrap();
        for _ in 0..100 {
            let path = random_path(&mut rng, graph.program(), FunctionId::new(0));
            let call = |call| graph.program().call(call).unwrap();
            let address_taken = |at| graph.program().function(call(at).0).unwrap().is_entry();
            if path
                .windows(2)
                .any(|it| call(it[0]).1 == Callee::Indirect && !address_taken(it[1]))
            {
                continue;
            }
            let matches = graph
                .contexts()
                .filter(|(_, context)| path.ends_with(context.frames()));
            let longest = matches.max_by_key(|(_, context)| context.frames().len());
            let expected = longest.map_or(AllocType::NotCold, |(_, context)| context.alloc_type());
            assert_eq!(
                run(graph.program(), &plan, &path, 0),
                expected,
                "seed {seed}, {path:?}"
            );
        }
    }
}

#[test]
fn invariants_survive_random_edits() {
    let mut plans = 0;
    for (seed, mut rng) in seeds(150) {
        let mut graph = random_graph(
            &mut rng,
            Shape {
                contexts: 12,
                ..CLEAN
            },
        );
        for _ in 0..20 {
            random_edit(&mut rng, &mut graph);
            graph
                .check_invariants()
                .unwrap_or_else(|e| panic!("seed {seed}: {e}"));
            match graph.to_plan() {
                Ok(_) => plans += 1,
                Err(error) => assert!(
                    matches!(error, Error::TwoTargets(..)),
                    "seed {seed}: {error}"
                ),
            }
        }
    }
    assert!(plans > 300, "only {plans} edited graphs gave a plan");
}

#[test]
fn tiny_graphs_come_close_to_brute_force() {
    let (mut ours, mut best, mut optimal, mut tried) = (0, 0, 0, 0);
    for (seed, mut rng) in seeds(400) {
        let mut graph = random_graph(
            &mut rng,
            Shape {
                functions: 4,
                contexts: 5,
                ..CLEAN
            },
        );
        if graph
            .contexts()
            .any(|(_, context)| context.frames().len() > 6)
        {
            continue;
        }
        let plan = graph.plan(&Options::new()).unwrap();
        let least = BruteForce::least_growth(&graph, plan.growth() + 1);
        assert!(
            plan.lower_bound() <= least && least <= plan.growth(),
            "seed {seed}"
        );
        (ours, best, tried) = (ours + plan.growth(), best + least, tried + 1);
        optimal += u32::from(least == plan.growth());
    }
    assert!(best > 1000, "the graphs are too easy");
    assert!(
        optimal * 100 >= tried * 95,
        "{optimal} of {tried} plans are optimal"
    );
    assert!(
        ours * 100 <= best * 105,
        "grew by {ours} where {best} is possible"
    );
}

/// Tries every target for every call that a context meets.
struct BruteForce<'a> {
    graph: &'a ContextGraph,
    contexts: Vec<Context<'a>>,
    copies: Vec<u32>,
    /// For a call in a copy: the callee's copy, or the hint.
    choices: BTreeMap<(CallId, u32), u32>,
    best: u64,
}

impl<'a> BruteForce<'a> {
    fn least_growth(graph: &'a ContextGraph, best: u64) -> u64 {
        let contexts = graph.contexts().map(|(_, context)| context).collect();
        let copies = vec![1; graph.program().functions().len()];
        let mut search = Self {
            graph,
            contexts,
            copies,
            choices: BTreeMap::new(),
            best,
        };
        search.step(0, 0, 0, 0);
        search.best
    }

    fn step(&mut self, context: usize, frame: usize, copy: u32, growth: u64) {
        if growth >= self.best {
            return;
        }
        let Some(&current) = self.contexts.get(context) else {
            self.best = growth;
            return;
        };
        let call = current.frames()[frame];
        let fixed = self.choices.get(&(call, copy)).copied();
        let callee = self.graph.program().call(call).unwrap().1;
        let options = match callee {
            Callee::Direct(callee) => 0..=self.copies[callee.index()],
            _ => current.alloc_type() as u32..=current.alloc_type() as u32,
        };
        for choice in options.filter(|&choice| fixed.is_none_or(|fixed| fixed == choice)) {
            self.choices.insert((call, copy), choice);
            if let Callee::Direct(callee) = callee {
                let added = u32::from(choice == self.copies[callee.index()]);
                let size = self.graph.program().function(callee).unwrap().size();
                self.copies[callee.index()] += added;
                self.step(context, frame + 1, choice, growth + u64::from(added * size));
                self.copies[callee.index()] -= added;
            } else {
                self.step(context + 1, 0, 0, growth);
            }
        }
        if fixed.is_none() {
            self.choices.remove(&(call, copy));
        }
    }
}

#[test]
fn with_pruned_contexts_the_plan_meets_its_lower_bound() {
    let mut grown = 0;
    for (seed, mut rng) in seeds(200) {
        let mut graph = random_graph(
            &mut rng,
            Shape {
                functions: 5,
                open: 1.0,
                ..CLEAN
            },
        );
        // The bound leaves out the copies that only dead code calls.
        let program = graph.program();
        let calls = program.functions().flat_map(|(id, _)| program.calls_in(id));
        let forward = calls.filter_map(|&call| match program.call(call).unwrap() {
            (caller, Callee::Direct(callee)) if caller < callee => Some(callee),
            _ => None,
        });
        if BTreeSet::from_iter(forward).len() + 1 == program.functions().len() {
            let plan = graph.plan(&Options::new().unlisted(Unlisted::NotCold));
            let plan = plan.unwrap();
            assert_eq!(plan.lower_bound(), plan.growth(), "seed {seed}");
            grown += plan.growth();
        }
    }
    assert!(grown > 1000, "the graphs are too easy");
}

#[test]
fn where_single_calls_decide_types_only_the_functions_below_them_are_copied_once() {
    let mut copies = 0;
    for (seed, mut rng) in seeds(40) {
        let shape = Shape {
            functions: 40,
            contexts: 0,
            cycles: false,
            ..CLEAN
        };
        let mut graph = random_graph(&mut rng, shape);
        let decides = |call: &CallId| Rng::with_seed(seed * 1000 + call.index() as u64).u8(..8);
        let mut served: BTreeMap<FunctionId, BTreeSet<AllocType>> = BTreeMap::new();
        for _ in 0..200 {
            let frames = random_path(&mut rng, graph.program(), FunctionId::new(0));
            // The outermost call decides if no other does.
            let at = frames.iter().rposition(|it| decides(it) < 2).unwrap_or(0);
            let alloc_type = AllocType::ALL[usize::from(decides(&frames[at]) == 1)];
            graph
                .add_context(Context::new(&frames, alloc_type, 8))
                .unwrap();
            for &call in &frames[at + 1..] {
                let function = graph.function_of(call.into()).unwrap();
                served.entry(function).or_default().insert(alloc_type);
            }
        }
        let plan = graph.plan(&Options::new()).unwrap();
        let shared = served.iter().filter(|(_, types)| types.len() == 2);
        let size = |(&id, _)| u64::from(graph.program().function(id).unwrap().size());
        assert!(plan.growth() <= shared.map(size).sum(), "seed {seed}");
        assert_eq!(plan.missed(), [], "seed {seed}");
        copies += plan.added_copies();
    }
    assert!(copies > 40, "the graphs are too easy");
}
