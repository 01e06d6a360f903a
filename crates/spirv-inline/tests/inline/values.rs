//! Variables, returned values, names and decorations.

use crate::tools::{assemble, case, check_values, disassemble, inline, shader};

#[test]
fn an_initialiser_runs_at_every_call() {
    let functions = "
        %f = OpFunction %uint None %unary  %x = OpFunctionParameter %uint
        %f0 = OpLabel  OpBranch %loop
        %loop = OpLabel  %v = OpPhi %uint %x %f0 %w %loop  %w = OpFunctionCall %uint %g %v
              %more = OpULessThan %bool %w %c99
              OpLoopMerge %end %loop None  OpBranchConditional %more %loop %end
        %end = OpLabel  OpReturnValue %w  OpFunctionEnd
        %g = OpFunction %uint None %unary  %y = OpFunctionParameter %uint
        %g0 = OpLabel  %step = OpVariable %local_ptr Function %c3
              %old = OpLoad %uint %step  OpStore %step %c9
              %sum = OpIAdd %uint %y %old  OpReturnValue %sum  OpFunctionEnd";
    check_values(&shader("", functions), |x| 99 + x % 3);
}

#[test]
fn names_and_decorations_follow_each_copy() {
    let annotations = r#"OpName %sum "sum"  OpName %g "g"  OpName %y "y"  OpName %g0 "start"
        OpDecorate %group RelaxedPrecision
        %group = OpDecorationGroup  OpGroupDecorate %group %sum %main_old"#;
    let functions = "
        %f = OpFunction %uint None %unary  %x = OpFunctionParameter %uint
        %f0 = OpLabel  %a = OpFunctionCall %uint %g %x  %b = OpFunctionCall %uint %g %a
              OpReturnValue %b  OpFunctionEnd
        %g = OpFunction %uint None %unary  %y = OpFunctionParameter %uint
        %g0 = OpLabel  %sum = OpIAdd %uint %y %c1  OpReturnValue %sum  OpFunctionEnd";
    let inlined = check_values(&shader(annotations, functions), |x| x + 2);
    assert_eq!(
        inlined.lines("OpName"),
        [r#"OpName %sum "sum""#, r#"OpName %sum_0 "sum""#]
    );
    let groups = inlined.lines("OpGroupDecorate");
    assert_eq!(groups.len(), 3);
    assert!(
        groups[1].ends_with(" %sum") && groups[2].ends_with(" %sum_0"),
        "{groups:?}"
    );
}

#[test]
fn a_decoration_on_the_call_stays_on_its_result_alone() {
    let inlined = inline(&case("call_decoration.spvasm", ""));
    let target = inlined.lines("RelaxedPrecision")[0]
        .split(' ')
        .nth(1)
        .unwrap();
    assert_eq!(
        inlined.definition(target),
        ["OpCopyObject", "%uint", "%uint_1"]
    );
}

#[test]
fn a_non_uniform_parameter_stays_non_uniform() {
    let functions = "%f = OpFunction %uint None %unary  %x = OpFunctionParameter %uint
        %f0 = OpLabel  OpReturnValue %x  OpFunctionEnd";
    let text = disassemble(&shader("OpDecorate %x NonUniform", functions));
    let features = r#"OpCapability ShaderNonUniform  OpExtension "SPV_EXT_descriptor_indexing""#;
    let text = text.replace("OpMemoryModel", &format!("{features} OpMemoryModel"));
    let inlined = inline(&assemble(&text));
    let target = inlined.lines(" NonUniform")[0].split(' ').nth(1).unwrap();
    assert_eq!(inlined.definition(target)[0], "OpCopyObject");
}

#[test]
fn physical_pointers_return_by_phi_and_locals_keep_their_aliasing() {
    let inlined = inline(&case("pointers.spvasm", ""));
    assert_eq!(inlined.count("OpPhi %_ptr_PhysicalStorageBuffer"), 1);
    assert_eq!(inlined.count("OpVariable"), 1);
    assert_eq!(inlined.count("AliasedPointer"), 1);
    assert_eq!(inlined.count("Aligned 16"), 1);
}

#[test]
fn images_stay_out_of_phis_and_in_the_block_of_their_use() {
    let inlined = inline(&case("images.spvasm", ""));
    // Two copies of the function that returns an image, and one image that outlives a loop.
    assert_eq!(inlined.count("OpVariable %_ptr_Function"), 3);
    assert_eq!(
        inlined.count("RelaxedPrecision"),
        inlined.count("= OpSampledImage")
    );
    let last_block = inlined.text.rsplit("OpLabel").next().unwrap();
    assert!(last_block.contains("= OpSampledImage") && last_block.contains("= OpImage "));
}
