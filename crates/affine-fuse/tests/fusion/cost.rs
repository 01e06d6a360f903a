//! What the cost model refuses, how that is explained, and where temporaries go.

use affine_fuse::{Options, Refusal, fuse};

use crate::behaviour::{copy, function};
use crate::generate::kernel;
use crate::tools;
use crate::workloads::files;

fn refusals(text: &str, options: &Options) -> Vec<Refusal> {
    let decisions = fuse(text, options).unwrap().report.decisions.into_iter();
    decisions
        .filter_map(|decision| decision.outcome.err())
        .collect()
}

#[test]
fn a_producer_is_not_made_to_walk_down_large_columns() {
    let (_, large) = files("workloads")
        .into_iter()
        .find(|(name, _)| name == "transposed_sum")
        .unwrap();
    assert!(
        matches!(refusals(&large, &Options::new())[..], [Refusal::Slower(ratio)] if ratio > 1.5)
    );
    assert_eq!(refusals(&large, &Options::new().maximal(true)), []);
    let in_cache = large.replace("1024", "32");
    assert_eq!(refusals(&in_cache, &Options::new()), []);
}

#[test]
fn costly_vectorisable_work_stays_out_of_a_serial_loop() {
    let squares: String = (0..30)
        .map(|k| format!("%x{} = arith.mulf %x{k}, %x{k} : f32\n", k + 1))
        .collect();
    for (last_value, operation, depth) in [
        ("%o[%i, %j]", "arith.negf", 2),
        ("%o[%i, %j - 1]", "arith.negf", 1),
        ("%o[%i, %j]", "math.exp", 1),
    ] {
        let text = format!(
            "!m = memref<1000x1000xf32>
            func.func @f(%a: !m, %b: !m, %o: !m) {{
              affine.for %i = 0 to 1000 {{ affine.for %j = 1 to 1000 {{
                %x0 = affine.load %a[%i, %j] : !m
                {squares} affine.store %x30, %b[%i, %j] : !m
              }} }}
              affine.for %i = 0 to 1000 {{ affine.for %j = 1 to 1000 {{
                %x = affine.load %b[%i, %j] : !m
                %y = affine.load {last_value} : !m
                %z = {operation} %y : f32
                %w = arith.addf %x, %z : f32
                affine.store %w, %o[%i, %j] : !m
              }} }}
              return
            }}"
        );
        let report = fuse(&text, &Options::new()).unwrap().report;
        let fusion = report.decisions[0].outcome.as_ref().unwrap();
        assert_eq!(
            (fusion.depth, report.fusions()),
            (depth, 1),
            "{last_value} {operation}"
        );
    }
}

#[test]
fn a_slice_that_only_repeats_is_refused_for_its_cost() {
    let consumer = "affine.for %r = 0 to 8 {
        %x = affine.load %t[%r] : !v
        affine.for %k = 0 to 3 { %y = affine.load %t[%k + 4] : !v affine.store %y, %b[%r] : !v }
    }\n";
    let text = function(&format!(
        "%t = memref.alloc() : !v\n{}{consumer}",
        copy("%a[%i]", "%t[%i]")
    ));
    assert!(matches!(
        refusals(&text, &Options::new())[..],
        [Refusal::Recomputation(_)]
    ));
    let generous = Options::new().recomputation_limit(10.0);
    assert_eq!(fuse(&text, &generous).unwrap().report.nests_after, 1);
}

#[test]
fn a_spent_allowance_is_not_called_a_limit_passed() {
    // The outer fusion repeats the producer, and the inner one would repeat it further.
    let consumer = "affine.for %r = 0 to 8 { affine.for %s = 0 to 8 {
        %x = affine.load %t[%r] : !v
        affine.for %k = 0 to 3 { %y = affine.load %t[%k + 4] : !v affine.store %y, %b[%s] : !v }
    } }\n";
    let producer = copy("%a[%i]", "%t[%i]");
    let text = function(&format!("%t = memref.alloc() : !v\n{producer}{consumer}"));
    let found = refusals(&text, &Options::new().recomputation_limit(100.0));
    assert!(
        matches!(found[..], [Refusal::RecomputationAgain(_)]),
        "{found:?}"
    );
}

#[test]
fn what_only_maximal_fuses_is_never_blamed_on_a_dependence() {
    let mut compared = 0;
    for seed in 0..500 {
        let text = format!("#next = affine_map<(d0) -> (d0 + 1)>\n{}", kernel(seed));
        let [plain, maximal] = [false, true].map(|is_maximal| {
            fuse(&text, &Options::new().maximal(is_maximal))
                .unwrap()
                .report
        });
        // After an earlier fusion the two runs would be looking at different nests.
        let first = maximal.decisions.first().filter(|_| plain.fusions() == 0);
        let Some(fused) = first.filter(|it| it.outcome.as_ref().is_ok_and(|it| !it.keeps_producer))
        else {
            continue;
        };
        for refused in &plain.decisions {
            if (refused.first_line, refused.second_line) == (fused.first_line, fused.second_line) {
                compared += 1;
                let is_true = matches!(
                    refused.outcome,
                    Err(Refusal::Recomputation(_)
                        | Refusal::Slower(_)
                        | Refusal::DifferentIterations)
                );
                assert!(is_true, "seed {seed}: {refused}");
            }
        }
    }
    assert!(compared > 10, "{compared}");
}

#[test]
fn small_temporaries_go_to_the_fast_memory_space() {
    for old_space in ["", ", 1"] {
        let temporary = format!("memref<8x16xi32{old_space}>");
        let text = function(&format!(
            "%t = memref.alloc() : {temporary}
            %z = arith.constant 0 : i32
            affine.for %i = 0 to 8 {{ affine.for %j = 0 to 16 {{ affine.store %z, %t[%i, %j] : {temporary} }} }}
            affine.for %i = 0 to 8 {{
              %first = affine.load %t[%i, 0] : {temporary}
              %last = affine.load %t[%i, 15] : {temporary}
              affine.for %j = 0 to 16 {{ %x = affine.load %t[%i, 15 - %j] : {temporary} }}
            }}
            memref.dealloc %t : {temporary}\n"
        ));
        for (max_bytes, space) in [(64, ", 3"), (63, old_space)] {
            let fused = fuse(&text, &Options::new().fast_memory(3, max_bytes)).unwrap();
            let expected = format!("memref<1x16xi32{space}>");
            assert_eq!(fused.report.shrinks[0].to, Some(expected));
            tools::opt(&fused.text, &[]).unwrap();
        }
    }
}
