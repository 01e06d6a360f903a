//! Reading a stored plan, checking it, and applying it to a graph and to a module.

#![no_main]

use heapsplit_graph::{
    AllocType, Callee, Context, ContextGraph, Error, Function, FunctionId, Plan, Program, Scope,
    check,
};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(plan) = serde_json::from_slice::<Plan>(data) else {
        return;
    };
    let stored = serde_json::to_vec(&plan).expect("a plan can be written");
    let again: Plan = serde_json::from_slice(&stored).expect("what was written can be read");
    assert_eq!(again.added_copies(), plan.added_copies());

    let mut graph = graph().expect("the program is well formed");
    let checked = check(&graph, &plan).is_ok();
    let fits = graph.apply_plan(&plan).is_ok();
    assert!(fits || !checked);
    assert_eq!(graph.tradeoffs(&plan).is_ok(), fits);
    graph
        .check_invariants()
        .expect("a plan that fits leaves a sound graph");
    _ = graph.to_plan();
    _ = graph.dump(Scope::All, |node| graph.label(node)).to_string();
    module::apply(&plan);
});

/// The program that the stored fixture was planned for, in which function 12 calls 5, which calls
/// 6. An indirect call, an open context and functions with obstacles are added.
fn graph() -> Result<ContextGraph, Error> {
    let mut program = Program::new();
    for index in 0..26 {
        let function = Function::new(format!("f{index}"), 10).entry(index == 12);
        program.add_function(function.copyable(index != 1).editable(index > 2));
    }
    let [main, outer, inner] = [12, 5, 6].map(FunctionId::new);
    let cold = program.add_call(main, Callee::Direct(outer))?;
    let through = program.add_call(outer, Callee::Direct(inner))?;
    let alloc = program.add_call(inner, Callee::Allocator)?;
    let busy = program.add_call(main, Callee::Direct(outer))?;
    let own = program.add_call(outer, Callee::Allocator)?;
    let pointer = program.add_call(main, Callee::Indirect)?;
    let mut graph = ContextGraph::new(program);
    graph.add_context(Context::new(&[cold, through, alloc], AllocType::Cold, 1))?;
    graph.add_context(Context::new(&[busy, through, alloc], AllocType::NotCold, 1))?;
    graph.add_context(Context::new(&[own], AllocType::Cold, 1).open(true))?;
    graph.add_context(Context::new(&[pointer, alloc], AllocType::NotCold, 1))?;
    Ok(graph)
}

mod module {
    use heapsplit_graph::Plan;
    use heapsplit_llvm::{Allocators, Delivery, Matching, Module, Verdict, verify};

    /// The fixture `plan-v1-every-field.json` fits this.
    const TEXT: &str = r#"
define void @main(ptr %p) {
  call void @outer()
  call void %p()
  ret void
}
define internal void @outer() {
  call void @inner()
  call ptr @_Znwm(i64 8) builtin, !memprof !0, !callsite !2
  ret void
}
define linkonce_odr void @inner() {
  call ptr @malloc(i64 8)
  ret void
}
define weak void @replaced() {
  call void @outer()
  ret void
}
declare ptr @_Znwm(i64)
declare ptr @malloc(i64)
!0 = !{!1}
!1 = !{!2, !"cold"}
!2 = !{i64 1}
"#;

    /// A plan is refused, or gives a module in which every call still has its counterpart.
    pub fn apply(plan: &Plan) {
        let module = Module::parse(TEXT.as_bytes()).expect("the module is well formed");
        let matching = Matching::from_annotations(&module, &Allocators::new());
        let matching = matching.expect("its annotations are well formed");
        let mut out = Vec::new();
        let written = module.write(matching.sites(), plan, Delivery::HotColdNew, &mut out);
        assert_eq!(
            written.is_ok(),
            plan.check_fits(matching.graph().program()).is_ok()
        );
        if written.is_ok() {
            let rewritten = Module::parse(&out).expect("every name is defined once");
            let verdicts = verify(&module, &matching, &rewritten).expect("no call is lost");
            let checked = heapsplit_graph::check(matching.graph(), plan).is_ok();
            let right = !matches!(verdicts[0], Verdict::Wrong(_));
            assert!(right || !checked || !plan.outvoted().is_empty());
        }
    }
}
