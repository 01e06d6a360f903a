//! Random shaders stay valid, and compute the same values on a real driver.
//!
//! `SPIRV_INLINE_SEEDS=100..900` tries other seeds.

use std::ops::Range;

use spirv_inline::Options;

use crate::{generate, tools, vulkan};

/// Turns glslang's loads and stores into phis, values that outlive their loops, and loop
/// headers that hold calls.
const TO_SSA: &str = "--ssa-rewrite --eliminate-dead-code-aggressive --merge-blocks \
                      --redundancy-elimination";

fn seeds() -> Range<u64> {
    let text = std::env::var("SPIRV_INLINE_SEEDS").unwrap_or_else(|_| "0..40".into());
    let (start, end) = text.split_once("..").expect("a range such as 0..40");
    start.parse().unwrap()..end.parse().unwrap()
}

fn inline_validly(seed: u64, module: &[u8], options: &Options) -> Vec<u8> {
    let output = spirv_inline::inline_with(module, options).unwrap();
    tools::validate(output.bytes()).unwrap_or_else(|log| panic!("seed {seed}: {log}"));
    assert!(output.report().inlined_calls() > 0, "seed {seed}");
    output.into_bytes()
}

fn check_same_values(build: impl Fn(&str) -> Vec<u8>) {
    for seed in seeds() {
        let before = build(&generate::shader(seed));
        let after = inline_validly(seed, &before, &Options::new());
        assert!(
            !tools::disassemble(&after).contains("OpFunctionCall"),
            "seed {seed}"
        );
        let mut rng = fastrand::Rng::with_seed(seed);
        let input: Vec<u32> = (0..vulkan::ELEMENTS).map(|_| rng.u32(..)).collect();
        let expected = vulkan::run(&before, &input);
        assert_ne!(expected, input, "seed {seed}");
        assert_eq!(vulkan::run(&after, &input), expected, "seed {seed}");
    }
}

#[test]
fn glslang_output_computes_the_same_values() {
    check_same_values(|source| tools::compile("comp", "", source));
}

#[test]
fn ssa_form_computes_the_same_values() {
    check_same_values(|source| tools::optimise(TO_SSA, &tools::compile("comp", "", source)));
}

fn check_two_steps(seed: u64, module: &[u8]) {
    // glslang leaves out the functions that nothing calls.
    let text = tools::disassemble(module);
    let names = ["f0", "f2"]
        .into_iter()
        .filter(|name| text.contains(&format!("%{name}_")));
    let options = names.fold(Options::new().function("main"), Options::function);
    let partial = spirv_inline::inline_with(module, &options.keep_dead_functions(true)).unwrap();
    tools::validate(partial.bytes()).unwrap_or_else(|log| panic!("seed {seed}: {log}"));
    inline_validly(seed, partial.bytes(), &Options::new());
}

#[test]
fn builds_with_lines_stay_valid_when_inlined_in_two_steps() {
    for seed in seeds().step_by(2) {
        check_two_steps(seed, &tools::compile("comp", "-g", &generate::shader(seed)));
    }
}

#[test]
fn builds_with_scopes_stay_valid_when_inlined_in_two_steps() {
    // With -gVS, glslang 12 itself crashes on most of these shaders, so look further for inputs.
    const WANTED: usize = 12;
    let compile = |seed| {
        Some((
            seed,
            tools::try_compile("comp", "-gVS", &generate::shader(seed)).ok()?,
        ))
    };
    let modules: Vec<_> = (seeds().start..)
        .take(300)
        .filter_map(compile)
        .take(WANTED)
        .collect();
    assert_eq!(modules.len(), WANTED);
    for (seed, module) in modules {
        check_two_steps(seed, &module);
    }
}
