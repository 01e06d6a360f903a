//! Text that fusion does not understand is a barrier or an error, wherever it stands.

use affine_fuse::{Options, fuse};
use fastrand::Rng;

use crate::behaviour::{copy, function};
use crate::generate::{Arguments, module};
use crate::run;

/// Ways to write an operation that nobody knows. Each stands for [`MEANING`].
const SPELLINGS: [&str; 6] = [
    "\"bump\"(%a) : (!matrix) -> ()",
    "\"my.bump\"(%a) : (!matrix) -> ()",
    "\"bump\"(%a) <{n = 1}> {m} : (!matrix) -> ()",
    "my.bump %a : !matrix",
    "bump %a",
    "bump",
];
const MEANING: &str = "func.call @bump_by_count(%a) : (!matrix) -> ()";

/// Inserts spellings between the kernels' operations, on lines of their own or not.
fn with_unknown_operations(text: &str, rng: &mut Rng) -> String {
    let kernels = text.find("func.func @k").unwrap()..text.find("func.func @main").unwrap();
    let mut result = text[..kernels.start].to_owned();
    let mut has_ended = true;
    for line in text[kernels.clone()].lines() {
        if !has_ended && rng.u8(..40) == 0 {
            result.pop();
            result += &format!(
                "{}{}\n",
                rng.choice(["\n", " "]).unwrap(),
                rng.choice(SPELLINGS).unwrap()
            );
        }
        result += &format!("{line}\n");
        has_ended =
            line.starts_with("affine.yield") || line == "return" || result.ends_with("return\n}\n");
    }
    result + &text[kernels.end..]
}

fn with_meaning(text: &str) -> String {
    let replaced = text.lines().map(|line| {
        let spelling = SPELLINGS.iter().find(|spelling| line.ends_with(**spelling));
        spelling.map_or(line.to_owned(), |spelling| line.replace(spelling, MEANING))
    });
    replaced.collect::<Vec<_>>().join("\n")
}

#[test]
fn unknown_operations_at_random_places_keep_their_effects() {
    let source = module(1000..1100, Arguments::Distinct);
    let text = with_unknown_operations(&source, &mut Rng::with_seed(1));
    let expected = run(&with_meaning(&text));
    assert_ne!(expected, run(&source));
    let fused = fuse(&text, &Options::new().maximal(true)).unwrap();
    assert!(fused.report.fusions() > 40);
    assert_eq!(run(&with_meaning(&fused.text)), expected);
}

#[test]
fn no_operation_hides_in_the_one_before_it() {
    let hosts = [
        "%y = arith.addi %n, %n : index HIDDEN",
        "%y = arith.constant true HIDDEN",
        "%y = index.add %n, %n HIDDEN",
        "%y = affine.apply affine_map<(d) -> (d)>(%n) HIDDEN",
        "%y = affine.load %a[0] : !v HIDDEN",
        "%y = memref.alloc() : !v HIDDEN",
        "affine.for %j = 0 to 2 { } HIDDEN",
        "affine.if affine_set<() : (0 == 0)>() { } HIDDEN",
        "scf.index_switch %n case 1 { scf.yield } case 2 { HIDDEN scf.yield } default { scf.yield }",
        "%y = arith.constant true scf.while : () -> () { scf.condition(%y) } do { HIDDEN scf.yield }",
    ];
    for host in hosts {
        for hidden in [
            "\"overwrite\"(%t) : (!v) -> ()",
            "overwrite %t",
            "%r = overwrite %t",
        ] {
            let text = function(&format!(
                "%t = memref.alloc() : !v\n{}{}\n{}",
                copy("%a[%i]", "%t[%i]"),
                host.replace("HIDDEN", &format!("\n{hidden}\n")),
                copy("%t[%i]", "%b[%i]")
            ));
            match fuse(&text, &Options::new().maximal(true)) {
                Ok(fused) => assert_eq!(fused.report.fusions(), 0, "{text}"),
                Err(error) => assert!(!hidden.starts_with('"'), "{error}\n{text}"),
            }
        }
    }
}
