//! Copying every function of real modules must leave them working, with right backtraces.

use heapsplit_graph::{Callee, Options, Plan};
use heapsplit_llvm::{Allocators, Delivery, Matching, Module, Obstacle};
use serde_json::json;

use crate::tools::{Folder, assert_has};

/// Rewrites `in.ll` so that every direct call goes to a copy, and returns the number of copies.
fn copy_everything(folder: &Folder) -> usize {
    let text = folder.read("in.ll");
    let module = Module::parse(text.as_bytes()).unwrap();
    let mut matching = Matching::from_annotations(&module, &Allocators::new()).unwrap();
    let nothing = matching.graph_mut().to_plan().unwrap();
    let mut out = Vec::new();
    module
        .write(matching.sites(), &nothing, Delivery::Attribute, &mut out)
        .unwrap();
    assert!(
        out == text.as_bytes(),
        "with nothing to do, the text must not change"
    );

    let program = matching.graph().program();
    let mut plan = serde_json::to_value(&nothing).unwrap();
    for (id, function) in program.functions() {
        let route = |&call| match program.call(call)?.1 {
            Callee::Direct(callee) if program.function(callee)?.is_copyable() => {
                Some(json!({ "call": call, "callee": callee, "copy": 1 }))
            }
            _ => None,
        };
        let routes: Vec<_> = program.calls_in(id).iter().filter_map(route).collect();
        let version = |routes| json!({ "routes": routes, "hints": [], "reason": "requested" });
        let mut copies = vec![version(if function.is_editable() {
            &routes[..]
        } else {
            &[]
        })];
        copies.extend(function.is_copyable().then(|| version(&routes)));
        plan["functions"][id.index()]["copies"] = copies.into();
    }
    let plan: Plan = serde_json::from_value(plan).unwrap();
    heapsplit_graph::check(matching.graph(), &plan).unwrap();
    out.clear();
    module
        .write(matching.sites(), &plan, Delivery::Attribute, &mut out)
        .unwrap();
    folder.write("out.ll", out);
    assert_eq!(
        folder.run("opt -passes=verify -disable-output out.ll").err,
        ""
    );
    plan.added_copies()
}

#[test]
fn a_cpp_module_at_each_level_of_optimisation_and_debug_info() {
    let folder = Folder::new();
    folder.write("containers.cpp", include_str!("../data/containers.cpp"));
    for flags in ["-O0", "-O0 -g", "-O2 -gmlt", "-O2 -g"] {
        folder.run(&format!(
            "clang++ {flags} -S -emit-llvm containers.cpp -o in.ll"
        ));
        assert!(copy_everything(&folder) > 50);
        let ran = folder.run("clang++ -fuse-ld=lld -no-pie out.ll -o program && ./program");
        assert_eq!(ran.out, "and 1\ncat 1\nhat 1\nthe 2\n5\n");
        if flags != "-O0" {
            let frames = folder
                .run(&format!(
                    "llvm-symbolizer --no-demangle -e program {}",
                    ran.err
                ))
                .out;
            [".memprof.1\n", "counted", "containers.cpp:20"]
                .iter()
                .for_each(|part| assert_has(&frames, part));
        }
        if flags == "-O2 -g" {
            folder.run("llvm-dwarfdump --verify program");
        }
    }
}

#[test]
fn a_whole_rust_program() {
    let folder = Folder::new();
    folder.write(
        "app.rs",
        "#[inline(never)]\nfn trace() -> String {\n    std::backtrace::Backtrace::force_capture().to_string()\n}\n\
         fn main() {\n    let failed = std::thread::spawn(|| panic!(\"on purpose\")).join().is_err();\n    \
         println!(\"{failed}\\n{}\", trace());\n}\n",
    );
    folder.run("rustc -O -g -Clto=fat -Ccodegen-units=1 --emit=link,llvm-ir=in.ll app.rs");
    assert!(copy_everything(&folder) > 300);
    let printed = folder.run("llc -O1 -relocation-model=pic -filetype=obj out.ll && clang out.o -o copied && ./copied").out;
    ["true\n", "app::trace.memprof.1", "app.rs:3", "app.rs:7"]
        .iter()
        .for_each(|part| assert_has(&printed, part));
}

#[test]
fn functions_that_must_be_left_alone_are() {
    let text = include_str!("../data/obstacles.ll");
    let module = Module::parse(text.as_bytes()).unwrap();
    let obstacles: Vec<_> = (0..12)
        .map(|it| module.obstacle_in(heapsplit_graph::FunctionId::new(it)))
        .collect();
    use Obstacle::{
        Assembly, BlockAddress, ComdatLocal, Coroutine, Interposable, Naked, Replaceable,
    };
    assert_eq!(
        obstacles[..6],
        [
            Interposable,
            ComdatLocal,
            BlockAddress,
            Naked,
            Coroutine,
            Assembly
        ]
        .map(Some)
    );
    assert_eq!(
        obstacles[6..],
        [None, Some(Replaceable), None, Some(ComdatLocal), None, None]
    );

    let folder = Folder::new();
    folder.write("in.ll", text);
    assert_eq!(copy_everything(&folder), 5);
    assert_has(
        &folder.read("out.ll"),
        "define internal void @\"odd name.memprof.2\"()",
    );
}

#[test]
fn only_the_versions_that_pass_a_hint_and_run_after_the_resolvers_set_the_scope() {
    let text = br#"
@chosen = ifunc void (), ptr @resolve
define internal ptr @resolve() {
  %early = call ptr @make(), !callsite !10
  ret ptr @main
}
define void @main() {
  %cold = call ptr @make(), !callsite !11
  %busy = call ptr @make(), !callsite !12
  ret void
}
define internal ptr @make() {
  %p = call ptr @malloc(i64 8), !memprof !0, !callsite !9
  ret ptr %p
}
declare ptr @malloc(i64)
!0 = !{!1, !3, !5}
!1 = !{!2, !"hot"}
!2 = !{i64 9, i64 10}
!3 = !{!4, !"cold"}
!4 = !{i64 9, i64 11}
!5 = !{!6, !"notcold"}
!6 = !{i64 9, i64 12}
!9 = !{i64 9}
!10 = !{i64 10}
!11 = !{i64 11}
!12 = !{i64 12}
"#;
    let module = Module::parse(text).unwrap();
    let mut matching = Matching::from_annotations(&module, &Allocators::new()).unwrap();
    let plan = matching.graph_mut().plan(&Options::new()).unwrap();
    let mut out = Vec::new();
    module
        .write(matching.sites(), &plan, Delivery::Runtime, &mut out)
        .unwrap();
    let out = String::from_utf8(out).unwrap();
    let stores_behind = |value: &str| {
        let called = out.split_once(&format!("%{value} = call ptr ")).unwrap().1;
        let header = format!(
            "define internal ptr {}()",
            called.split_once('(').unwrap().0
        );
        let body = out
            .split_once(&header)
            .unwrap()
            .1
            .split_once('}')
            .unwrap()
            .0;
        let stores = body.split("store volatile i64 ").skip(1);
        stores
            .map(|it| it.split_once(',').unwrap().0)
            .collect::<Vec<_>>()
    };
    assert_eq!(plan.added_copies(), 2);
    assert_eq!(
        ["early", "cold", "busy"].map(stores_behind),
        [vec![], vec!["1", "0"], vec![]]
    );
    let folder = Folder::new();
    folder.write("out.ll", out);
    folder.run("opt -passes=verify -disable-output out.ll");
}
