//! `explain`, the JSON and HTML reports, and DOT.

use serde_json::Value;

use crate::falls::recorded;
use crate::sketch::Sketch;
use crate::tools::{Folder, assert_has, repository};

const HOSTILE: &str = "</script><!--Vec<T>&amp;\"\\";

/// Context 0 is hinted through a copy, and context 2 cannot be told from context 3.
fn reported() -> Folder {
    let lines = [
        "cold*9000 m0 f0 g0",
        "notcold*5000 m1 f0 g0",
        "cold*1000 m2 h0",
        "notcold*3000 m2 h0",
    ];
    let folder = Sketch::new(&lines, "").folder;
    let name = HOSTILE.replace('\\', "\\5C").replace('"', "\\22");
    folder.write(
        "in.ll",
        folder
            .read("in.ll")
            .replace("@h(", &format!("@\"{name}\"("))
            .replace("src/sketch.cc", &format!("{name}/sketch.cc")),
    );
    folder.clone_module("--profile p.yaml --json report.json");
    folder
}

#[test]
fn explain_takes_a_context_a_line_a_function_or_a_copy() {
    let folder = reported();
    let explain = |what: &str| {
        folder
            .run(&format!("heapsplit explain report.json {what}"))
            .out
    };
    let hinted = "\
context 0: cold, 8.8 KiB
  lifetime  400 s; cold needs at least 200 s
  density   0.01 accesses per byte per second; cold needs under 0.05
  hint      cold
  path      outermost first
            m  sketch.cc:1301
    copy 1  f  sketch.cc:601
    copy 1  g  sketch.cc:701
";
    assert_eq!(explain("0"), hinted);
    assert_eq!(explain("sketch.cc:1301"), hinted);
    assert_eq!(
        folder.run("heapsplit explain in.ll 0 --profile p.yaml").out,
        hinted
    );
    ["context 0 (cold)", "context 1 (not-cold)", hinted]
        .iter()
        .for_each(|part| assert_has(&explain("g.memprof.1"), part));
    assert_has(
        &explain("'Vec<T>'"),
        "missed    same stack as memory of another type\n  remedy    record deeper",
    );
    assert_has(
        &folder.refused("heapsplit explain report.json nowhere"),
        "no profiled context runs through",
    );
}

#[test]
fn explain_fits_a_terminal_and_heeds_no_color() {
    let folder = reported();
    let in_terminal = |env| {
        folder.run(&format!("{env} script -qec 'stty cols 50 rows 20; heapsplit explain report.json 2' /dev/null")).out
    };
    assert_has(&in_terminal("NO_COLOR="), "\x1b[1m");
    let plain = in_terminal("NO_COLOR=1");
    assert!(
        plain.contains("remedy")
            && plain
                .lines()
                .all(|line| line.chars().count() <= 50 && !line.contains('\x1b')),
        "{plain}"
    );
}

#[test]
fn json_holds_the_figures_and_a_gate_fails_the_run() {
    let folder = reported();
    let report: Value = serde_json::from_str(&folder.read("report.json")).unwrap();
    assert_eq!(report["summary"]["types"][1]["hinted"]["bytes"], 9000);
    assert_eq!(report["summary"]["missed"][0]["cause"], "indistinguishable");
    assert!(
        report["functions"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["name"] == HOSTILE)
    );
    folder.clone_module("--profile p.yaml --min-hinted 90%");
    assert_has(
        &folder.refused("heapsplit clone in.ll -o out.ll --profile p.yaml --min-hinted 91%"),
        "90.0% of the cold bytes",
    );
}

#[test]
fn report_format_1_opens_and_damaged_or_newer_ones_are_refused() {
    let (folder, stored) = (Folder::new(), include_str!("../data/report-v1.json"));
    folder.write("report.json", stored);
    assert_has(
        &folder.run("heapsplit explain report.json buffer").out,
        "hint      cold",
    );
    for whole in [stored, include_str!("../data/report-outcome-v1.json")] {
        folder.write("whole.json", whole);
        let again = folder.run("heapsplit show whole.json --json -").out;
        assert_eq!(again, whole, "a field was lost");
    }
    let other_shape = r#"{"contexts":7,"format":"heapsplit-report","version":2}"#;
    for (damaged, message) in [
        (other_shape.to_owned(), "report format 2 is newer"),
        (stored.replace("[[3,0]", "[[4,0]"), "out of range"),
        (stored.replace("\"version\":1", "\"version\":2"), "upgrade"),
        (stored[..500].to_owned(), "line 1"),
    ] {
        folder.write("report.json", damaged);
        assert_has(
            &folder.refused("heapsplit explain report.json buffer"),
            message,
        );
    }
}

#[test]
fn graphviz_renders_each_scope() {
    let folder = reported();
    for scope in ["", "--cloned", "--context 2", "--allocation 1 --cloned"] {
        assert_has(
            &folder
                .run(&format!("heapsplit graph in.ll --dot {scope} | dot -Tsvg"))
                .out,
            "Vec&lt;T&gt;&amp;amp;&quot;\\",
        );
    }
    assert_has(
        &folder.run("heapsplit graph in.ll --cloned").out,
        "allocation g (copy 1)",
    );
}

/// `pages.test.mjs` says what it needs of each file.
#[test]
fn the_page_works_in_chromium() {
    let (folder, _) = recorded("plain");
    let sketch = reported();
    // Give a function and a file names that are markup, as the page shows both.
    sketch.run(r"sed -i 's|name: .h.,|name: \x22</script><!--Vec<T>\x22,|' in.ll");
    let profile = sketch.read("p.yaml");
    sketch.write("p.yaml", profile.replace(": h", ": '</script><!--Vec<T>'"));
    let page = folder.path("sketch.html");
    sketch.clone_module(&format!("--profile p.yaml --report '{}'", page.display()));

    folder.write("v1.json", include_str!("../data/report-v1.json"));
    folder.write("runs.json", include_str!("../data/comparison-v1.json"));
    folder.run(
        "set -e
         heapsplit cc --no-hints -O2 -c peaks.c
         heapsplit cc --use heapsplit.profile --json split.json --report split.html -O2 peaks.o
         HEAPSPLIT_PROFILE=same.profile ./recorder same
         heapsplit show same.profile --against heapsplit.profile --measured runs.json \\
           --json same.json --report same.html
         heapsplit show v1.json --report v1.html",
    );
    let tests = repository("crates/heapsplit-report/tests/pages.test.mjs");
    folder.run(&format!("node '{}'", tests.display()));
}
