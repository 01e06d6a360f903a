//! Random programs print the same before and after fusion.
//!
//! `AFFINE_FUSE_SEEDS=1000..6000` chooses other seeds, or more of them.

use std::ops::Range;

use affine_fuse::{Options, Report, fuse};

use crate::generate::{Arguments, kernel, module_of};
use crate::{every_setting, run};

/// Programs in one run of `mlir-runner`.
const BATCH: u64 = 100;

fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("AFFINE_FUSE_SEEDS") else {
        return default;
    };
    let (start, end) = text.split_once("..").expect("seeds such as 1000..6000");
    start.parse().unwrap()..end.parse().unwrap()
}

pub fn check(
    seeds: Range<u64>,
    kernel: fn(u64) -> String,
    arguments: Arguments,
    settings: &[Options],
) -> Vec<Report> {
    let mut reports = Vec::new();
    for start in seeds.clone().step_by(BATCH as usize) {
        let batch = start..seeds.end.min(start + BATCH);
        let text = module_of(kernel, batch.clone(), arguments);
        let expected = run(&text);
        assert_eq!(expected.lines().count(), batch.clone().count());
        for options in settings {
            let fused = fuse(&text, options).unwrap();
            let actual = run(&fused.text);
            if let Some((seed, _)) = batch
                .clone()
                .zip(expected.lines().zip(actual.lines()))
                .find(|(_, (a, b))| a != b)
            {
                let after = fuse(&module_of(kernel, seed..seed + 1, arguments), options)
                    .unwrap()
                    .text;
                panic!(
                    "seed {seed} with {options:?}:\n{}\nbecame\n{}",
                    kernel(seed),
                    &after[after.find("func.func @k").unwrap()..]
                );
            }
            assert_eq!(actual, expected);
            reports.push(fused.report);
        }
    }
    reports
}

#[test]
fn random_programs_keep_their_results_in_every_mode() {
    let seeds = seeds(0..300);
    let reports = check(seeds.clone(), kernel, Arguments::Distinct, &every_setting());
    let fusions: Vec<_> = reports
        .iter()
        .flat_map(|report| &report.decisions)
        .filter_map(|decision| decision.outcome.as_ref().ok())
        .collect();
    let counts = [
        fusions.len(),
        fusions
            .iter()
            .filter(|fusion| fusion.recomputation > 0.0)
            .count(),
        fusions
            .iter()
            .filter(|fusion| fusion.keeps_producer)
            .count(),
        fusions
            .iter()
            .filter(|fusion| fusion.is_interchanged)
            .count(),
        reports.iter().map(|report| report.shrinks.len()).sum(),
    ];
    println!("fusions, recomputing, copying, interchanging, shrinks: {counts:?}");
    assert!(
        counts[0] > 3 * seeds.count() && !counts.contains(&0),
        "the programs exercise too little: {counts:?}"
    );
}

#[test]
fn overlapping_arguments_are_safe_when_declared() {
    let options = Options::new().arguments_may_alias(true).maximal(true);
    let reports = check(
        seeds(300..400),
        kernel,
        Arguments::SecretlyAliased,
        &[options],
    );
    assert!(reports.iter().map(Report::fusions).sum::<usize>() > 20);
}
