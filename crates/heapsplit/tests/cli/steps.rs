//! `summarise`, `plan` and `apply`, as a build system runs them.

mod across;
mod bad_input;
mod ninja;

use std::fs::{self, File};
use std::time::SystemTime;

use heapsplit_decide::{Slice, Summary};
use serde_json::Value;

use crate::tools::{Folder, assert_has, repository};

const DATA: &str = "crates/heapsplit/tests/data";
const PLAN: &str = "heapsplit plan main.summary make.summary -o slices";

/// The hints that the stored modules' annotations ask for, and those that `opposite.yaml` does.
const ANNOTATED: &str = "1\n128\n1\n128\n";
const OPPOSITE: &str = "128\n1\n128\n1\n";

/// A folder with `main.ll`, `make.ll` and a profile.
fn modules() -> Folder {
    let folder = Folder::new();
    folder.run(&format!(
        "cp '{}'/{{print_hints.ll,steps-v1/*.{{ll,yaml}}}} .",
        repository(DATA).display()
    ));
    folder
}

/// The same with their summaries, and their slices for the annotations.
fn planned() -> Folder {
    let folder = modules();
    summarise(&folder, "main.ll make.ll");
    folder.run(PLAN);
    folder
}

#[track_caller]
fn summarise(folder: &Folder, modules: &str) {
    folder.run(&format!(
        "for it in {modules}; do heapsplit summarise $it -o ${{it%.*}}.summary || exit; done"
    ));
}

/// Rewrites each module to `NAME.out`, runs them, and returns the hints that `operator new` gets.
#[track_caller]
fn apply_and_run(folder: &Folder, modules: &str) -> String {
    let ran = folder.run(&format!(
        "for it in {modules}; do
           heapsplit apply $it slices/${{it%.*}}.slice --lower -o ${{it%.*}}.out || exit
         done
         llvm-link *.out print_hints.ll | lli"
    ));
    assert_eq!(ran.err, "");
    ran.out
}

/// Runs a command, and returns the slices that it wrote.
fn slices_written(folder: &Folder, command: &str) -> Vec<String> {
    let slices = || fs::read_dir(folder.path("slices")).unwrap().flatten();
    for slice in slices() {
        let file = File::open(slice.path()).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    folder.run(command);
    let mut written: Vec<_> = slices()
        .filter(|it| it.metadata().unwrap().modified().unwrap() != SystemTime::UNIX_EPOCH)
        .map(|it| it.file_name().into_string().unwrap())
        .collect();
    written.sort();
    written
}

fn edit(folder: &Folder, name: &str, old: &str, new: &str) {
    let text = folder.read(name);
    assert_has(&text, old);
    folder.write(name, text.replace(old, new));
}

#[test]
fn annotations_give_the_hints_unless_a_profile_overrides_them() {
    let folder = planned();
    assert_eq!(apply_and_run(&folder, "main.ll make.ll"), ANNOTATED);
    folder.run(&format!("{PLAN} --profile opposite.yaml"));
    assert_eq!(apply_and_run(&folder, "main.ll make.ll"), OPPOSITE);
}

#[test]
fn bitcode_and_text_mix_and_each_keeps_its_form() {
    let folder = modules();
    folder.run("opt -module-summary make.ll -o make.bc");
    summarise(&folder, "main.ll make.bc");
    folder.run(PLAN);
    assert_eq!(apply_and_run(&folder, "main.ll make.bc"), ANNOTATED);
    folder.run("heapsplit apply main.ll slices/main.slice -o main.bc");
    for (name, is_bitcode) in [("main.out", false), ("make.out", true), ("main.bc", true)] {
        let bytes = fs::read(folder.path(name)).unwrap();
        assert_eq!(bytes.starts_with(b"BC"), is_bitcode, "{name}");
    }
}

#[test]
fn text_may_have_crlf_a_byte_order_mark_and_no_final_newline() {
    let folder = modules();
    folder.write("idle.ll", "define void @idle() {\n  ret void\n}\n");
    let names = ["main.ll", "make.ll", "idle.ll"];
    for name in names {
        let text = folder.read(name).trim_end().replace('\n', "\r\n");
        folder.write(name, format!("\u{feff}{text}"));
    }
    summarise(&folder, &names.join(" "));
    folder.run(&format!("{PLAN} idle.summary"));
    assert_eq!(apply_and_run(&folder, "main.ll make.ll"), ANNOTATED);
    folder.run("heapsplit apply idle.ll slices/idle.slice -o idle.bc && llvm-dis idle.bc -o -");
    folder.run("heapsplit apply idle.ll slices/idle.slice -o - | opt -disable-output");
}

#[test]
fn a_summary_is_the_same_wherever_its_module_comes_from() {
    let folder = planned();
    folder.run("heapsplit summarise - -o - < make.ll | cmp - make.summary");
    let applied = folder.run("heapsplit apply - slices/make.slice -o - < make.ll");
    assert_has(&applied.out, "define hidden ptr @make.memprof.1()");
}

#[test]
fn without_lower_calls_get_only_the_attribute() {
    let folder = planned();
    let text = (folder.run("heapsplit apply make.ll slices/make.slice -o -")).out;
    assert_has(&text, r#""memprof"="cold""#);
    assert!(!text.contains("hot_cold_t") && !text.contains("!memprof"));
}

#[test]
fn hints_that_cannot_be_lowered_count_as_missed_if_summarise_is_told() {
    let folder = modules();
    edit(&folder, "make.ll", "_Znwm", "malloc");
    summarise(&folder, "main.ll make.ll");
    let gate = format!("{PLAN} --profile opposite.yaml --min-hinted 100%");
    folder.run(&gate);
    folder.run("heapsplit summarise make.ll --lower -o make.summary");
    assert_has(&folder.refused(&gate), "0.0% of the cold bytes");
}

#[test]
fn a_named_allocator_is_hinted() {
    let folder = planned();
    edit(&folder, "make.ll", "_Znwm", "take");
    edit(&folder, "make.ll", ", !memprof !12", "");
    folder.run("heapsplit summarise make.ll --allocator take -o make.summary");
    folder.run(&format!("{PLAN} --profile opposite.yaml --min-hinted 100%"));
    let applied = folder.run("heapsplit apply make.ll slices/make.slice -o -");
    assert_has(&applied.out, r#""memprof"="cold""#);
}

#[test]
fn calls_that_llvm_has_settled_are_enough_to_plan_and_are_lowered() {
    let folder = modules();
    let annotated = "builtin, !dbg !6, !memprof !12";
    edit(
        &folder,
        "make.ll",
        annotated,
        r#"builtin "memprof"="cold", !dbg !6"#,
    );
    summarise(&folder, "main.ll make.ll");
    let whole = folder.run("llvm-link main.ll make.ll | heapsplit clone - -o whole.ll");
    assert_eq!(
        folder.run(PLAN).err,
        whole.err.replace("standard input", "the program")
    );
    assert_eq!(apply_and_run(&folder, "main.ll make.ll"), "1\n".repeat(4));
}

#[test]
fn the_reports_have_the_figures_of_the_whole_program() {
    let folder = planned();
    folder.run(&format!(
        "{PLAN} --profile opposite.yaml --json steps.json --report steps.html &&
         llvm-link main.ll make.ll | heapsplit clone - --profile opposite.yaml --json whole.json -o whole.ll"
    ));
    let [steps, whole] = ["steps.json", "whole.json"]
        .map(|it| serde_json::from_str::<Value>(&folder.read(it)).unwrap());
    assert_eq!(steps["summary"]["growth"]["copies"], 2);
    for part in ["types", "growth"] {
        assert_eq!(steps["summary"][part], whole["summary"][part]);
    }
    assert_has(
        &folder.read("steps.html"),
        r#"<script type="application/gzip""#,
    );
    let explained = folder.run("heapsplit explain steps.json grow").out;
    assert_has(&explained, "main.cpp:12");
}

#[test]
fn a_list_stands_for_its_paths() {
    let folder = planned();
    folder.run("mkdir 'a folder' && mv make.summary 'a folder/make.cpp.summary'");
    folder.write("list", "\u{feff}\r\na folder/make.cpp.summary\r\n");
    folder.run("heapsplit plan main.summary @list -o new/slices");
    folder.run("cmp {new/,}slices/main.slice && cmp new/slices/make.cpp.slice slices/make.slice");
}

#[test]
fn a_slice_is_written_only_if_it_changes() {
    let folder = planned();
    folder.write("idle.ll", "define void @idle() {\n  ret void\n}\n");
    let again = format!(
        "for it in main make idle; do heapsplit summarise $it.ll -o $it.summary; done
         {PLAN} idle.summary"
    );
    assert_eq!(slices_written(&folder, &again), ["idle.slice"]);
    assert_eq!(slices_written(&folder, &again), [""; 0]);
    let reordered = "heapsplit plan {idle,make,main}.summary -o slices";
    assert_eq!(slices_written(&folder, reordered), [""; 0]);

    edit(&folder, "idle.ll", "  ret", "  call void @idle()\n  ret");
    assert_eq!(slices_written(&folder, &again), ["idle.slice"]);
    // `main` calls the copies of both functions here, and one of those is local.
    edit(&folder, "make.ll", "i64 8", "i64 16");
    assert_eq!(slices_written(&folder, &again), ["make.slice"]);
    assert_eq!(apply_and_run(&folder, "main.ll make.ll"), ANNOTATED);

    let profiled = format!("{PLAN} idle.summary --profile opposite.yaml");
    folder.run(&profiled);
    edit(&folder, "opposite.yaml", "LineOffset: 4", "LineOffset: 0");
    edit(&folder, "opposite.yaml", "LineOffset: 3", "LineOffset: 4");
    edit(&folder, "opposite.yaml", "LineOffset: 0", "LineOffset: 3");
    assert_eq!(slices_written(&folder, &profiled), ["main.slice"]);
}

#[test]
fn rewritten_modules_can_go_through_the_steps_again() {
    let folder = planned();
    folder.run(
        "for it in main make; do heapsplit apply $it.ll slices/$it.slice -o $it.ll || exit; done",
    );
    summarise(&folder, "main.ll make.ll");
    folder.run(&format!("{PLAN} --profile opposite.yaml"));
    assert_eq!(apply_and_run(&folder, "main.ll make.ll"), OPPOSITE);
}

#[test]
fn summary_format_1_and_slice_format_1_open_whole_and_still_work() {
    let (folder, stored) = (modules(), repository(DATA).join("steps-v1"));
    for name in ["main", "make"] {
        let [summary, slice] =
            ["summary", "slice"].map(|it| fs::read(stored.join(format!("{name}.{it}"))).unwrap());
        assert_eq!(Summary::from_bytes(&summary).unwrap().to_bytes(), summary);
        assert_eq!(Slice::from_bytes(&slice).unwrap().to_bytes(), slice);
    }
    let stored = stored.display();
    folder.run(&format!(
        "mkdir slices && cp '{stored}'/*.slice slices && cp '{stored}'/*.summary ."
    ));
    assert_eq!(apply_and_run(&folder, "main.ll make.ll"), ANNOTATED);
    for (options, hints) in [("--profile opposite.yaml", OPPOSITE), ("", ANNOTATED)] {
        folder.run(&format!("{PLAN} {options}"));
        assert_eq!(apply_and_run(&folder, "main.ll make.ll"), hints);
    }
}
