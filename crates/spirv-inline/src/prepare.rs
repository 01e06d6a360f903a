//! Prepares a function, once, for being expanded any number of times.

use spirv::{Decoration, FunctionParameterAttribute, Op};

use crate::body::{Body, Role};
use crate::globals::Globals;
use crate::input::Input;
use crate::ir::{Inst, Origin};
use crate::parse::Parser;
use crate::{Error, aborts, debug, returns, structure, types};

/// An instruction's word count has 16 bits, and covers its opcode, type and result.
const MAX_PHI_OPERANDS: usize = u16::MAX as usize - 3;

impl Body {
    pub fn prepare(
        input: &Input<'_>,
        globals: &mut Globals,
        function: usize,
        role: Role,
    ) -> Result<Self, Error> {
        let mut body = Parser::parse(input, function, role)?;
        let calls = body.count_calls();
        structure::normalise(input.module, globals, &mut body.blocks);
        body.lost_calls = body.count_calls() < calls;
        match role {
            Role::Caller => debug::hoist_definition(input.module, &mut body.blocks[0]),
            Role::Callee { in_continue } => {
                body.copy_parameters(input, globals);
                if in_continue {
                    aborts::wrap(globals, &mut body.blocks);
                }
                returns::unify(input, globals, &mut body, in_continue)?;
            }
        }
        for block in &body.blocks {
            if block
                .phis
                .iter()
                .any(|phi| phi.operands.len() > MAX_PHI_OPERANDS)
            {
                let function = input.annotations.display_name(body.id);
                return Err(Error::TooManyReturns { function });
            }
            body.depth = body.depth.max(block.nesting.depth);
            body.locals.insert(block.label);
            body.locals
                .extend(block.instructions().map(|inst| inst.result));
        }
        body.locals.remove(&0);
        Ok(body)
    }

    fn count_calls(&self) -> usize {
        self.blocks
            .iter()
            .flat_map(|block| &block.body)
            .filter(|inst| inst.is_call())
            .count()
    }

    /// Copies the arguments of parameters that mean more than "this id stands for that one".
    fn copy_parameters(&mut self, input: &Input<'_>, globals: &mut Globals) {
        let mut prologue = Vec::new();
        for parameter in &mut self.parameters {
            let (id, value_type) = (parameter.result, parameter.result_type);
            let by_value = input
                .annotations
                .decorations(id, Decoration::FuncParamAttr)
                .any(|raw| raw.word(3) == FunctionParameterAttribute::ByVal as u32);
            if by_value {
                // The callee owns a private copy of what the argument points to.
                parameter.result = globals.fresh();
                prologue.push(Inst::variable(value_type, id).with_origin(Origin::Value(id)));
                prologue.push(Inst::new(Op::CopyMemory, &[id, parameter.result]));
            } else if input.annotations.has(id, Decoration::NonUniform)
                && !types::is_pointer(input.module, value_type)
            {
                parameter.result = globals.fresh();
                let copy = Inst::value(Op::CopyObject, value_type, id, &[parameter.result]);
                prologue.push(copy.with_origin(Origin::Value(id)));
            }
        }
        self.blocks[0].body.splice(0..0, prologue);
    }
}
