//! Lines, scopes, inlined-at chains and variable locations.

use spirv_inline::Options;

use crate::tools::{Inlined, case, compile, inline, inline_with};

const NESTED: &str = "#version 450
layout(binding = 0) buffer B { uint d[]; };
uint inner(uint x) { return x * 3u; }
uint outer(uint x) { return inner(x) ^ 5u; }
void main() { d[0] = outer(d[1]) - 7u; }
";

/// The words of the last line with `marker` before the only instruction `op`.
fn in_force<'a>(inlined: &'a Inlined, op: &str, marker: &str) -> Vec<&'a str> {
    assert_eq!(inlined.count(op), 1);
    let before = inlined.text.split(op).next().unwrap();
    before
        .lines()
        .rfind(|line| line.contains(marker))
        .unwrap()
        .split(' ')
        .collect()
}

/// The functions of the scope in force at `op`, from the inside out, with each call's line.
fn call_stack(inlined: &Inlined, op: &str) -> String {
    let name = |scope: &str| inlined.definition(inlined.definition(scope)[4])[1].replace('"', "");
    let scope = in_force(inlined, op, "DebugScope");
    let (mut stack, mut next) = (name(scope[6]), scope.get(7).copied());
    while let Some(link) = next.map(|id| inlined.definition(id)) {
        stack += &format!(" < {}:{}", name(link[5]), inlined.definition(link[4])[2]);
        next = link.get(6).copied();
    }
    stack
}

#[test]
fn each_instruction_keeps_its_line() {
    let inlined = inline(&compile("comp", "-g", NESTED));
    for (op, line) in [("OpIMul", "3"), ("OpBitwiseXor", "4"), ("OpISub", "5")] {
        assert_eq!(in_force(&inlined, op, "Line")[2], line);
    }
}

#[test]
fn scopes_chain_through_every_call_however_the_inlining_is_staged() {
    let module = compile("comp", "-gVS", NESTED);
    let staged = |first| {
        inline(
            inline_with(&module, &Options::new().function(first))
                .output
                .bytes(),
        )
    };
    for inlined in [inline(&module), staged("inner"), staged("outer")] {
        assert_eq!(call_stack(&inlined, "OpIMul"), "inner < outer:4 < main:5");
        assert_eq!(call_stack(&inlined, "OpBitwiseXor"), "outer < main:5");
        assert_eq!(call_stack(&inlined, "OpISub"), "main");
        assert_eq!(in_force(&inlined, "OpISub", "DebugLine")[7], "%uint_5");
        assert_eq!(inlined.count("DebugFunctionDefinition"), 1);
    }
}

#[test]
fn a_parameter_passed_by_value_becomes_a_debug_value() {
    let inlined = inline(&case("const_param_debug.comp", "-gVS"));
    let values = inlined.lines("DebugValue");
    assert_eq!(values.len(), 1);
    assert_eq!(
        inlined.definition(values[0].split(' ').nth(7).unwrap())[0],
        "OpLoad"
    );
}

#[test]
fn any_version_of_the_shader_debug_set_is_understood() {
    let renumber = |module: &[u8]| {
        let name = b"DebugInfo.100";
        let start = module
            .windows(name.len())
            .position(|window| window == name)
            .unwrap();
        let mut module = module.to_vec();
        module[start + name.len() - 1] = b'7';
        module
    };
    let module = compile("comp", "-gVS", NESTED);
    let expected = renumber(inline(&module).output.bytes());
    assert_eq!(
        spirv_inline::inline(&renumber(&module)).unwrap().bytes(),
        expected
    );
}

#[test]
fn opencl_debug_information_outlives_the_function() {
    let inlined = inline(&case("opencl_debug.spvasm", ""));
    assert_eq!(inlined.count("OpFunctionEnd"), 1);
    assert_eq!(inlined.count("DebugInfoNone"), 1);
    assert_eq!(inlined.count("DebugInlinedAt 77"), 1);
    assert_eq!(inlined.count("DebugOperation Deref"), 1);
    assert_eq!(inlined.count("DebugValue"), 1);
}
