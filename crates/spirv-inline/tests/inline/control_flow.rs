//! Control-flow shapes that glslang does not produce, checked by running them.

use crate::tools::{check_values, inline, shader};

/// `g(x) = if x < 9 { x + 3 } else { x + 1 }`, with two returns so that it splits its caller.
const G: &str = "
    %g = OpFunction %uint None %unary  %gx = OpFunctionParameter %uint
    %g0 = OpLabel  %small = OpULessThan %bool %gx %c9
          OpSelectionMerge %g3 None  OpBranchConditional %small %g1 %g2
    %g1 = OpLabel  %ga = OpIAdd %uint %gx %c3  OpReturnValue %ga
    %g2 = OpLabel  %gb = OpIAdd %uint %gx %c1  OpReturnValue %gb
    %g3 = OpLabel  OpUnreachable  OpFunctionEnd";

fn g(x: u32) -> u32 {
    if x < 9 { x + 3 } else { x + 1 }
}

/// A shader whose `%f(%x)` has these blocks, and can call `%g`.
fn with_blocks(blocks: &str) -> Vec<u8> {
    let header = "%f = OpFunction %uint None %unary  %x = OpFunctionParameter %uint";
    shader("", &format!("{header} {blocks} OpFunctionEnd {G}"))
}

/// `g` applied three times, as each of the loops below does.
fn thrice(x: u32) -> u32 {
    g(g(g(x)))
}

#[test]
fn a_call_in_a_single_block_loop() {
    let blocks = "
        %f0 = OpLabel  OpBranch %loop
        %loop = OpLabel  %v = OpPhi %uint %x %f0 %w %loop  %i = OpPhi %uint %c0 %f0 %j %loop
              %w = OpFunctionCall %uint %g %v  %j = OpIAdd %uint %i %c1
              %more = OpULessThan %bool %j %c3
              OpLoopMerge %end %loop None  OpBranchConditional %more %loop %end
        %end = OpLabel  %r = OpPhi %uint %w %loop  OpReturnValue %r";
    check_values(&with_blocks(blocks), thrice);
}

#[test]
fn a_call_in_a_loop_header_that_branches_two_ways_into_the_body() {
    let blocks = "
        %f0 = OpLabel  OpBranch %loop
        %loop = OpLabel  %v = OpPhi %uint %x %f0 %u %next  %i = OpPhi %uint %c0 %f0 %j %next
              %w = OpFunctionCall %uint %g %v  %first = OpIEqual %bool %i %c0
              OpLoopMerge %end %next None  OpBranchConditional %first %left %right
        %left = OpLabel  %doubled = OpIMul %uint %w %c2  OpBranch %next
        %right = OpLabel  OpBranch %next
        %next = OpLabel  %u = OpPhi %uint %doubled %left %w %right  %j = OpIAdd %uint %i %c1
              %more = OpULessThan %bool %j %c3  OpBranchConditional %more %loop %end
        %end = OpLabel  OpReturnValue %u";
    check_values(&with_blocks(blocks), |x| g(g(g(x) * 2)));
}

#[test]
fn a_callee_with_an_unreachable_block_in_a_continue_construct() {
    let blocks = "
        %f0 = OpLabel  OpBranch %loop
        %loop = OpLabel  %v = OpPhi %uint %x %f0 %w %next  %i = OpPhi %uint %c0 %f0 %j %next
              %more = OpULessThan %bool %i %c3
              OpLoopMerge %end %next None  OpBranchConditional %more %next %end
        %next = OpLabel  %w = OpFunctionCall %uint %g %v  %j = OpIAdd %uint %i %c1  OpBranch %loop
        %end = OpLabel  OpReturnValue %v";
    let inlined = check_values(&with_blocks(blocks), thrice);
    assert_eq!(inlined.count("OpUnreachable"), 0);
}

#[test]
fn values_and_pointers_outlive_two_loops_that_hold_a_return() {
    let blocks = "
        %f0 = OpLabel  OpBranch %outer
        %outer = OpLabel  OpLoopMerge %end %outer_next None  OpBranch %inner
        %inner = OpLabel  %v = OpPhi %uint %x %outer %w %next
              OpLoopMerge %after %next None  OpBranch %test
        %test = OpLabel  %w = OpIAdd %uint %v %c2  %at = OpLoad %uint %index
              %whole = OpAccessChain %block_ptr %buffer
              %p = OpAccessChain %element_ptr %whole %c0 %at
              %hit = OpIEqual %bool %w %c9  OpBranchConditional %hit %early %next
        %early = OpLabel  OpReturnValue %c99
        %next = OpLabel  %more = OpULessThan %bool %w %c9  OpBranchConditional %more %inner %after
        %after = OpLabel  OpBranch %end
        %outer_next = OpLabel  OpBranch %outer
        %end = OpLabel  %old = OpLoad %uint %p  %r = OpIAdd %uint %old %w  OpReturnValue %r";
    let expected = |x| match x {
        1 | 3 | 5 | 7 => 99,
        0..9 => x + 10,
        _ => 2 * x + 2,
    };
    let inlined = check_values(&with_blocks(blocks), expected);
    assert_eq!(inlined.count("OpVariable %_ptr_Function"), 0);
}

#[test]
fn a_switch_that_holds_a_return_merges_at_a_loop_header() {
    let blocks = "
        %f0 = OpLabel  OpSelectionMerge %loop None  OpSwitch %x %loop 1 %early 2 %other
        %early = OpLabel  OpReturnValue %c99
        %other = OpLabel  OpBranch %loop
        %loop = OpLabel  %v = OpPhi %uint %x %f0 %c0 %other %w %loop
              %w = OpIAdd %uint %v %c3  %more = OpULessThan %bool %w %c9
              OpLoopMerge %end %loop None  OpBranchConditional %more %loop %end
        %end = OpLabel  OpReturnValue %w";
    let expected = |x| match x {
        1 => 99,
        2 => 9,
        0..9 => 9 + x % 3,
        _ => x + 3,
    };
    check_values(&with_blocks(blocks), expected);
}

#[test]
fn unreachable_code_is_not_revived() {
    let blocks = "
        %f0 = OpLabel  OpBranch %loop
        %loop = OpLabel  OpLoopMerge %end %next None  OpBranch %body
        %body = OpLabel  %v = OpFunctionCall %uint %g %x  OpReturnValue %v
        %next = OpLabel  %w = OpFunctionCall %uint %g %v  OpBranch %loop
        %stray = OpLabel  %s = OpIAdd %uint %w %v  OpBranch %end
        %end = OpLabel  %r = OpIAdd %uint %s %w  OpReturnValue %r";
    check_values(&with_blocks(blocks), g);
}

#[test]
fn callees_that_never_return() {
    let endless = "%f0 = OpLabel  OpBranch %loop
        %loop = OpLabel  OpLoopMerge %end %loop None  OpBranch %loop
        %end = OpLabel  OpUnreachable";
    for blocks in [endless, "%f0 = OpLabel  OpUnreachable"] {
        let inlined = inline(&with_blocks(blocks));
        assert_eq!(inlined.count("OpFunctionCall"), 0);
        assert_eq!(inlined.count("OpUndef"), 1);
    }
}
