//! Source-level debug information: `NonSemantic.Shader.DebugInfo` and `OpenCL.DebugInfo.100`.
//!
//! The two sets number their instructions alike. Where the second has a literal, the first has
//! the id of a constant.

use rustc_hash::FxHashMap;
pub(crate) use spirv::NonsemanticShaderDebuginfo100Op as DebugOp;
use spirv::Op;

use crate::globals::Globals;
use crate::grammar::ExtSet;
use crate::ir::{Block, Id, Inst, Location, Operand};
use crate::module::{HEADER_WORDS, Module};
use crate::raw::Raw;
use crate::types;

// Word indices in an `OpExtInst`.
pub(crate) const TYPE: usize = 1;
pub(crate) const RESULT: usize = 2;
pub(crate) const SET: usize = 3;
const NUMBER: usize = 4;
pub(crate) const OPERANDS: usize = 5;
/// The `Function` operand of OpenCL's `DebugFunction`.
pub(crate) const DESCRIBED_FUNCTION: usize = OPERANDS + 9;

const DEREF_OPERATION: u32 = 0;

fn classify(module: &Module, op: Op, set: Id, number: u32) -> Option<DebugOp> {
    let is_debug = matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
        && matches!(
            module.ext_set(set),
            ExtSet::ShaderDebug | ExtSet::OpenClDebug
        );
    DebugOp::from_u32(number).filter(|_| is_debug)
}

pub(crate) fn op_of(module: &Module, raw: Raw<'_>) -> Option<DebugOp> {
    classify(module, raw.op(), raw.word(SET), raw.word(NUMBER))
}

pub(crate) fn op_of_inst(module: &Module, inst: &Inst) -> Option<DebugOp> {
    classify(module, inst.op, inst.operand(0), inst.operand(1))
}

/// The function that an OpenCL `DebugFunction` describes, or zero for any other instruction.
pub(crate) fn described_function(module: &Module, raw: Raw<'_>) -> Id {
    match (op_of(module, raw), module.ext_set(raw.word(SET))) {
        (Some(DebugOp::DebugFunction), ExtSet::OpenClDebug) => raw.word(DESCRIBED_FUNCTION),
        _ => 0,
    }
}

/// `DebugFunctionDefinition` must stay in the entry block, so it moves ahead of any call.
pub(crate) fn hoist_definition(module: &Module, entry: &mut Block) {
    let is_definition = |inst| op_of_inst(module, inst) == Some(DebugOp::DebugFunctionDefinition);
    if let Some(call) = entry.body.iter().position(Inst::is_call)
        && let Some(distance) = entry.body[call..].iter().position(is_definition)
    {
        entry.body[call..=call + distance].rotate_right(1);
    }
}

/// Turns a `DebugDeclare` of a parameter into a `DebugValue` of the argument.
pub(crate) fn declare_to_value(
    module: &Module,
    globals: &mut Globals,
    declare: &mut Inst,
    parameter_type: Id,
) {
    const EXPRESSION: usize = 4;
    declare.operands[1] = Operand::Literal(DebugOp::DebugValue as u32);
    let expression = module.definition(declare.operand(EXPRESSION));
    if let Some(expression) = expression.filter(|_| types::is_pointer(module, parameter_type)) {
        // The source variable is what the pointer points to.
        let (void, set) = (declare.result_type, declare.operand(0));
        let deref = number(module, globals, set, DEREF_OPERATION);
        let deref = globals.intern(
            Op::ExtInst,
            void,
            &[set, DebugOp::DebugOperation as u32, deref],
        );
        let mut operands = vec![set, DebugOp::DebugExpression as u32, deref];
        operands.extend_from_slice(expression.words_from(OPERANDS));
        declare.operands[EXPRESSION] = Operand::Id(globals.intern(Op::ExtInst, void, &operands));
    }
}

/// A number, in the form that `set` takes it.
fn number(module: &Module, globals: &mut Globals, set: Id, value: u32) -> u32 {
    match module.ext_set(set) {
        ExtSet::ShaderDebug => globals.uint(value),
        _ => value,
    }
}

/// The `DebugFunction` of each function that has one.
pub(crate) fn function_scopes(module: &Module) -> FxHashMap<Id, Id> {
    let all = module.instructions(HEADER_WORDS..module.words.len());
    all.filter_map(|raw| match op_of(module, raw)? {
        DebugOp::DebugFunctionDefinition => Some((raw.word(OPERANDS + 1), raw.word(OPERANDS))),
        DebugOp::DebugFunction => Some((described_function(module, raw), raw.word(RESULT))),
        _ => None,
    })
    .collect()
}

/// The chain of calls that led to one copy of a function.
#[derive(Default)]
pub(crate) struct InlinedAt {
    /// The `DebugInlinedAt` of the innermost call, or zero.
    call: Id,
    /// Copies of the chains that the function already had, extended to end in `call`.
    extended: FxHashMap<Id, Id>,
}

impl InlinedAt {
    /// The chain for a call made from this copy. `function_scope` serves if the call has no scope.
    pub fn of_call(
        &mut self,
        module: &Module,
        globals: &mut Globals,
        location: Location,
        function_scope: Option<Id>,
    ) -> Self {
        let (scope, outer) = match location.scope {
            0 => (function_scope.unwrap_or(0), self.call),
            offset => {
                let scope = module.at(offset);
                (
                    scope.word(OPERANDS),
                    self.extend(module, globals, scope.word(OPERANDS + 1)),
                )
            }
        };
        let Some(definition) = module.definition(scope) else {
            return Self {
                call: outer,
                ..Self::default()
            };
        };
        let set = definition.word(SET);
        let line = match (location.debug_line, location.line) {
            (0, 0) => number(module, globals, set, 0),
            (0, line) => number(module, globals, set, module.at(line).word(2)),
            (debug_line, _) => module.at(debug_line).word(OPERANDS + 1),
        };
        Self {
            call: link(globals, definition, line, scope, outer),
            ..Self::default()
        }
    }

    /// What the `Inlined At` operand `chain` (zero if absent) becomes in this copy.
    pub fn extend(&mut self, module: &Module, globals: &mut Globals, chain: Id) -> Id {
        if self.call == 0 {
            return chain;
        }
        let mut pending = Vec::new();
        let mut next = chain;
        while !self.extended.contains_key(&next)
            && let Some(raw) = module.definition(next)
        {
            // Marked at once, so that a cyclic chain ends.
            self.extended.insert(next, self.call);
            pending.push((next, raw));
            next = raw.word(OPERANDS + 2);
        }
        let mut outer = self.extended.get(&next).copied().unwrap_or(self.call);
        for (id, raw) in pending.into_iter().rev() {
            outer = link(
                globals,
                raw,
                raw.word(OPERANDS),
                raw.word(OPERANDS + 1),
                outer,
            );
            self.extended.insert(id, outer);
        }
        outer
    }
}

/// Declares a `DebugInlinedAt` in the same instruction set as `model`.
fn link(globals: &mut Globals, model: Raw<'_>, line: u32, scope: Id, outer: Id) -> Id {
    let operands = [
        model.word(SET),
        DebugOp::DebugInlinedAt as u32,
        line,
        scope,
        outer,
    ];
    let count = operands.len() - usize::from(outer == 0);
    globals.append(Op::ExtInst, model.word(TYPE), &operands[..count])
}
