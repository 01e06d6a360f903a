//! Reading a stored plan, and checking it against a program.

#![no_main]

use heapsplit_graph::{
    AllocType, Callee, Context, ContextGraph, Error, Function, FunctionId, Plan, Program, check,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(plan) = serde_json::from_slice::<Plan>(data) else {
        return;
    };
    let stored = serde_json::to_vec(&plan).expect("a plan can be written");
    let again: Plan = serde_json::from_slice(&stored).expect("what was written can be read");
    assert_eq!(again.added_copies(), plan.added_copies());
    if let Err(fault) = check(&graph().expect("the program is well formed"), &plan) {
        assert!(!fault.to_string().is_empty());
    }
});

/// The program that the stored fixture was planned for: function 12 calls 5, which calls 6.
fn graph() -> Result<ContextGraph, Error> {
    let mut program = Program::new();
    for index in 0..26 {
        program.add_function(Function::new(format!("f{index}"), 10).entry(index == 12));
    }
    let [main, outer, inner] = [12, 5, 6].map(FunctionId::new);
    let cold = program.add_call(main, Callee::Direct(outer))?;
    let through = program.add_call(outer, Callee::Direct(inner))?;
    let alloc = program.add_call(inner, Callee::Allocator)?;
    let busy = program.add_call(main, Callee::Direct(outer))?;
    let own = program.add_call(outer, Callee::Allocator)?;
    let mut graph = ContextGraph::new(program);
    graph.add_context(Context::new(&[cold, through, alloc], AllocType::Cold, 1))?;
    graph.add_context(Context::new(&[busy, through, alloc], AllocType::NotCold, 1))?;
    graph.add_context(Context::new(&[busy, own], AllocType::Cold, 1))?;
    Ok(graph)
}
