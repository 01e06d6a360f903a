//! Damaged, odd and missing input, and outputs that cannot be written.

use heapsplit_graph::Options;
use heapsplit_llvm::{Allocators, Delivery, Matching, Module};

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
        module
            .write(
                matching.sites(),
                &plan,
                Delivery::HotColdNew,
                std::io::sink(),
            )
            .unwrap();
        _ = heapsplit_llvm::verify(&module, &matching, &module);
        planned += 1;
    }
    assert!(
        planned > 2000,
        "only {planned} modules got as far as a plan"
    );
}
