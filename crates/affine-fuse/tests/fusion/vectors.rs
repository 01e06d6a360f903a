//! Vector loads and stores, of equal and of different widths.

use std::fmt::Write;

use affine_fuse::{Options, fuse};
use fastrand::Rng;

use crate::generate::{Arguments, signature};
use crate::random::check;
use crate::tools;

/// A nest over a 12×12 matrix that moves `width` cells at a time; a width of 0 is a scalar.
/// Where `shift` is not 0 it reads that far to the right, and stops short of the edge.
fn nest(from: &str, to: &str, width: i64, shift: i64, has_step: bool) -> String {
    let cells = width.max(1);
    let count = (12 - shift) / cells;
    let (range, column) = match has_step {
        true => (format!("{} step {cells}", count * cells), "%j".to_owned()),
        false => (count.to_string(), format!("%j * {cells}")),
    };
    let (prefix, value, suffix) = match width {
        0 => ("", "i64".to_owned(), String::new()),
        _ => (
            "vector_",
            format!("vector<{width}xi64>"),
            format!(", vector<{width}xi64>"),
        ),
    };
    format!(
        "affine.for %i = 0 to 12 {{ affine.for %j = 0 to {range} {{
           %x = affine.{prefix}load {from}[%i, {column} + {shift}] : memref<12x12xi64>{suffix}
           %y = arith.muli %x, %x : {value}
           %z = arith.addi %x, %y : {value}
           affine.{prefix}store %z, {to}[%i, {column}] : memref<12x12xi64>{suffix}
         }} }}\n"
    )
}

pub fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut text = signature(seed) + "%t = memref.alloc() : memref<12x12xi64>\n";
    let (mut from, mut to, mut shift) = ("%a", "%t", 0);
    for _ in 0..rng.usize(2..=4) {
        let width = rng.choice([0, 1, 2, 3, 4, 6]).unwrap();
        let _ = write!(text, "{}", nest(from, to, width, shift, rng.bool()));
        from = rng.choice([to, to, to, "%t", "%a"]).unwrap();
        to = rng.choice(["%a", "%b", "%c", "%t"]).unwrap();
        shift = rng.choice([0, 0, 0, 1, 2]).unwrap();
    }
    text + "return\n}\n"
}

#[test]
fn random_vector_programs_keep_their_results() {
    let settings = [Options::new(), Options::new().maximal(true)];
    for report in check(0..100, kernel, Arguments::Distinct, &settings) {
        assert!(report.fusions() > 50 && !report.shrinks.is_empty());
    }
}

#[test]
fn a_temporary_shrinks_to_the_consumer_s_vector_in_either_form() {
    for has_step in [false, true] {
        for width in [0, 2, 4] {
            let custom = format!(
                "{}%t = memref.alloc() : memref<12x12xi64>\n{}{}return\n}}",
                signature(0),
                nest("%a", "%t", width, 0, has_step),
                nest("%t", "%b", 4, 0, has_step)
            );
            let generic = tools::opt(&custom, &["--mlir-print-op-generic"]).unwrap();
            for text in [custom, generic] {
                let fused = fuse(&text, &Options::new()).unwrap();
                let shrunk = fused
                    .report
                    .shrinks
                    .first()
                    .and_then(|shrink| shrink.to.as_deref());
                assert_eq!(shrunk, Some("memref<1x4xi64>"), "{}", fused.text);
                tools::opt(&fused.text, &[]).unwrap();
            }
        }
    }
}
