//! Instructions and operands that are newer than the grammar, or than the tools that judge it.

use spirv::Op;
use spirv_inline::{Output, Reason};

use crate::tools::{self, shader};

const UNKNOWN_OPCODE: u32 = 0xFFF0;
const UNKNOWN_LOOP_CONTROL: u32 = 0x4000_0000;

/// `%main` calls `%f`, which calls `%g`, which has a loop. `edit` is given the module's words
/// and the offset of the last instruction with the opcode `op`.
fn inline_edited(op: Op, edit: impl FnOnce(&mut Vec<u32>, usize)) -> Output {
    let mut words = tools::words(&shader(
        "",
        "%f = OpFunction %uint None %unary  %x = OpFunctionParameter %uint
         %f0 = OpLabel  %y = OpFunctionCall %uint %g %x  OpReturnValue %y  OpFunctionEnd
         %g = OpFunction %uint None %unary  %z = OpFunctionParameter %uint
         %g0 = OpLabel  %more = OpIEqual %bool %z %c0  OpBranch %head
         %head = OpLabel  OpLoopMerge %end %head None  OpBranchConditional %more %head %end
         %end = OpLabel  %w = OpIAdd %uint %z %c1  OpReturnValue %w  OpFunctionEnd",
    ));
    let at = last(&words, op as u16);
    edit(&mut words, at);
    spirv_inline::inline(&tools::bytes(&words)).unwrap()
}

fn last(words: &[u32], opcode: u16) -> usize {
    let mut offsets = tools::offsets(words).into_iter();
    offsets.rfind(|&at| words[at] as u16 == opcode).unwrap()
}

fn reasons(output: &Output) -> Vec<Reason> {
    let kept = output.report().kept_calls();
    kept.iter().map(|call| call.reason()).collect()
}

fn with_loop_control(bit: u32, operand: impl FnOnce(&[u32]) -> u32) -> (Output, u32) {
    let mut word = 0;
    let output = inline_edited(Op::LoopMerge, |words, at| {
        word = operand(&words[at..]);
        words[at] += 1 << 16;
        words[at + 3] = bit;
        words.insert(at + 4, word);
    });
    (output, word)
}

#[test]
fn a_loop_control_passes_through_unless_its_operand_could_be_an_id() {
    let merge_label = |merge: &[u32]| merge[1];
    let multiple_wait_queues = 0x1000_0000;
    for (bit, (output, operand)) in [
        (
            multiple_wait_queues,
            with_loop_control(multiple_wait_queues, merge_label),
        ),
        (
            UNKNOWN_LOOP_CONTROL,
            with_loop_control(UNKNOWN_LOOP_CONTROL, |_| 2),
        ),
    ] {
        assert_eq!(output.report().inlined_calls(), 2);
        let mut words = tools::words(output.bytes());
        let at = last(&words, Op::LoopMerge as u16);
        assert_eq!(words[at + 3..at + 5], [bit, operand]);
        words[at] -= 1 << 16;
        words.splice(at + 3..at + 5, [0]);
        tools::validate(&tools::bytes(&words)).unwrap();
    }
    let (output, _) = with_loop_control(UNKNOWN_LOOP_CONTROL, merge_label);
    assert_eq!(output.report().inlined_calls(), 1);
    assert_eq!(reasons(&output), [Reason::UnknownInstruction]);
    let detail = output.report().kept_calls()[0].detail().unwrap();
    assert!(
        detail.contains("OpLoopMerge with an unknown operand at byte"),
        "{detail}"
    );
}

#[test]
fn an_unknown_opcode_keeps_only_the_calls_to_its_function() {
    for (place, inlined) in [(Op::IAdd, 1), (Op::Return, 2), (Op::TypeFunction, 2)] {
        let unknown = [2 << 16 | UNKNOWN_OPCODE, 0xABCD];
        let output = inline_edited(place, |words, at| drop(words.splice(at..at, unknown)));
        assert_eq!(output.report().inlined_calls(), inlined);
        assert_eq!(
            reasons(&output),
            vec![Reason::UnknownInstruction; 2 - inlined]
        );
        let mut words = tools::words(output.bytes());
        let at = last(&words, UNKNOWN_OPCODE as u16);
        words.drain(at..at + 2);
        tools::validate(&tools::bytes(&words)).unwrap();
    }
}

#[test]
fn a_function_with_an_unknown_terminator_is_left_as_it_is() {
    let output = inline_edited(Op::Return, |words, at| words[at] = 1 << 16 | UNKNOWN_OPCODE);
    assert_eq!(output.report().inlined_calls(), 1);
    assert_eq!(reasons(&output), [Reason::UnknownControlFlow]);
}

#[test]
fn a_recent_instruction_has_its_ids_renamed() {
    let bitcast_extract = 4195;
    let output = inline_edited(Op::IAdd, |words, at| words[at] = 5 << 16 | bitcast_extract);
    assert_eq!(output.report().inlined_calls(), 2);
    let mut words = tools::words(output.bytes());
    let at = last(&words, bitcast_extract as u16);
    words[at] = 5 << 16 | Op::IAdd as u32;
    tools::validate(&tools::bytes(&words)).unwrap();
}
