//! Whole modules: versions, byte orders, selection, and the calls that stay.

use spirv_inline::{Options, Reason};

use crate::tools::{self, case, inline, inline_with};

pub const NAMES: [&str; 15] = [
    "call_decoration.spvasm",
    "const_param_debug.comp",
    "declare_before_label.spvasm",
    "discard_in_step.frag",
    "early_return.comp",
    "exported_callee.spvasm",
    "images.spvasm",
    "initialiser.spvasm",
    "kernel.spvasm",
    "kill_in_continue.frag",
    "opaque.frag",
    "opencl_debug.spvasm",
    "pointers.spvasm",
    "recursion.spvasm",
    "variable_pointers.spvasm",
];

#[test]
fn every_case_is_valid_with_and_without_debug_information() {
    for name in NAMES {
        let builds = if name.ends_with("spvasm") {
            &[""][..]
        } else {
            &["", "-g", "-gVS"]
        };
        for flags in builds {
            let inlined = inline(&case(name, flags));
            let kept = inlined
                .output
                .report()
                .kept_calls()
                .iter()
                .map(|call| call.count());
            assert_eq!(
                inlined.count("OpFunctionCall"),
                kept.sum(),
                "{name} {flags}"
            );
            let again = spirv_inline::inline(inlined.output.bytes()).unwrap();
            assert_eq!(again.bytes(), inlined.output.bytes(), "{name} {flags}");
        }
    }
}

#[test]
fn every_version_is_read_and_kept() {
    for minor in 0..=6 {
        let module = case("early_return.comp", &format!("--target-env spirv1.{minor}"));
        let inlined = inline(&module);
        assert_eq!(inlined.count("OpFunctionCall"), 0);
        assert_eq!(
            tools::words(inlined.output.bytes())[1],
            0x1_0000 | minor << 8
        );
    }
}

#[test]
fn big_endian_input_gives_big_endian_output() {
    let swap = |module: &[u8]| {
        tools::words(module)
            .iter()
            .flat_map(|w| w.to_be_bytes())
            .collect()
    };
    let module = case("const_param_debug.comp", "-gVS");
    let (swapped, expected): (Vec<u8>, Vec<u8>) =
        (swap(&module), swap(inline(&module).output.bytes()));
    assert_eq!(spirv_inline::inline(&swapped).unwrap().bytes(), expected);
}

#[test]
fn recursion_stays_and_the_output_equals_the_input() {
    let module = case("recursion.spvasm", "");
    let inlined = inline(&module);
    assert_eq!(inlined.output.bytes(), module);
    assert_eq!(inlined.reasons(), [Reason::Recursive; 3]);
}

#[test]
fn dont_inline_stays_but_its_own_calls_are_inlined() {
    let inlined = inline(&tools::shader(
        "",
        "%f = OpFunction %uint DontInline %unary  %x = OpFunctionParameter %uint
         %f0 = OpLabel  %y = OpFunctionCall %uint %g %x  OpReturnValue %y  OpFunctionEnd
         %g = OpFunction %uint None %unary  %z = OpFunctionParameter %uint
         %g0 = OpLabel  OpReturnValue %z  OpFunctionEnd",
    ));
    assert_eq!(inlined.reasons(), [Reason::DontInline]);
    assert_eq!(inlined.count("OpFunctionEnd"), 2);
}

#[test]
fn kernels_keep_imports_and_copy_by_value_arguments() {
    let inlined = inline(&case("kernel.spvasm", ""));
    assert_eq!(inlined.reasons(), [Reason::Imported]);
    assert_eq!(inlined.output.report().kept_calls()[0].callee(), "external");
    let [copy] = inlined.lines("OpCopyMemory")[..] else {
        panic!("{}", inlined.text);
    };
    let variable = copy.split(' ').nth(1).unwrap();
    assert_eq!(inlined.count(&format!("{variable} Alignment 32")), 1);
    assert_eq!(inlined.count("OpSelectionMerge"), 0);
    // These literals equal ids of the callee, and must not be renamed.
    assert!(inlined.lines("vloadn")[0].ends_with(" 4"));
    assert!(inlined.lines("OpSwitch")[0].contains(" 4294967316 "));
}

#[test]
fn an_exported_function_stays_and_its_linkage_is_not_copied() {
    let inlined = inline(&case("exported_callee.spvasm", ""));
    assert_eq!(inlined.count("OpFunctionCall"), 0);
    assert_eq!(inlined.count("OpFunctionEnd"), 2);
    assert_eq!(inlined.count("LinkageAttributes"), 1);
}

#[test]
fn only_a_wrapper_around_the_discard_stays_in_a_continue_construct() {
    for (name, calls) in [("kill_in_continue.frag", 2), ("discard_in_step.frag", 1)] {
        let inlined = inline(&case(name, ""));
        assert_eq!(inlined.reasons(), [Reason::AbortInContinue]);
        assert_eq!(inlined.output.report().inlined_calls(), calls);
        assert_eq!(inlined.count("OpFunctionParameter"), 0);
        let ending: Vec<&str> = inlined.text.lines().rev().take(4).collect();
        assert_eq!(ending[..2], ["OpFunctionEnd", "OpKill"]);
        let wrapper = ending[3].split_once(" = OpFunction ").unwrap().0;
        assert_eq!(inlined.count(&format!("OpFunctionCall %void {wrapper}")), 1);
    }
}

#[test]
fn debug_instructions_before_the_first_label_follow_the_code() {
    let module = case("declare_before_label.spvasm", "");
    let inlined = inline(&module);
    assert_eq!(inlined.count("OpFunctionEnd"), 1);
    let variable = inlined.lines("OpVariable")[0].split(' ').next().unwrap();
    assert!(inlined.lines("DebugDeclare")[0].contains(&format!(" {variable} ")));

    // The same in a function that stays and is rewritten.
    let text = std::fs::read_to_string(tools::case_path("declare_before_label.spvasm")).unwrap();
    let text = text
        .replace(
            "%use = OpFunction %void None",
            "%use = OpFunction %void DontInline",
        )
        .replace("OpStore", "%c = OpFunctionCall %void %leaf\nOpStore")
        + "%leaf = OpFunction %void None %fv  %l0 = OpLabel  OpReturn  OpFunctionEnd";
    let inlined = inline(&tools::assemble(&text));
    assert_eq!(inlined.output.report().inlined_calls(), 1);
    assert_eq!(inlined.count("DebugDeclare"), 1);
}

#[test]
fn a_kill_deeper_under_a_continue_construct_is_wrapped_too() {
    let source = "#version 450
        layout(location = 0) in float a; layout(location = 0) out float o;
        void check() { if (a > 2.) discard; }
        int next(int i) { check(); if (i > 3) return i + 2; else return i + 1; }
        void main() { o = 0.; for (int i = 0; i < 9; i = next(i)) o += a; }";
    for (version, terminator) in [("1.0", "OpKill"), ("1.6", "OpTerminateInvocation")] {
        let inlined = inline(&tools::compile(
            "frag",
            &format!("--target-env spirv{version}"),
            source,
        ));
        assert_eq!(inlined.count(terminator), 1);
        assert_eq!(inlined.reasons(), [Reason::AbortInContinue]);
        assert_eq!(inlined.output.report().inlined_calls(), 2);
    }
}

#[test]
fn options_select_calls() {
    let module = case("opaque.frag", "");
    let remaining = |options: Options| {
        let inlined = inline_with(&module, &options);
        let calls = inlined.output.report().kept_calls().iter();
        let names = calls.map(|call| call.callee().split('(').next().unwrap());
        (
            names.collect::<Vec<_>>().join(" "),
            inlined.count("OpFunctionEnd"),
        )
    };
    assert_eq!(remaining(Options::new()), (String::new(), 1));
    assert_eq!(
        remaining(Options::new().opaque_only(true)),
        ("twice".into(), 2)
    );
    assert_eq!(
        remaining(Options::new().function("twice")),
        ("fetch".into(), 2)
    );
    assert_eq!(
        remaining(Options::new().function("twice(vf4;").function("fetch")),
        (String::new(), 1)
    );
    assert_eq!(
        remaining(Options::new().keep_dead_functions(true)),
        (String::new(), 3)
    );
    let error = spirv_inline::inline_with(&module, &Options::new().function("twic")).unwrap_err();
    assert!(error.to_string().contains("`twice(vf4;`"), "{error}");
}
