//! Whole programs, judged by MLIR's tools.

use std::collections::BTreeSet;

use affine_fuse::{Options, fuse};

use crate::workloads::{checksums, files, large, nests, temporary_bytes, variants};
use crate::{every_setting, run, tools};

#[test]
fn programs_that_break_mlir_keep_their_results() {
    for (name, text) in files("cases") {
        let expected = run(&text);
        let stated = text
            .split_once("unfused run): ")
            .unwrap()
            .1
            .lines()
            .next()
            .unwrap();
        assert!(
            expected.split_whitespace().eq(stated.split_whitespace()),
            "{name}"
        );
        let outputs: BTreeSet<_> = every_setting()
            .iter()
            .map(|options| fuse(&text, options).unwrap().text)
            .collect();
        for output in outputs {
            assert_eq!(run(&output), expected, "{name}:\n{output}");
        }
    }
}

#[test]
fn workloads_keep_every_bit_and_fuse_as_far_as_with_mlir_unless_that_is_slower() {
    const SLOWER_UNDER_MLIR: [&str; 5] = [
        "column_sum",
        "covariance",
        "gemver",
        "jacobi",
        "transposed_sum",
    ];
    for (name, [unfused, ours, theirs]) in variants() {
        assert_eq!(checksums(&ours), checksums(&unfused), "{name}:\n{ours}");
        if SLOWER_UNDER_MLIR.contains(&name.as_str()) {
            assert!(nests(&ours) > nests(&theirs), "{name}:\n{ours}");
            continue;
        }
        assert!(nests(&ours) <= nests(&theirs), "{name}:\n{ours}\n{theirs}");
        assert!(
            temporary_bytes(&ours) <= temporary_bytes(&theirs),
            "{name}:\n{ours}\n{theirs}"
        );
    }
}

#[test]
fn long_programs_become_one_nest() {
    for kind in ["chain", "siblings", "in-place"] {
        let fused = fuse(&large(kind, 1600), &Options::new()).unwrap().text;
        assert_eq!((nests(&fused), temporary_bytes(&fused)), (1, 0), "{kind}");
        tools::opt(&fused, &[]).unwrap();
    }
}

#[test]
fn every_printed_form_is_read() {
    let source = crate::generate::module(0..40, crate::generate::Arguments::Distinct);
    let expected = run(&source);
    for flags in [
        &["--mlir-print-debuginfo"][..],
        &["--mlir-print-debuginfo", "--mlir-print-local-scope"],
        &["--canonicalize"],
        &["--mlir-print-op-generic"],
        &[
            "--mlir-print-op-generic",
            "--mlir-print-debuginfo",
            "--mlir-print-local-scope",
        ],
    ] {
        let fused = fuse(&tools::opt(&source, flags).unwrap(), &Options::new()).unwrap();
        assert!(
            fused.report.fusions() > 10 && fused.report.warnings.is_empty(),
            "{flags:?}"
        );
        assert_eq!(run(&fused.text), expected, "{flags:?}");
    }
}

#[test]
fn the_generic_form_fuses_as_the_custom_form_does() {
    let source = crate::generate::module(0..100, crate::generate::Arguments::Distinct);
    let [custom, generic] = [&[][..], &["--mlir-print-op-generic"]].map(|flags| {
        let report = fuse(&tools::opt(&source, flags).unwrap(), &Options::new())
            .unwrap()
            .report;
        (report.fusions(), report.shrinks.len(), report.nests_after)
    });
    assert_eq!(generic, custom);
}

#[test]
fn text_with_nothing_to_fuse_comes_back_unchanged() {
    let source = crate::generate::module(0..10, crate::generate::Arguments::Distinct);
    let passes: [&[&str]; 3] = [
        &["--lower-affine", "--mlir-print-op-generic"],
        &["--lower-affine"],
        &["--lower-affine", "--convert-scf-to-cf", "--convert-to-llvm"],
    ];
    let printed = passes
        .iter()
        .map(|passes| tools::opt(&source, passes).unwrap());
    for text in printed.chain([tools::opt(&files("workloads")[0].1, &["--lower-affine"]).unwrap()])
    {
        let output = fuse(&text, &Options::new()).unwrap().text;
        let lines = |text: &str| -> Vec<String> {
            text.trim_end()
                .lines()
                .map(|line| line.trim_end().to_owned())
                .collect()
        };
        assert_eq!(lines(&output), lines(&text));
    }
}
