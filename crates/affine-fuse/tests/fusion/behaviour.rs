//! Small programs with one thing to show each.

use affine_fuse::{Fused, Mode, Options, Refusal, fuse};

use crate::tools;

/// The body starts on line 3.
pub fn function(body: &str) -> String {
    format!(
        "!v = memref<16xi32>\nfunc.func @f(%a: !v, %b: !v, %c: !v, %n: index) {{\n{body}return\n}}\nfunc.func private @g()\n"
    )
}

/// A one-line nest.
pub fn copy(from: &str, to: &str) -> String {
    copy_over("0 to 8", from, to)
}

fn copy_over(range: &str, from: &str, to: &str) -> String {
    format!(
        "affine.for %i = {range} {{ %x = affine.load {from} : !v affine.store %x, {to} : !v }}\n"
    )
}

const TEMPORARY: &str = "%t = memref.alloc() : !v\n";

fn fused(parts: &[&str], options: &Options) -> Fused {
    let fused = fuse(&function(&parts.concat()), options).unwrap();
    tools::opt(&fused.text, &[]).unwrap_or_else(|error| panic!("{error}\n{}", fused.text));
    fused
}

fn refusal(parts: &[&str], options: &Options) -> Refusal {
    fused(parts, options)
        .report
        .decisions
        .remove(0)
        .outcome
        .unwrap_err()
}

#[test]
fn modes_choose_the_pairs() {
    let parts = [&*copy("%a[%i]", "%b[%i]"), &copy("%a[%i]", "%c[%i]")];
    let chain = [&*copy("%a[%i]", "%b[%i]"), &copy("%b[%i]", "%c[%i]")];
    for (mode, expected) in [
        (Mode::Greedy, [1, 1]),
        (Mode::Producer, [2, 1]),
        (Mode::Sibling, [1, 2]),
    ] {
        assert_eq!(
            [parts, chain]
                .map(|parts| fused(&parts, &Options::new().mode(mode)).report.nests_after),
            expected
        );
    }
}

#[test]
fn recomputation_is_limited_and_leaves_a_window() {
    let stencil = "affine.for %i = 1 to 15 {
        %l = affine.load %t[%i - 1] : !v
        %r = affine.load %t[%i + 1] : !v
        %s = arith.addi %l, %r : i32
        affine.store %s, %b[%i] : !v
    }\n";
    let parts = [
        TEMPORARY,
        &copy_over("0 to 16", "%a[%i]", "%t[%i]"),
        stencil,
        "memref.dealloc %t : !v\n",
    ];
    assert!(
        matches!(refusal(&parts, &Options::new()), Refusal::Recomputation(extra) if (0.55..0.65).contains(&extra))
    );
    for options in [
        Options::new().maximal(true),
        Options::new().recomputation_limit(0.7),
    ] {
        assert!(
            fused(&parts, &options)
                .text
                .contains("memref.dealloc %t : memref<3xi32>")
        );
    }
}

#[test]
fn a_producer_goes_only_if_nobody_needs_the_rest() {
    let (producer, consumer) = (
        copy_over("0 to 16", "%a[%i]", "%t[%i]"),
        copy("%t[%i]", "%b[%i]"),
    );
    assert!(
        !fused(&[TEMPORARY, &producer, &consumer], &Options::new())
            .text
            .contains("%t")
    );
    let parts = [
        TEMPORARY,
        &producer,
        &consumer,
        "memref.copy %t, %c : !v to !v\n",
    ];
    assert_eq!(
        refusal(&parts, &Options::new()),
        Refusal::StillNeeded("%t".into())
    );
    let report = fused(&parts, &Options::new().maximal(true)).report;
    assert!(
        report.nests_after == 2 && report.decisions[0].outcome.as_ref().unwrap().keeps_producer
    );
}

#[test]
fn arguments_overlap_if_declared_or_seen_to() {
    let parts = [
        TEMPORARY,
        &copy("%a[%i]", "%t[%i]"),
        &copy("%t[%i]", "%b[%i + 1]"),
    ];
    assert_eq!(fused(&parts, &Options::new()).report.nests_after, 1);
    assert!(matches!(
        refusal(&parts, &Options::new().arguments_may_alias(true)),
        Refusal::Dependence(_)
    ));
    let callers = "func.func @inner(%x: !v, %y: !v, %n: index) { call @f(%x, %y, %y, %n) : (!v, !v, !v, index) -> () return }";
    assert_eq!(
        fuse(&(function(&parts.concat()) + callers), &Options::new())
            .unwrap()
            .report
            .nests_after,
        2
    );
}

#[test]
fn a_generic_operation_is_seen_on_another_one_s_line() {
    let parts = [
        &copy("%a[%i]", "%b[%i]"),
        "%z = arith.constant 0 : i32 \"memref.copy\"(%c, %b) : (!v, !v) -> ()\n",
        &copy("%b[%i]", "%c[%i]"),
    ];
    assert_eq!(fused(&parts, &Options::new()).report.fusions(), 0);
    let intrinsic = "%m = llvm.call_intrinsic \"llvm.thread.pointer\"() : () -> !llvm.ptr\n";
    assert!(
        fused(&[intrinsic], &Options::new())
            .text
            .contains(intrinsic)
    );
}

#[test]
fn a_region_that_runs_later_keeps_its_memrefs_up_to_date() {
    let parts = [
        TEMPORARY,
        "%go = async.runtime.create : !async.token
        %done = async.execute [%go] {
            %x = affine.load %t[0] : !v
            affine.store %x, %c[0] : !v
            async.yield
        }
        %z = arith.constant 7 : i32
        affine.for %i = 0 to 8 { affine.store %z, %t[%i] : !v }
        async.runtime.set_available %go : !async.token
        async.await %done : !async.token\n",
        &copy("%t[%i]", "%b[%i]"),
    ];
    assert!(matches!(
        refusal(&parts, &Options::new()),
        Refusal::Between(_)
    ));
}

#[test]
fn a_subview_whose_stride_may_be_zero_may_repeat_cells() {
    for (stride, layout, fusions) in [("2", "2", 1), ("%n", "?", 0)] {
        let view = format!("memref<8xi32, strided<[{layout}], offset: ?>>");
        let body = format!(
            "%s = memref.subview %b[%n] [8] [{stride}] : !v to {view}
            affine.for %i = 0 to 8 {{ %x = affine.load %a[%i] : !v affine.store %x, %s[%i] : {view} }}
            affine.for %i = 0 to 8 {{ %x = affine.load %s[%i] : {view} affine.store %x, %c[%i] : !v }}\n"
        );
        assert_eq!(fused(&[&body], &Options::new()).report.fusions(), fusions);
    }
}

#[test]
fn a_renamed_value_does_not_run_into_what_follows() {
    let parts = [
        "affine.for %i = 0 to 8 { %0 = affine.load %a[%i] : !v affine.store %0, %b[%i] : !v }
        affine.for %i = 0 to 8 {
            %0 = affine.apply affine_map<(d) -> (d + 1)>(%i)
            %1 = affine.load %b[%0-1] : !v
            affine.store %1, %c[%i] : !v
        }\n",
    ];
    let text = fused(&parts, &Options::new()).text;
    assert!(text.contains("%b[%v0_1 -1]"), "{text}");
}

#[test]
fn a_tiled_producer_is_entered_at_the_right_tile() {
    let inner = copy_over(
        "affine_map<(x) -> (x)>(%tile) to affine_map<(x) -> (x + 4)>(%tile)",
        "%a[%i]",
        "%t[%i]",
    );
    let parts = [
        TEMPORARY,
        "affine.for %tile = 0 to 16 step 4 {\n",
        &inner,
        "}\n",
        &copy_over("0 to 16", "%t[%i]", "%b[%i]"),
    ];
    let text = fused(&parts, &Options::new()).text;
    assert!(
        text.contains("memref<1xi32>") && !text.contains("0 to 16 step 4"),
        "{text}"
    );
}

#[test]
fn a_result_must_be_complete_before_it_is_used() {
    let sum = "%z = arith.constant 0 : i32
    %s = affine.for %i = 0 to 8 iter_args(%p = %z) -> i32 {
        %x = affine.load %a[%i] : !v
        %y = arith.addi %p, %x : i32
        affine.yield %y : i32
    }
    affine.for %i = 0 to 8 { %x = affine.load %a[%i] : !v affine.store %s, %b[%i] : !v }\n";
    assert_eq!(
        refusal(&[sum], &Options::new()),
        Refusal::UsesResult("%s".into())
    );
}

#[test]
fn parallel_iterations_do_not_come_to_share_a_temporary() {
    let (producer, consumer) = (
        copy("%a[%i]", "%t[%i + %p * 8]"),
        copy("%t[%i + %p * 8]", "%b[%i + %p * 8]"),
    );
    for (outer, shrinks) in [
        ("affine.parallel (%p) = (0) to (2) {\n", 0),
        ("affine.for %p = 0 to 2 {\n", 1),
    ] {
        let report = fused(
            &[TEMPORARY, outer, &producer, &consumer, "}\n"],
            &Options::new(),
        )
        .report;
        assert_eq!((report.fusions(), report.shrinks.len()), (1, shrinks));
    }
}

#[test]
fn dynamic_sizes_line_up_and_outlive_their_temporary() {
    let body = "%c0 = arith.constant 0 : index
    %t = memref.alloc(%n) : memref<?xi32>
    affine.for %i = 0 to %n { %x = affine.load %a[%i] : !v affine.store %x, %t[%i] : memref<?xi32> }
    %d = memref.dim %t, %c0 : memref<?xi32>
    affine.for %i = 0 to %d { %x = affine.load %t[%i] : memref<?xi32> affine.store %x, %b[%i] : !v }\n";
    let text = fused(&[body], &Options::new()).text;
    assert!(!text.contains("%t") && text.contains("0 to %n"), "{text}");
}

#[test]
fn comments_survive_and_saving_habits_do_not_matter() {
    let clean = function(
        &[
            "// première\n",
            &copy("%a[%i]", "%b[%i]"),
            "// second\n",
            &copy("%b[%i]", "%c[%i]"),
        ]
        .concat(),
    );
    let expected = fuse(&clean, &Options::new()).unwrap().text;
    assert!(expected.contains("// première") && expected.contains("// second"));
    for saved in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        format!("\u{feff}{clean}"),
        clean.trim_end().to_owned(),
        clean.replace('\n', " \t\n"),
    ] {
        assert_eq!(fuse(&saved, &Options::new()).unwrap().text, expected);
    }
}

#[test]
fn errors_give_line_column_and_cause() {
    for (body, expected) in [
        (
            "%x = affine.load %z[0] : !v\n",
            "3:18: `%z` is not defined here",
        ),
        (
            "%x = affine.load %a[%n-1] : !v\n",
            "3:21: `%n-1` is not defined here; to subtract",
        ),
        (
            "%x = affine.load %a[0, 1] : !v\n",
            "3:20: the memref has rank 1",
        ),
        (
            "affine.for %i = 0 until 4 {}\n",
            "3:19: expected `to`, found `until`",
        ),
        (
            "affine.for %i = 0 to #m() {}\n",
            "3:22: `#m` is not defined",
        ),
        (
            "affine.for %i = 0 to 4 {\n",
            "2:49: this `{` is never closed",
        ),
        (
            "%x = arith.addi %y, %y : i32\n",
            "3:17: `%y` is not defined here",
        ),
    ] {
        let error = fuse(&function(body), &Options::new())
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}
