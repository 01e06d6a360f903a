//! Damaged input gives an error or an output, never a panic. A hang would stall the suite.

use affine_fuse::{Options, fuse, graphs};
use fastrand::Rng;

use crate::behaviour::{copy, function};
use crate::generate::{Arguments, module};
use crate::workloads::files;

const FRAGMENTS: [&str; 24] = [
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    "<",
    ">",
    "%i0",
    "%k",
    "#1",
    ":2",
    ",",
    "=",
    "\"",
    "é",
    "\n",
    "^bb1:",
    " mod 0",
    " * 9223372036854775807",
    " floordiv %n",
    "affine.yield",
    "-",
    "0",
];

fn damaged(text: &str, rng: &mut Rng) -> String {
    let separator = *rng.choice(&[" ", " ", "\n", "%"]).unwrap();
    let mut parts: Vec<String> = text.split(separator).map(str::to_owned).collect();
    for _ in 0..rng.usize(1..=3) {
        let (here, there) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
        match rng.u8(..6) {
            0 => parts[here].clear(),
            1 => parts[here] = parts[there].clone(),
            2 => parts.swap(here, there),
            3 => parts[here] += rng.choice(FRAGMENTS).unwrap(),
            4 => {
                parts[here] = parts[here].replacen(
                    rng.digit(10),
                    rng.choice(["0", "-3", "4611686018427387904"]).unwrap(),
                    1,
                )
            }
            _ => drop(parts[here].pop()),
        }
    }
    parts.join(separator)
}

#[test]
fn damaged_programs_never_panic() {
    let mut rng = Rng::with_seed(7);
    let mut samples: Vec<String> = files("cases").into_iter().map(|(_, text)| text).collect();
    samples.extend((0..60).map(|seed| {
        format!(
            "#next = affine_map<(d0) -> (d0 + 1)>\n{}",
            crate::generate::kernel(seed)
        )
    }));
    samples.push(module(0..1, Arguments::Distinct));
    let generic = |(_, text): &(String, String)| {
        crate::tools::opt(text, &["--mlir-print-op-generic"]).unwrap()
    };
    samples.extend(files("cases").iter().map(generic));
    samples.extend((0..5).map(crate::vectors::kernel));
    let (mut accepted, mut rejected) = (0, 0);
    for _ in 0..20_000 {
        let text = damaged(&samples[rng.usize(..samples.len())], &mut rng);
        let options = Options::new().maximal(rng.bool());
        match fuse(&text, &options) {
            Ok(fused) => {
                let graphs = graphs(&text, &options).unwrap();
                assert!(graphs.iter().all(|graph| graph.to_dot().ends_with("}\n")));
                assert!(fused.report.nests_after <= fused.report.nests_before);
                assert!(!fused.text.is_empty());
                accepted += 1;
            }
            Err(error) => {
                assert!(error.line() as usize <= text.lines().count() + 1 && error.column() > 0);
                rejected += 1;
            }
        }
    }
    assert!(
        accepted > 2000 && rejected > 2000,
        "{accepted} accepted, {rejected} rejected"
    );
}

#[test]
fn a_misplaced_yield_does_not_pass_for_a_perfect_nest() {
    let consumer = "affine.for %i = 0 to 8 { affine.yield affine.for %j = 0 to 8 {
        %x = affine.load %b[%j] : !v affine.store %x, %b[%j] : !v } }\n";
    let text = function(&(copy("%a[%i]", "%b[%i]") + consumer));
    assert_eq!(fuse(&text, &Options::new()).unwrap().report.fusions(), 0);
}

#[test]
fn extreme_nesting_is_refused_or_passed_through() {
    let regions = format!("{}{}", "module {\n".repeat(50_000), "}\n".repeat(50_000));
    assert!(
        fuse(&regions, &Options::new())
            .unwrap_err()
            .message()
            .contains("nested more than 100 deep")
    );
    let (open, close) = ("(".repeat(50_000), ")".repeat(50_000));
    let load = format!(
        "func.func @f(%m: memref<4xi8>) {{\n  %x = affine.load %m[{open}1{close}] : memref<4xi8>\n  return\n}}\n"
    );
    assert_eq!(fuse(&load, &Options::new()).unwrap().text, load);
}

#[test]
fn a_short_text_cannot_ask_for_endless_values() {
    let results = |lines: usize| -> String {
        let line = |number| format!("%r{number}:50000 = test.many\n");
        (0..lines).map(line).collect()
    };
    assert_eq!(fuse(&results(1), &Options::new()).unwrap().text, results(1));
    let error = fuse(&results(10_000), &Options::new()).unwrap_err();
    assert!(error.message().contains("more values"), "{error}");
}

#[test]
fn comparisons_do_not_pair_up_around_other_operations() {
    let nests = copy("%a[%i]", "%b[%i]") + &copy("%b[%i]", "%c[%i]");
    let text = function(&format!("test.check %n < %n\n{nests}test.check %n > %n\n"));
    assert_eq!(fuse(&text, &Options::new()).unwrap().report.fusions(), 1);
}
