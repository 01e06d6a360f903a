//! Plans and rewrites a program in a toy IR, where a function is a list of statements.

use heapsplit_graph::{
    AllocType, CallId, Callee, Context, ContextGraph, CopyPlan, Error, Function, FunctionId,
    Options, Program,
};

enum Statement {
    /// Calls the function at this position in the program.
    Call(u32),
    Alloc,
}
use Statement::{Alloc, Call};

const TOY: &[(&str, &[Statement])] = &[
    ("main", &[Call(1), Call(2)]),
    ("load_archive", &[Call(3)]),
    ("serve_request", &[Call(3)]),
    ("parse", &[Call(3), Alloc]),
];

/// Each context as (function, statement) pairs from `main` inward, with its type and bytes.
type ToyContext = (&'static [(u32, usize)], AllocType, u64);
const PROFILE: &[ToyContext] = &[
    (&[(0, 0), (1, 0), (3, 1)], AllocType::Cold, 1 << 20),
    (&[(0, 0), (1, 0), (3, 0), (3, 1)], AllocType::Cold, 1 << 24),
    (
        &[(0, 1), (2, 0), (3, 0), (3, 1)],
        AllocType::NotCold,
        1 << 16,
    ),
];

fn main() -> Result<(), Error> {
    let mut graph = ContextGraph::new(describe()?);
    for &(path, alloc_type, bytes) in PROFILE {
        let call = |&(function, at): &(u32, usize)| {
            graph.program().calls_in(FunctionId::new(function))[at]
        };
        let frames: Vec<CallId> = path.iter().map(call).collect();
        graph.add_context(Context::new(&frames, alloc_type, bytes))?;
    }
    let plan = graph.plan(&Options::new())?;

    for (function, _) in graph.program().functions() {
        let untouched = [CopyPlan::default()];
        let copies = Some(plan.copies(function))
            .filter(|it| !it.is_empty())
            .unwrap_or(&untouched);
        for (number, copy) in (0..).zip(copies) {
            print_copy(graph.program(), function, number, copy);
        }
    }
    Ok(())
}

/// Ids count up from 0, so they match positions in the toy program.
fn describe() -> Result<Program, Error> {
    let mut program = Program::new();
    for &(name, body) in TOY {
        program.add_function(Function::new(name, body.len() as u32).entry(name == "main"));
    }
    for (function, (_, body)) in (0..).map(FunctionId::new).zip(TOY) {
        for statement in *body {
            let callee = match *statement {
                Call(callee) => Callee::Direct(FunctionId::new(callee)),
                Alloc => Callee::Allocator,
            };
            program.add_call(function, callee)?;
        }
    }
    Ok(program)
}

fn print_copy(program: &Program, function: FunctionId, number: u32, copy: &CopyPlan) {
    println!("fn {} {{", name(function, number));
    for (statement, &call) in TOY[function.index()]
        .1
        .iter()
        .zip(program.calls_in(function))
    {
        match *statement {
            Call(callee) => {
                let callee = FunctionId::new(callee);
                println!("    call {}", name(callee, copy.target(call, callee)));
            }
            Alloc => println!("    alloc {}", copy.hint(call)),
        }
    }
    println!("}}");
}

fn name(function: FunctionId, copy: u32) -> String {
    match (TOY[function.index()].0, copy) {
        (name, 0) => name.to_owned(),
        (name, _) => format!("{name}.{copy}"),
    }
}
