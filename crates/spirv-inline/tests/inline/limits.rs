//! Growth, ids and nesting meet stated limits.

use spirv_inline::{Error, Options, Reason};

use crate::tools::{self, shader};

/// `%f` and `depth` functions below it. `level` gives the blocks, with `#` for the level's
/// number and `NEXT` for the function below.
fn tower(depth: usize, level: &str) -> Vec<u8> {
    let header =
        "%f# = OpFunction %uint None %unary  %x# = OpFunctionParameter %uint  %l# = OpLabel";
    let functions = (0..=depth).map(|k| {
        let blocks = if k == depth {
            "OpReturnValue %x#"
        } else {
            level
        };
        let text =
            format!("{header} {blocks} OpFunctionEnd\n").replace("NEXT", &format!("%f{}", k + 1));
        text.replace('#', &k.to_string()).replace("%f0 ", "%f ")
    });
    shader("", &functions.collect::<String>())
}

const DOUBLING: &str = "%a# = OpFunctionCall %uint NEXT %x#  %b# = OpFunctionCall %uint NEXT %a#
    OpReturnValue %b#";

#[test]
fn exponential_growth_is_refused_even_if_it_writes_nothing() {
    let error = spirv_inline::inline(&tower(100, DOUBLING)).unwrap_err();
    assert!(
        matches!(
            error,
            Error::TooLarge {
                limit: Options::DEFAULT_MAX_SIZE,
                ..
            }
        ),
        "{error}"
    );
}

#[test]
fn the_size_limit_can_be_set() {
    let module = tower(8, DOUBLING);
    assert_eq!(
        spirv_inline::inline(&module)
            .unwrap()
            .report()
            .inlined_calls(),
        511
    );
    let result = spirv_inline::inline_with(&module, &Options::new().max_size(4096));
    assert!(matches!(result, Err(Error::TooLarge { .. })));
}

#[test]
fn ids_do_not_overflow() {
    let mut words = tools::words(&tools::case("early_return.comp", ""));
    for limit in [Options::DEFAULT_MAX_ID_BOUND, u32::MAX] {
        for room in 0..12 {
            words[3] = limit - room;
            let options = Options::new().max_id_bound(limit);
            let result = spirv_inline::inline_with(&tools::bytes(&words), &options);
            assert!(
                matches!(result, Err(Error::IdOverflow { .. })),
                "{limit} - {room}"
            );
        }
    }
}

#[test]
fn a_long_chain_of_calls_needs_no_deep_stack() {
    let level =
        "%a# = OpFunctionCall %uint NEXT %x#  %b# = OpIAdd %uint %a# %c1  OpReturnValue %b#";
    let output = spirv_inline::inline(&tower(30_000, level)).unwrap();
    assert_eq!(output.report().inlined_calls(), 30_001);
    tools::validate(output.bytes()).unwrap();
}

#[test]
fn a_call_stays_where_nesting_would_pass_the_limit() {
    let level = "%c#_ = OpIEqual %bool %x# %c0  OpSelectionMerge %m# None
        OpBranchConditional %c#_ %t# %m#
        %t# = OpLabel  %a# = OpFunctionCall %uint NEXT %x#  OpReturnValue %a#
        %m# = OpLabel  OpReturnValue %x#";
    let output = spirv_inline::inline(&tower(600, level)).unwrap();
    let reasons: Vec<Reason> = output
        .report()
        .kept_calls()
        .iter()
        .map(|call| call.reason())
        .collect();
    assert_eq!(reasons, [Reason::NestingLimit]);
    assert_eq!(output.report().inlined_calls(), 600);
}

#[test]
fn local_variables_do_not_pass_their_limit() {
    let variables: String = (0..600)
        .map(|k| format!("%v{k}_# = OpVariable %local_ptr Function "))
        .collect();
    let result = spirv_inline::inline(&tower(10, &(variables + DOUBLING)));
    assert!(matches!(result, Err(Error::TooManyVariables { .. })));
}

#[test]
fn a_phi_does_not_outgrow_its_word_count() {
    let level = |k| {
        format!(
            "OpBranchConditional %c#_ %r{k} %n{k} %r{k} = OpLabel OpReturnValue %x# %n{k} = OpLabel "
        )
    };
    let blocks: String = (0..33_000).map(level).collect();
    let module = tower(
        1,
        &format!("%c#_ = OpIEqual %bool %x# %c0 {blocks} OpReturnValue %x#"),
    );
    assert!(matches!(
        spirv_inline::inline(&module),
        Err(Error::TooManyReturns { .. })
    ));
}

#[test]
fn phis_for_values_that_outlive_a_loop_count_before_they_are_made() {
    // 20,000 phis of 20,000 pairs each would take gigabytes.
    let repeat = |line: &str| -> String {
        let lines = (0..20_000).map(|k| line.replace('@', &k.to_string()));
        lines.collect()
    };
    let level = [
        "%c#_ = OpIEqual %bool %x# %c0  OpBranch %head
        %head = OpLabel  OpLoopMerge %merge %next None  OpBranch %body  %body = OpLabel ",
        &repeat("%v@ = OpIAdd %uint %x# %c1 "),
        &repeat("OpBranchConditional %c#_ %merge %n@  %n@ = OpLabel "),
        "OpReturnValue %x#  %next = OpLabel  OpBranch %head  %merge = OpLabel ",
        &repeat("%w@ = OpIAdd %uint %v@ %c1 "),
        "OpReturnValue %x#",
    ];
    let result = spirv_inline::inline(&tower(1, &level.concat()));
    assert!(matches!(result, Err(Error::TooLarge { .. })));
}
