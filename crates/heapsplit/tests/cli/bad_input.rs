//! Damaged, odd and missing input, and outputs that cannot be written.

use heapsplit_graph::Options;
use heapsplit_llvm::{Allocators, Delivery, Matching, Module, Settings};

use crate::sketch::Sketch;
use crate::tools::{Folder, assert_has};

fn example() -> Folder {
    Sketch::new(&["cold m0 e0? f0 g0", "notcold m1 e0? f0 g0"], "").folder
}

#[test]
fn a_module_without_annotations_says_how_to_make_them() {
    let folder = Folder::new();
    folder.write(
        "in.ll",
        "define void @f() {\r\n  ret void ; no newline follows\r\n}",
    );
    assert_has(
        &folder.refused("heapsplit clone in.ll -o out.ll"),
        "memprof-use",
    );
    folder.run("heapsplit clone - -o - --allow-empty < in.ll | cmp - in.ll");
    assert_eq!(folder.attempt("heapsplit clone in.ll").code, Some(2));
}

#[test]
fn a_cut_module_is_located_and_the_old_output_stays() {
    let folder = example();
    let text = folder.read("in.ll");
    folder.write("out.ll", "precious");
    for length in (40..text.len() - 2).step_by(97) {
        folder.write("cut.ll", &text[..length]);
        let message = folder.refused("heapsplit clone cut.ll -o out.ll");
        assert!(
            message.starts_with("error: cut.ll: line ") && message.contains(", column "),
            "{message}"
        );
    }
    assert_eq!(folder.read("out.ll"), "precious");
    assert_has(
        &folder.refused("heapsplit clone p.yaml -o out.ll"),
        "line 1, column 1",
    );
    assert_has(
        &folder.refused("heapsplit clone absent.ll -o out.ll"),
        "cannot read absent.ll",
    );
}

#[test]
fn files_as_people_save_them_give_the_same_module() {
    let folder = example();
    let text = folder.read("in.ll");
    let normalised = || {
        folder.clone_module("");
        folder.run("opt -S < out.ll").out
    };
    let clean = normalised();
    let commented = text.replace('\n', " ; a \"comment\n\n");
    for saved in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.trim_end().to_owned(),
        commented,
    ] {
        folder.write("in.ll", saved);
        assert_eq!(normalised(), clean);
    }
    for (old, new, cause) in [
        ('\n', "\r", "bare carriage return"),
        (' ', "\u{a0}", "cannot stand in LLVM IR"),
    ] {
        folder.write("in.ll", text.replace(old, new));
        assert_has(
            &folder.refused("heapsplit clone in.ll -o out.ll --allow-empty"),
            cause,
        );
    }
}

#[test]
fn outputs_that_are_not_plain_files() {
    let folder = example();
    assert_has(
        &folder.refused("heapsplit clone in.ll -o /dev/full"),
        "cannot write /dev/full",
    );
    assert_has(
        &folder.refused("heapsplit clone in.ll -o absent/out.ll"),
        "cannot write absent/out.ll",
    );
    folder.run("touch real.ll && ln -s real.ll link.ll && heapsplit clone in.ll -o link.ll && test -L link.ll -a -s real.ll");
    folder.run("heapsplit clone in.ll -o in.ll && cmp in.ll real.ll");
    folder.run("heapsplit graph in.ll --profile p.yaml | true");
    folder.write("out.ll", "precious");
    folder.refused("trap '' XFSZ; ulimit -f 1; heapsplit clone in.ll --profile p.yaml -o out.ll");
    assert_eq!(folder.read("out.ll"), "precious");
}

#[test]
fn links_and_standard_output_are_written_through() {
    let folder = example();
    folder.run("heapsplit clone in.ll -o clean.ll");
    folder.run("mkdir sub && ln -s ../new.ll sub/link && heapsplit clone in.ll -o sub/link && test -L sub/link && cmp new.ll clean.ll");
    let looping = folder.refused("ln -s loop loop && heapsplit clone in.ll -o loop");
    assert_has(&looping, "form a loop");
    folder.run("echo first > log && heapsplit clone in.ll -o /dev/stdout >> log");
    assert_eq!(
        folder.read("log"),
        format!("first\n{}", folder.read("clean.ll"))
    );
}

#[test]
fn every_old_output_outlives_a_failure_or_a_kill_in_mid_write() {
    let folder = example();
    // Long enough that even the graph is past the limit on file size.
    folder.write(
        "in.ll",
        folder.read("in.ll").replace("src/", &"src/".repeat(300)),
    );
    for command in [
        "clone in.ll -o old",
        "clone in.ll -o /dev/null --json old",
        "clone in.ll -o /dev/null --report old",
        "graph in.ll --dot -o old",
    ] {
        folder.write("old", "precious");
        let failed = folder.refused(&format!("trap '' XFSZ; ulimit -f 1; heapsplit {command}"));
        assert_has(&failed, "cannot write old");
        // Untrapped, the signal ends the process as soon as it has written a kilobyte.
        let killed = folder.attempt(&format!("ulimit -c 0 -f 1; exec heapsplit {command}"));
        assert_eq!(
            (killed.code, folder.read("old").as_str()),
            (None, "precious")
        );
        // Not even root can make a file here.
        let unwritable = format!("heapsplit {}", command.replace("old", "/proc/old"));
        assert_has(&folder.refused(&unwritable), "cannot write /proc/old");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_a_full_one_is() {
    let folder = example();
    folder.clone_module("");
    for command in [
        "clone in.ll -o -",
        "graph in.ll",
        "verify in.ll out.ll",
        "explain in.ll 0",
    ] {
        // Once `wait` returns, the pipe has no reader.
        folder.run(&format!(
            "exec 3> >(:); wait $!; heapsplit {command} >&3 2>&3"
        ));
        let full = folder.refused(&format!("heapsplit {command} > /dev/full"));
        assert_has(&full, "cannot write to standard output");
        let name = command.split(' ').next().unwrap();
        let help = folder.run(&format!("heapsplit {name} --help")).out;
        assert_has(&help, &format!("Examples:\n  heapsplit {name} "));
    }
}

#[test]
fn input_past_a_limit_is_refused_in_little_memory() {
    let folder = example();
    folder.run("truncate -s 4G huge.ll && echo 'target triple = \"\"' > holes.ll && truncate -s 100M holes.ll");
    let text = folder.read("in.ll");
    let place = text.lines().find(|it| it.contains("!DILocation")).unwrap();
    let node = place.split(' ').next().unwrap();
    folder.write(
        "cycle.ll",
        text.replace(place, &place.replace(')', &format!(", inlinedAt: {node})"))),
    );
    let many = |item: &str| vec![item; 3000].join(", ");
    folder.write(
        "repeats.ll",
        format!(
            "define void @f() {{\n{}  ret void\n}}\ndeclare ptr @_Znwm(i64)\n!0 = !{{{}}}\n!1 = !{{!2, !\"cold\"}}\n!2 = !{{{}}}\n",
            "  call ptr @_Znwm(i64 8), !memprof !0\n".repeat(3000),
            many("!1"),
            many("i64 1"),
        ),
    );
    folder.write("deep.json", format!("{{\"format\":{}", "[".repeat(1 << 20)));
    for (arguments, cause) in [
        ("clone /dev/zero -o out.ll", "zero bytes"),
        ("graph in.ll --profile /dev/zero", "zero bytes"),
        ("explain - 0 < /dev/zero", "zero bytes"),
        ("verify in.ll huge.ll", "4 GiB or more"),
        ("graph holes.ll", "line 2, column 1"),
        (
            "graph cycle.ll --profile p.yaml",
            "inlined 4096 deep or more",
        ),
        ("graph repeats.ll", "repeated stacks"),
        ("explain deep.json 0", "not a whole heapsplit report"),
    ] {
        let message = folder.refused(&format!(
            "ulimit -v 500000; timeout 60 heapsplit {arguments}"
        ));
        assert_has(&message, cause);
    }
}

#[test]
fn a_plan_or_sites_for_another_module_are_refused() {
    let text = example().read("in.ll");
    let module = Module::parse(text.as_bytes()).unwrap();
    let mut matching = Matching::from_annotations(&module, &Allocators::new()).unwrap();
    let plan = matching.graph_mut().plan(&Options::new()).unwrap();
    let refusal = |text: &str, own_sites: bool| {
        let other = Module::parse(text.as_bytes()).unwrap();
        let rematched = Matching::from_annotations(&other, &Allocators::new()).unwrap();
        let sites = if own_sites { &rematched } else { &matching }.sites();
        other
            .write(sites, &plan, Delivery::Attribute, std::io::sink())
            .unwrap_err()
            .to_string()
    };
    let other_callee = text.replace("call ptr @g(", "call ptr @e(");
    assert_has(&refusal(&other_callee, true), "cannot be routed");
    let weak = text.replace("internal ptr @g(", "weak ptr @g(");
    assert_has(&refusal(&weak, true), "cannot be copied");
    assert_has(&refusal(&weak, false), "another module");

    let (settings, options) = (Settings::new(), heapsplit_decide::Options::new());
    let summary = module.summarise("in.ll", &settings).unwrap();
    let decision = heapsplit_decide::decide([summary], [], &options).unwrap();
    for text in [other_callee, text.replace("@g(", "@renamed(")] {
        let other = Module::parse(text.as_bytes()).unwrap();
        let refusal = other.apply(&decision, &settings, std::io::sink());
        assert_has(&refusal.unwrap_err().to_string(), "another module");
    }
}

#[test]
fn comments_and_blank_lines_hide_no_invoke_and_no_module_flag() {
    let folder = example();
    let invoking = folder.read("in.ll").replace(
        "call ptr @g(ptr %next)",
        "invoke ptr @g(ptr %next)\n\n ; why\n to label %next.0 unwind label %none",
    );
    folder.write("invoke.ll", invoking);
    assert_has(
        &folder.run("heapsplit clone invoke.ll -o -").err,
        "100.0% hinted",
    );

    let flagged = folder
        .read("in.ll")
        .replace("internal ptr @g(", "ptr @g(")
        .replace("flags = !{!2}", "flags = !{!2, !900}");
    folder.write(
        "in.ll",
        flagged + "!900 = !{i32 1, !\"SemanticInterposition\", i32 1} ; why\n",
    );
    assert_has(&folder.clone_module(""), " 0 copies");
}

#[test]
fn a_thinlto_summary_does_not_outlive_the_rewrite() {
    let folder = example();
    folder.run("opt -module-summary in.ll | llvm-dis -o thin.ll && mv thin.ll in.ll");
    assert_has(&folder.read("in.ll"), "\n^0 = ");
    folder.clone_module("");
    assert!(!folder.read("out.ll").contains("\n^"));
}

#[test]
fn damaged_modules_never_panic() {
    let modules = [
        example().read("in.ll"),
        include_str!("../data/obstacles.ll").to_owned(),
    ];
    let profile = heapsplit_profile::read(example().read("p.yaml").as_bytes(), None).unwrap();
    let types = heapsplit_profile::Policy::new().classify(&profile);
    let mut planned = 0;
    for seed in 0..20_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut text = modules[usize::from(seed % 8 == 0)].clone().into_bytes();
        for _ in 0..rng.u8(1..4) {
            let (at, from) = (rng.usize(..text.len()), rng.usize(..text.len()));
            match rng.u8(..3) {
                0 => text[at] = rng.choice(*b"0129!@%#(){}[]\",;:= \n\xff").unwrap(),
                1 => drop(text.drain(at..text.len().min(at + rng.usize(..30)))),
                _ => drop(text.splice(
                    at..at,
                    text[from..text.len().min(from + rng.usize(..30))].to_vec(),
                )),
            }
        }
        let Ok(module) = Module::parse(&text) else {
            continue;
        };
        let matching = match rng.bool() {
            true => Matching::from_annotations(&module, &Allocators::new()),
            false => Matching::from_profile(&module, &Allocators::new(), &profile, types.types()),
        };
        let Ok(mut matching) = matching else { continue };
        let plan = matching
            .graph_mut()
            .plan(&Options::new())
            .unwrap_or_else(|e| panic!("seed {seed}: {e}"));
        let delivery = match seed % 4 {
            0 | 1 => Delivery::HotColdNew,
            _ => Delivery::Runtime,
        };
        module
            .write(matching.sites(), &plan, delivery, std::io::sink())
            .unwrap();
        _ = heapsplit_llvm::verify(&module, &matching, &module);
        planned += 1;
    }
    assert!(
        planned > 2000,
        "only {planned} modules got as far as a plan"
    );
}

#[test]
fn a_file_of_another_kind_is_called_by_its_kind() {
    let folder = Folder::new();
    folder.write("raw", b"\x81rforpm\xff\x04\0\0\0\r\0\0\0");
    folder.run("echo 'int f;' | clang -xc -c - -o f.o && ar rc f.a f.o");
    for (file, kind) in [
        ("f.o", "machine code"),
        ("f.a", "a static library"),
        ("raw", "a heap profile"),
    ] {
        assert_has(
            &folder.refused(&format!("heapsplit clone {file} -o out.ll")),
            kind,
        );
    }
}

#[test]
fn an_instruction_over_two_lines_is_refused_wherever_it_breaks() {
    let folder = Folder::new();
    let words = [
        "%p =",
        "tail",
        "call",
        "noalias",
        "ptr",
        "@_Znam",
        "(i64 8)",
        "#0",
        "builtin",
        ",",
        "!memprof !0",
    ];
    for cut in 1..words.len() {
        let (start, end) = (words[..cut].join(" "), words[cut..].join(" "));
        let rest = "declare ptr @_Znam(i64)\nattributes #0 = { cold }\n!0 = !{}\n";
        folder.write(
            "in.ll",
            format!("define ptr @f() {{\n  {start}\n  {end}\n  ret ptr %p\n}}\n{rest}"),
        );
        let refusal = folder.refused("heapsplit clone in.ll -o out.ll --allow-empty");
        assert_has(&refusal, "must stand on one line");
    }
}
