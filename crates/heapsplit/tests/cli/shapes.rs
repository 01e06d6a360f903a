//! Call-graph shapes, most of which have broken LLVM's pass; the numbers are its pull requests.
//! Each is cloned from its annotations and from its profile, then run.

use crate::sketch::Sketch;
use crate::tools::assert_has;

const MODES: [&str; 3] = ["", "--trust-annotations", "--profile p.yaml --hot"];

#[track_caller]
fn every_hint_arrives(lines: &[&str]) -> Sketch {
    let sketch = Sketch::new(lines, "");
    for mode in MODES {
        assert_eq!(sketch.hints(mode), sketch.types(), "with `{mode}`");
        let options = mode.replace("--trust-annotations", "");
        assert_has(
            &sketch
                .folder
                .run(&format!("heapsplit verify in.ll out.ll {options}"))
                .out,
            "0 wrong and 0 missed",
        );
    }
    sketch
}

fn copies(sketch: &Sketch) -> usize {
    sketch
        .folder
        .read("out.ll")
        .lines()
        .filter(|it| it.starts_with("define") && it.contains(".memprof."))
        .count()
}

#[test]
fn opposite_types_for_two_allocations_on_one_chain_135702() {
    let sketch = every_hint_arrives(&[
        "cold m0 f0 g0",
        "notcold m0 f0 g1",
        "notcold m1 f0 g0",
        "cold m1 f0 g1",
    ]);
    assert_eq!(copies(&sketch), 2);
}

#[test]
fn a_trimmed_context_overlaps_a_longer_one_87112() {
    every_hint_arrives(&[
        "cold m0 | e0 f0 g0",
        "notcold m2 | f0 g1",
        "notcold m1 f0 g0",
        "cold m0 e0 f1 g1",
        "notcold m3 e0 f1 g1",
    ]);
}

#[test]
fn one_call_site_needs_several_clones_150735() {
    every_hint_arrives(&[
        "cold m0 f0 g0",
        "cold m0 f1 g0",
        "cold m1 f0 g0",
        "notcold m1 f1 g0",
        "notcold m2 f0 g0",
        "cold m2 f1 g0",
        "notcold m3 f0 g0",
        "notcold m3 f1 g0",
    ]);
}

#[test]
fn a_copy_keeps_the_target_of_a_call_trimmed_shorter_159861() {
    every_hint_arrives(&[
        "cold m0 | f0 g0",
        "cold m1 | f0 g0",
        "notcold m0 | f1 g0",
        "cold m0 f2 h0",
        "notcold m1 f2 h0",
    ]);
}

#[test]
fn a_late_copy_keeps_its_callees_copy_159907() {
    every_hint_arrives(&[
        "cold m0 | e0 f0 g0",
        "cold m1 | e0 f0 g0",
        "notcold m2 f0 g0",
        "cold m0 e0 f1 h0",
        "notcold m1 e0 f1 h0",
        "hot m2 f1 h0",
    ]);
}

#[test]
fn no_two_copies_are_alike_161551() {
    let sketch = every_hint_arrives(&[
        "cold m0 f0 g0",
        "cold m1 f0 g0",
        "cold m2 e0 f0 g0",
        "notcold m3 f0 g0",
    ]);
    assert_eq!(copies(&sketch), 2);
}

#[test]
fn a_cycle_with_cold_and_busy_callers_121985() {
    every_hint_arrives(&[
        "cold m0 b0 c0 b0 c1 d0",
        "cold m0 b0 c1 d0",
        "notcold m1 b0 c0 b0 c1 d0",
        "notcold m1 b0 c1 d0",
    ]);
}

#[test]
fn a_frame_repeats_in_several_inlined_chains_167599() {
    let path = "a0 b0 c0 b1 d0 b2 e0";
    let sketch = Sketch::new(
        &[
            &format!("cold m0 {path}"),
            &format!("notcold m1 {path}"),
            "notcold m1 a0 b0 c0 b2 e0",
        ],
        "b",
    );
    assert_eq!(sketch.hints("--profile p.yaml"), sketch.types());
    assert_eq!(sketch.hints(""), sketch.types());
}

#[test]
fn direct_recursion_that_differs_only_in_depth_78264() {
    every_hint_arrives(&[
        "notcold m0 f1",
        "cold m0 f0 f1",
        "notcold m0 f0 f0 f1",
        "cold m0 f0 f0 f0 f1",
    ]);
}

#[test]
fn a_diamond_of_tail_calls_92632() {
    every_hint_arrives(&[
        "cold m0 a0~ b0~ c0~ e0",
        "cold m0 a0~ b1~ d0~ e0",
        "notcold m1 a0~ b0~ c0~ e0",
        "notcold m1 a0~ b1~ d0~ e0",
    ]);
}

#[test]
fn an_indirect_call_leads_into_a_tail_call_101170() {
    every_hint_arrives(&[
        "cold m0 f0? a0~ e0",
        "notcold m1 f0? a0~ e0",
        "notcold m0 f0? b0 e0",
        "cold m1 f0? b0 e0",
    ]);
}

#[test]
fn an_indirect_call_with_many_targets() {
    let lines = ('a'..='k').flat_map(|to| {
        [
            format!("cold m0 p0? {to}0 z0"),
            format!("notcold m1 p0? {to}0 z0"),
        ]
    });
    let lines: Vec<_> = lines.collect();
    every_hint_arrives(&lines.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn identical_stacks_of_different_types_stay_not_cold_79433() {
    let sketch = Sketch::new(&["cold m0 f0", "notcold m0 f0", "cold m1 f0"], "");
    for mode in MODES {
        assert_eq!(sketch.hints(mode), ["notcold", "notcold", "cold"]);
        assert_has(
            &sketch.folder.clone_module(mode),
            "same stack as memory of another type",
        );
    }
}

#[test]
fn a_tiny_busy_record_does_not_hide_a_huge_cold_one_165338() {
    let sketch = Sketch::new(
        &["cold*1000000 m0 f0", "notcold*8 m0 f0", "notcold m1 f0"],
        "",
    );
    assert_eq!(
        sketch.hints("--profile p.yaml"),
        ["cold", "cold", "notcold"]
    );
    assert_eq!(
        sketch.hints("--profile p.yaml --min-share 100%"),
        ["notcold"; 3]
    );
}

#[test]
fn the_share_applies_to_equal_stacks_only_even_after_inlining_149599() {
    let sketch = Sketch::new(
        &[
            "cold*1000000 m0 e0 f0 g0",
            "notcold*8 m0 e1 f0 g0",
            "notcold*8 m1 e0 f0 g0",
        ],
        "fg",
    );
    assert_eq!(
        sketch.hints("--profile p.yaml --min-share 60%"),
        sketch.types()
    );
}

#[test]
fn calls_through_aliases_72156_176083() {
    for (linkage, expected) in [("internal", "cold"), ("weak", "notcold")] {
        let sketch = Sketch::new(&["cold m0 f0", "notcold m1 f0"], "");
        let aliased = sketch
            .folder
            .read("in.ll")
            .replace("call ptr @f(", "call ptr @\"f alias\"(");
        sketch.folder.write(
            "in.ll",
            format!("@\"f alias\" = {linkage} alias ptr (ptr), ptr @f\n{aliased}"),
        );
        for mode in MODES {
            assert_eq!(sketch.hints(mode), [expected, "notcold"]);
        }
    }
}

#[test]
fn a_copy_has_its_own_linkage_name_145385() {
    let sketch = every_hint_arrives(&["cold m0 f0", "notcold m1 f0"]);
    assert_has(
        &sketch.folder.read("out.ll"),
        "linkageName: \"f.memprof.1\"",
    );
}

#[test]
fn a_growth_limit_drops_hints_and_says_so() {
    let sketch = Sketch::new(
        &[
            "cold*9000 m0 f0",
            "notcold m1 f0",
            "cold m2 g0",
            "notcold m3 g0",
        ],
        "",
    );
    let options = "--profile p.yaml --max-growth 35%";
    assert_eq!(
        sketch.hints(options),
        ["cold", "notcold", "notcold", "notcold"]
    );
    assert_has(
        &sketch.folder.clone_module(options),
        "64 B in 1 context: over the growth limit",
    );
    assert_has(
        &sketch
            .folder
            .run("heapsplit verify in.ll out.ll --profile p.yaml")
            .out,
        "0 wrong and 1 missed",
    );
}

#[test]
fn verify_finds_the_hints_that_llvm_gets_wrong() {
    let sketch = Sketch::new(
        &[
            "notcold m0 f1",
            "cold m0 f0 f1",
            "notcold m0 f0 f0 f1",
            "cold m1 f1",
        ],
        "",
    );
    let folder = &sketch.folder;
    folder.run(
        "opt -passes=memprof-context-disambiguation -supports-hot-cold-new -S in.ll -o llvm.ll",
    );
    let verdict = folder.attempt("heapsplit verify in.ll llvm.ll").out;
    assert!(
        verdict.contains("of 4 contexts") && !verdict.contains("0 wrong and 0 missed"),
        "{verdict}"
    );

    folder.clone_module("");
    folder.write(
        "bad.ll",
        folder.read("out.ll").replace("\"notcold\"", "\"cold\""),
    );
    assert_has(
        &folder.refused("heapsplit verify in.ll bad.ll"),
        "gives 2 contexts a wrong hint",
    );
}

#[test]
fn random_programs_get_every_hint() {
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let letters = ['m', 'a', 'b', 'c', 'd', 'e'];
        let callees: Vec<[usize; 3]> = letters
            .iter()
            .map(|_| [(); 3].map(|()| rng.usize(1..6)))
            .collect();
        let mut paths = std::collections::BTreeSet::new();
        while paths.len() < 25 {
            let (mut at, mut path) = (0, String::new());
            for _ in 0..rng.usize(1..6) {
                let call = rng.usize(..3);
                path += &format!("{}{call}{} ", letters[at], if call == 2 { "?" } else { "" });
                at = if call == 2 {
                    rng.usize(1..6)
                } else {
                    callees[at][call]
                };
            }
            paths.insert(format!("{path}{}9", letters[at]));
        }
        let lines: Vec<_> = paths
            .iter()
            .map(|path| format!("{} {path}", ["cold", "notcold", "hot"][rng.usize(..3)]))
            .collect();
        every_hint_arrives(&lines.iter().map(String::as_str).collect::<Vec<_>>());
    }
}
