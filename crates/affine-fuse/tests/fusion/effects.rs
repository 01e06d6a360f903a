//! Calls and unknown operations keep nests apart only where they could reach their memory.

use affine_fuse::{Options, Refusal, fuse};

use crate::behaviour::{copy, function};
use crate::tools;

const CALLEES: &str = "
memref.global @count : memref<i32> = dense<0>
func.func @twice(%x: i32) -> i32 { %y = arith.addi %x, %x : i32 return %y : i32 }
func.func @outer(%x: i32) -> i32 { %y = call @twice(%x) : (i32) -> i32 return %y : i32 }
func.func @endless(%x: i32) -> i32 { %y = call @endless(%x) : (i32) -> i32 return %y : i32 }
func.func @counted(%x: i32) -> i32 {
  %g = memref.get_global @count : memref<i32>
  affine.store %x, %g[] : memref<i32>
  return %x : i32
}
func.func @clear(%m: !v) { %z = arith.constant 0 : i32 affine.store %z, %m[0] : !v return }
func.func private @external(i32) -> i32
func.func private @keep(!v)";

/// The outcome of the first pair in a function with the temporaries `%t` and `%u`.
fn outcome(parts: &[&str], options: &Options) -> Result<(), Refusal> {
    let temporaries = "%t = memref.alloc() : !v\n%u = memref.alloc() : !v\n";
    let text = function(&(temporaries.to_owned() + &parts.concat())) + CALLEES;
    let mut fused = fuse(&text, options).unwrap();
    tools::opt(&fused.text, &["--allow-unregistered-dialect"]).unwrap();
    fused.report.decisions.remove(0).outcome.map(drop)
}

/// A nest that passes each element through `operation`.
fn map(operation: &str, from: &str, to: &str) -> String {
    copy(from, to).replace(
        "affine.store %x",
        &format!("%y = {operation}(%x) : (i32) -> i32 affine.store %y"),
    )
}

#[test]
fn a_call_to_a_function_that_only_computes_is_no_obstacle() {
    for (callee, expected) in [
        ("@twice", Ok(())),
        ("@outer", Ok(())),
        ("@counted", Err(Refusal::UnknownEffects)),
        ("@endless", Err(Refusal::UnknownEffects)),
        ("@external", Err(Refusal::UnknownEffects)),
    ] {
        let call = format!("func.call {callee}");
        let parts = [
            &*map(&call, "%a[%i]", "%t[%i]"),
            &map(&call, "%t[%i]", "%b[%i]"),
        ];
        assert_eq!(outcome(&parts, &Options::new()), expected, "{callee}");
        assert_eq!(outcome(&parts, &Options::new().assume_pure(callee)), Ok(()));
    }
}

#[test]
fn a_call_between_nests_touches_only_what_it_is_given() {
    for (memref, is_fused) in [("%c", true), ("%t", false)] {
        let call = format!("call @clear({memref}) : (!v) -> ()\n");
        let parts = [&*copy("%a[%i]", "%t[%i]"), &call, &copy("%t[%i]", "%b[%i]")];
        let text = function(&format!("%t = memref.alloc() : !v\n{}", parts.concat())) + CALLEES;
        let report = fuse(&text, &Options::new()).unwrap().report;
        assert_eq!(report.nests_after == 1, is_fused, "{memref}");
    }
}

#[test]
fn an_unknown_operation_runs_once_and_in_order_unless_declared_pure() {
    let producer = map("\"my.next\"", "%u[%i]", "%t[%i]");
    let in_order = [&*producer, &copy("%t[%i]", "%u[%i]")];
    assert_eq!(outcome(&in_order, &Options::new()), Ok(()));
    let backwards = "affine.for %j = 0 to 8 { %x = affine.load %t[7 - %j] : !v }\n";
    let partial = "affine.for %j = 1 to 7 { %x = affine.load %t[%j] : !v }\n";
    for consumer in [backwards, partial] {
        let parts = [&*producer, consumer];
        assert!(outcome(&parts, &Options::new().maximal(true)).is_err());
        assert_eq!(outcome(&parts, &Options::new().assume_pure("my.*")), Ok(()));
    }
}

#[test]
fn an_allocation_is_out_of_reach_until_it_escapes() {
    let (escape, between) = ("call @keep(%t) : (!v) -> ()\n", "call @g() : () -> ()\n");
    let (producer, consumer) = (copy("%u[%i]", "%t[%i]"), copy("%t[%i]", "%u[%i]"));
    let calling = map("func.call @external", "%t[%i]", "%u[%i]");
    let escaping = consumer.replace('}', "func.call @keep(%t) : (!v) -> () }");
    for (parts, is_fused) in [
        ([&*producer, between, &consumer, escape], true),
        ([&*producer, &calling, escape, ""], true),
        ([escape, &producer, between, &consumer], false),
        ([escape, &producer, &calling, ""], false),
        ([&*producer, &escaping, "", ""], false),
    ] {
        assert_eq!(
            outcome(&parts, &Options::new()).is_ok(),
            is_fused,
            "{parts:?}"
        );
    }
}

#[test]
fn a_kernel_is_fused_unless_its_launch_passes_one_buffer_twice() {
    for (second, nests) in [("%y", 1), ("%x", 2)] {
        let custom = format!(
            "!v = memref<16xi32>
            module attributes {{gpu.container_module}} {{
              gpu.module @kernels {{
                gpu.func @k(%a: !v, %b: !v) kernel {{
                  %t = memref.alloca() : !v
                  {}{}gpu.return
                }}
              }}
              func.func @f(%x: !v, %y: !v, %n: index) {{
                gpu.launch_func @kernels::@k blocks in (%n, %n, %n) threads in (%n, %n, %n)
                  args(%x : !v, {second} : !v)
                return
              }}
            }}",
            copy("%a[%i]", "%t[%i]"),
            copy("%t[%i]", "%b[%i + 1]")
        );
        let generic = tools::opt(&custom, &["--mlir-print-op-generic"]).unwrap();
        for text in [custom, generic] {
            let fused = fuse(&text, &Options::new()).unwrap();
            assert_eq!(fused.report.nests_after, nests, "{text}");
            tools::opt(&fused.text, &[]).unwrap();
        }
    }
}
