//! Matching profiles to modules that differ from the profiled program.

use heapsplit_profile::{guid, stack_id};

use crate::sketch::Sketch;
use crate::tools::{Folder, assert_has};

const PROFILE: &str = "--profile p.yaml";
const THREE_CALLS: [&str; 4] = [
    "cold m0 f0",
    "notcold m1 f0",
    "cold m2 f0",
    "notcold m3 g0 f0",
];

fn edit(sketch: &Sketch, file: &str, edits: &[(&str, &str)]) {
    let mut text = sketch.folder.read(file);
    for (old, new) in edits {
        assert_has(&text, old);
        text = text.replace(old, new);
    }
    sketch.folder.write(file, text);
}

#[test]
fn like_calls_that_all_moved_down_a_line_keep_their_own_hints() {
    let sketch = Sketch::new(&THREE_CALLS, "");
    edit(&sketch, "in.ll", &[("line: 1300,", "line: 1299,")]);
    assert_eq!(sketch.hints(PROFILE), sketch.types());
}

#[test]
fn a_new_like_call_among_moved_ones_is_not_guessed_at() {
    // The profile predates `m0`, so its lines are all one too low.
    let sketch = Sketch::new(
        &[
            "notcold m0 f0",
            "cold m1 f0",
            "notcold m2 f0",
            "notcold m3 g0 f0",
        ],
        "",
    );
    let old = Sketch::new(&["cold m0 f0", "notcold m1 f0", "notcold m2 g0 f0"], "");
    sketch.folder.write("p.yaml", old.folder.read("p.yaml"));
    assert_eq!(sketch.hints(PROFILE), ["notcold"; 4]);
    assert_has(
        &sketch.folder.clone_module(PROFILE),
        "only in their inner frames",
    );
}

#[test]
fn line_zero_on_either_side() {
    let sketch = Sketch::new(&["cold m0 g0 f0", "notcold m1 g0 f0"], "");
    edit(
        &sketch,
        "in.ll",
        &[
            ("line: 701, column: 3", "line: 0"),
            ("line: 601, column: 3", "line: 0"),
        ],
    );
    assert_eq!(sketch.hints(PROFILE), sketch.types());

    let sketch = Sketch::new(&["cold m0 g0 f0", "notcold m1 g0 f0"], "");
    edit(
        &sketch,
        "p.yaml",
        &[(
            "g, LineOffset: 1, Column: 3",
            "g, LineOffset: 4294966596, Column: 0",
        )],
    );
    assert_eq!(sketch.hints(PROFILE), sketch.types());
}

#[test]
fn name_suffixes_and_static_functions_of_one_name() {
    let sketch = Sketch::new(
        &[
            "cold m0 f0 h0",
            "notcold m1 g0 h0",
            "notcold m2 f0 h0",
            "cold m3 g0 h0",
        ],
        "",
    );
    edit(
        &sketch,
        "in.ll",
        &[
            ("name: \"g\"", "name: \"f\""),
            ("name: \"h\"", "name: \"h.llvm.123\""),
        ],
    );
    edit(&sketch, "p.yaml", &[("Function: g,", "Function: f,")]);
    assert_eq!(sketch.hints(PROFILE), sketch.types());
}

#[test]
fn without_debug_info_callsite_ids_are_matched() {
    let sketch = Sketch::new(&THREE_CALLS, "g");
    sketch.folder.run("opt -strip-debug -S in.ll -o in.ll");
    assert_eq!(sketch.hints(PROFILE), sketch.types());
}

#[test]
fn a_profile_overrides_annotations_and_earlier_hints() {
    let sketch = Sketch::new(&["cold m0 f0", "notcold m1 f0", "cold m2 g0"], "");
    let opposite = Sketch::new(&["notcold m0 f0", "cold m1 f0"], "");
    sketch
        .folder
        .write("p.yaml", opposite.folder.read("p.yaml"));
    assert_eq!(sketch.hints(PROFILE), ["notcold", "cold", "notcold"]);

    assert_eq!(sketch.hints(""), sketch.types());
    sketch.folder.run("mv out.ll in.ll");
    assert_eq!(sketch.hints(PROFILE), ["notcold", "cold", "notcold"]);
}

#[test]
fn a_callback_from_outside_runs_in_the_original() {
    let sketch = Sketch::new(&["cold m0? t0 f0", "notcold m1 t0 f0"], "");
    edit(
        &sketch,
        "p.yaml",
        &[("m, LineOffset: 1,", "start_thread, LineOffset: 1,")],
    );
    assert_eq!(sketch.hints(PROFILE), sketch.types());
    assert!(!sketch.folder.read("out.ll").contains("select"));
}

#[test]
fn each_allocation_function_is_hinted() {
    let names = [
        "malloc",
        "calloc",
        "realloc",
        "aligned_alloc",
        "posix_memalign",
        "strdup",
        "_ZnamSt11align_val_t",
        "_RNvCs1_7___rustc12___rust_alloc",
        "pool_get",
    ];
    for name in names {
        let sketch = Sketch::new(&["cold m0 f0", "notcold m1 f0"], "");
        let folder = &sketch.folder;
        folder.run(&format!(
            "sed -i -E 's/, !(memprof|callsite) ![0-9]+//g; s/_Znwm/{name}/' in.ll"
        ));
        let own = if name == "pool_get" {
            assert_has(
                &folder.refused("heapsplit clone in.ll --profile p.yaml -o out.ll"),
                "no context of the profile matches",
            );
            "--allocator pool_get"
        } else {
            ""
        };
        assert_has(
            &folder.clone_module(&format!("{PROFILE} {own}")),
            "cold        100.0% hinted",
        );
        assert_has(&folder.read("out.ll"), "\"memprof\"=\"cold\"");
    }
}

#[test]
fn lifetime_types_are_planned_only_when_asked_for() {
    let sketch = Sketch::new(&["cold m0 f0", "notcold m1 f0"], "");
    edit(&sketch, "p.yaml", &[("Density: 1 ", "Density: 90000 ")]);
    assert_has(
        &sketch.folder.clone_module(PROFILE),
        "warning: no context is cold",
    );
    assert_has(
        &sketch
            .folder
            .clone_module("--profile p.yaml --lifetime-types"),
        "long-lived  100.0% hinted",
    );
    assert_has(&sketch.folder.read("out.ll"), "\"memprof\"=\"longlived\"");
}

#[test]
fn a_merged_call_neither_hides_a_move_nor_spoils_an_exact_match() {
    let sketch = Sketch::new(&["notcold m1 f0", "cold m2 f0", "notcold m7 f0"], "");
    edit(&sketch, "in.ll", &[("line: 1308, column: 3", "line: 0")]);
    assert_has(&sketch.folder.clone_module(PROFILE), "100.0% hinted");
    let old = Sketch::new(&["notcold m0 f0", "cold m1 f0"], "");
    sketch.folder.write("p.yaml", old.folder.read("p.yaml"));
    assert_eq!(sketch.hints(PROFILE), sketch.types());
}

#[test]
fn lowering_takes_llvms_attributes_and_spares_the_programs_own_choices() {
    let folder = Folder::new();
    let calls = "define void @f() {\n  call ptr @_Znwm(i64 8) builtin \"memprof\"=\"cold\"\n  \
                 call ptr @_Znam12__hot_cold_t(i64 8, i8 7)\n  ret void\n}\n\
                 declare ptr @_Znam12__hot_cold_t(i64, i8)\ndeclare ptr @_Znwm(i64)\n";
    folder.write("in.ll", calls);
    assert_has(
        &folder.clone_module("--lower"),
        "already marked 1 of the calls cold",
    );
    assert_has(
        &folder.read("out.ll"),
        "@_Znwm12__hot_cold_t(i64 8, i8 zeroext 1)",
    );

    let sketch = Sketch::new(&["cold m0 f0", "notcold m1 f0"], "");
    folder.write("p.yaml", sketch.folder.read("p.yaml"));
    folder.clone_module("--profile p.yaml --allow-empty --lower");
    assert_has(&folder.read("out.ll"), "(i64 8, i8 7)");

    let own_new = "define internal ptr @_Znwm(i64 %n) {\n  ret ptr null\n}";
    edit(
        &sketch,
        "in.ll",
        &[("declare ptr @_Znwm(i64) nobuiltin", own_new)],
    );
    let summary = sketch
        .folder
        .clone_module("--profile p.yaml --lower --allocator typo");
    assert_has(&summary, "cold        0.0% hinted");
    assert_has(&summary, "1 context: only marked");
    let gated = "heapsplit clone in.ll -o out.ll --profile p.yaml --min-hinted 50%";
    sketch.folder.run(gated);
    sketch.folder.refused(&format!("{gated} --lower"));
    assert_has(&summary, "has no function typo");
    assert!(!sketch.folder.read("out.ll").contains("hot_cold"));
}

#[test]
fn recursion_that_became_a_loop_is_weighed_as_one_path() {
    let looping = Sketch::new(&["notcold m0 f0", "cold m1 f0"], "");
    let recursive = [
        "cold m0 f0",
        "notcold m0 f1 g0 f1 g0 f0",
        "cold m1 f1 g0 f0",
        "notcold m0 f2 f0",
    ];
    // `g` stays in the module only as an inlined or uncalled function.
    edit(
        &looping,
        "in.ll",
        &[(
            "declare ptr",
            "define void @g() {\n  ret void\n}\ndeclare ptr",
        )],
    );
    looping
        .folder
        .write("p.yaml", Sketch::new(&recursive, "").folder.read("p.yaml"));
    assert_eq!(looping.hints(PROFILE), looping.types());
    assert_has(&looping.folder.clone_module(PROFILE), "100.0% matched\n");
}

#[test]
fn a_hot_annotation_that_is_cut_short_still_rules_out_cold() {
    let sketch = Sketch::new(&["cold m0 g0 | f0 h0", "hot m1 e0 f0 h0"], "");
    let outermost = stack_id(guid(b"m"), 2, 3).cast_signed();
    edit(
        &sketch,
        "in.ll",
        &[(&format!(", i64 {outermost}}}"), ", i64 1}")],
    );
    assert_eq!(sketch.hints(""), ["cold", "notcold"]);
}

#[test]
fn verify_accepts_a_vote_that_a_weak_function_forces_but_no_minority() {
    let sketch = Sketch::new(&["cold*1000 m0 f0 g0", "notcold*1 m1 f0 g0"], "");
    edit(&sketch, "in.ll", &[("internal ptr @f(", "weak ptr @f(")]);
    assert_eq!(sketch.hints(PROFILE), ["cold", "cold"]);
    let verify = "heapsplit verify in.ll out.ll --profile p.yaml";
    assert_has(
        &sketch.folder.run(verify).out,
        "1 of 1 contexts wrongly hinted",
    );
    edit(&sketch, "p.yaml", &[("TotalSize: 1,", "TotalSize: 1001,")]);
    assert_has(&sketch.folder.refused(verify), "a wrong hint");
}
