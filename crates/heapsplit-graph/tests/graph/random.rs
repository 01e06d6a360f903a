//! Seeded random programs and contexts.

use fastrand::Rng;
use heapsplit_graph::{
    AllocType, CallId, Callee, Context, ContextGraph, Function, FunctionId, Options, Program,
    Unlisted,
};

#[derive(Clone, Copy)]
pub struct Shape {
    pub functions: u32,
    pub contexts: usize,
    pub cycles: bool,
    /// Adds opaque calls, functions that cannot be copied or edited, and a third and fourth type.
    pub obstacles: bool,
    /// Adds indirect calls and exported functions.
    pub entries: bool,
    /// The chance that a context is open.
    pub open: f32,
}

pub const CLEAN: Shape = Shape {
    functions: 9,
    contexts: 30,
    cycles: true,
    obstacles: false,
    entries: false,
    open: 0.0,
};

pub fn seeds(count: u64) -> impl Iterator<Item = (u64, Rng)> {
    (0..count).map(|seed| (seed, Rng::with_seed(seed)))
}

pub fn any_shape(rng: &mut Rng) -> Shape {
    Shape {
        open: [0.0, 0.3, 1.0][rng.usize(..3)],
        obstacles: rng.bool(),
        entries: rng.bool(),
        cycles: rng.bool(),
        ..CLEAN
    }
}

/// Options, and their limit on growth.
pub fn any_options(rng: &mut Rng) -> (Options, u64) {
    let limit = if rng.bool() { u64::MAX } else { rng.u64(..120) };
    let options = Options::new()
        .unlisted([Unlisted::NotCold, Unlisted::Free][usize::from(rng.bool())])
        .min_share(if rng.bool() { 1.0 } else { 0.7 })
        .max_copies(if rng.bool() { 32 } else { 2 })
        .max_growth(limit);
    (options, limit)
}

pub fn random_graph(rng: &mut Rng, shape: Shape) -> ContextGraph {
    let mut graph = ContextGraph::new(random_program(rng, shape));
    for _ in 0..shape.contexts {
        let open = rng.f32() < shape.open;
        let anywhere = open || (shape.entries && rng.u8(..8) == 0);
        let start = FunctionId::new(if anywhere {
            rng.u32(..shape.functions)
        } else {
            0
        });
        let frames = random_path(rng, graph.program(), start);
        let types = &AllocType::ALL[..if shape.obstacles { 4 } else { 2 }];
        let bytes = 1 << rng.u32(..12);
        let repeated = graph.contexts().any(|(_, other)| other.frames() == frames);
        if shape.obstacles || !repeated {
            let alloc_type = *rng.choice(types).unwrap();
            graph
                .add_context(Context::new(&frames, alloc_type, bytes).open(open))
                .unwrap();
        }
    }
    graph
}

fn random_program(rng: &mut Rng, shape: Shape) -> Program {
    let mut program = Program::new();
    for index in 0..shape.functions {
        let function = Function::new(format!("f{index}"), rng.u32(1..20))
            .entry(index == 0 || (shape.entries && rng.u8(..4) == 0))
            .copyable(!shape.obstacles || rng.u8(..10) != 0)
            .editable(!shape.obstacles || rng.u8(..5) != 0);
        program.add_function(function);
    }
    let last = shape.functions - 1;
    for index in 0..=last {
        let mut callees = Vec::new();
        if index == last || rng.u8(..4) == 0 {
            callees.push(Callee::Allocator);
        }
        if index < last {
            callees.extend(
                (0..rng.u8(1..4))
                    .map(|_| Callee::Direct(FunctionId::new(rng.u32(index + 1..=last)))),
            );
        }
        for (wanted, callee) in [
            (
                shape.cycles,
                Callee::Direct(FunctionId::new(rng.u32(..=index))),
            ),
            (shape.entries, Callee::Indirect),
            (shape.obstacles && rng.bool(), Callee::Opaque),
        ] {
            callees.extend((wanted && rng.u8(..3) == 0).then_some(callee));
        }
        for callee in callees {
            program.add_call(FunctionId::new(index), callee).unwrap();
        }
    }
    program
}

pub fn random_path(rng: &mut Rng, program: &Program, mut function: FunctionId) -> Vec<CallId> {
    let mut frames = Vec::new();
    loop {
        let call = *rng.choice(program.calls_in(function)).unwrap();
        frames.push(call);
        function = match program.call(call).unwrap().1 {
            Callee::Allocator => return frames,
            Callee::Direct(callee) => callee,
            _ => FunctionId::new(rng.u32(..program.functions().len() as u32)),
        };
    }
}

/// One edit of any kind that the graph must accept.
pub fn random_edit(rng: &mut Rng, graph: &mut ContextGraph) {
    let Some(edge) = rng.choice(graph.edges().collect::<Vec<_>>()) else {
        return;
    };
    let (callee, contexts) = (edge.callee(), graph.edge_contexts(edge));
    let function = graph.function_of(callee).unwrap();
    let existing = rng
        .choice(graph.clones_of(callee).collect::<Vec<_>>())
        .unwrap();
    match rng.u8(..12) {
        0 => graph.remove_context(contexts[0]).unwrap(),
        1 => {
            let frames = random_path(rng, graph.program(), FunctionId::new(0));
            graph
                .add_context(Context::new(&frames, AllocType::Cold, 8))
                .unwrap();
        }
        2 => graph
            .move_contexts(edge, &contexts[..rng.usize(..=contexts.len())], existing)
            .unwrap(),
        3 | 4 => graph.move_edge(edge, existing).unwrap(),
        5 if rng.bool() => graph.remove_edge(edge).unwrap(),
        6 if callee.copy() != 0 => graph.merge_clones(callee, existing).unwrap(),
        _ if graph.program().function(function).unwrap().is_copyable() => {
            let clone = graph.move_edge_to_new_clone(edge).unwrap();
            assert_eq!(graph.node_contexts(clone), contexts);
        }
        _ => {}
    }
}
