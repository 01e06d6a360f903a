//! Seeded random programs and contexts.

use fastrand::Rng;
use heapsplit_graph::{
    AllocType, CallId, Callee, Context, ContextGraph, Function, FunctionId, Program,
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
