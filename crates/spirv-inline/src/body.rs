//! Parses a function into blocks and prepares it, once, for being expanded any number of times.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, FunctionParameterAttribute, Op};

use crate::debug::{self, DebugOp};
use crate::globals::Globals;
use crate::grammar::{self, Gap};
use crate::ir::{Block, Id, Inst, Location, Origin};
use crate::module::Raw;
use crate::pass::Input;
use crate::{Error, returns, structure, types};

/// An instruction's word count has 16 bits, and covers its opcode, type and result.
const MAX_PHI_OPERANDS: usize = u16::MAX as usize - 3;

/// What a function is being prepared for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    /// It stays a function and keeps its ids.
    Caller,
    /// It is copied into a caller. Its only return ends its last block.
    Callee { in_continue: bool },
}

#[derive(Default)]
pub(crate) struct Body {
    pub id: Id,
    pub return_type: Id,
    pub parameters: Vec<Inst>,
    /// In structured order: each construct is contiguous, and ends before its merge block.
    pub blocks: Vec<Block>,
    /// Every id that the blocks define.
    pub locals: FxHashSet<Id>,
    /// The deepest nesting of any block.
    pub depth: usize,
    /// The offset of the first label, and the `OpLine` in force there.
    pub entry: usize,
    pub entry_line: usize,
    /// Some instruction's ids are unknown, so no id that it might use can be replaced.
    pub has_unknown: bool,
    /// Calls were dropped along with unreachable blocks.
    pub lost_calls: bool,
}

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
                returns::unify(input, globals, &mut body, in_continue);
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
                prologue.push(Inst::variable(value_type, id));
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

struct Parser<'a> {
    input: &'a Input<'a>,
    role: Role,
    body: Body,
    open: Option<Block>,
    location: Location,
    /// The offset of each finished block's terminator.
    terminators: Vec<usize>,
}

impl<'a> Parser<'a> {
    fn parse(input: &'a Input<'a>, function: usize, role: Role) -> Result<Body, Error> {
        let function = &input.module.functions[function];
        let return_type = input.module.type_of(function.id);
        let mut parser = Self {
            input,
            role,
            body: Body {
                id: function.id,
                return_type,
                ..Body::default()
            },
            open: None,
            location: Location::default(),
            terminators: Vec::new(),
        };
        for raw in input.module.instructions(function.span.clone()) {
            if !parser.track_location(raw) {
                parser.instruction(raw)?;
            }
        }
        if parser.body.blocks.is_empty() {
            return Err(Error::malformed(
                function.header,
                "the function has no blocks",
            ));
        }
        parser.check_targets()?;
        Ok(parser.body)
    }

    /// Takes in an instruction that only sets the source position.
    fn track_location(&mut self, raw: Raw<'_>) -> bool {
        match (raw.op(), debug::op_of(self.input.module, raw)) {
            (Op::Line, _) => self.location.line = raw.offset,
            (Op::NoLine, _) => self.location.line = 0,
            (_, Some(DebugOp::DebugLine)) => self.location.debug_line = raw.offset,
            (_, Some(DebugOp::DebugNoLine)) => self.location.debug_line = 0,
            (_, Some(DebugOp::DebugScope)) => self.location.scope = raw.offset,
            (_, Some(DebugOp::DebugNoScope)) => self.location.scope = 0,
            // A copy of the body does not define the function.
            (_, Some(DebugOp::DebugFunctionDefinition)) => return self.role != Role::Caller,
            _ => return false,
        }
        true
    }

    fn instruction(&mut self, raw: Raw<'_>) -> Result<(), Error> {
        let inst = self.decode(raw)?.at(self.location);
        let misplaced = |problem| Err(Error::malformed(raw.offset, problem));
        let Some(mut block) = self.open.take() else {
            match inst.op {
                Op::Function | Op::FunctionEnd => {}
                Op::FunctionParameter => self.body.parameters.push(inst),
                Op::Label => self.open_block(raw, inst.result),
                _ => return misplaced("an instruction is outside any block"),
            }
            return Ok(());
        };
        match inst.op {
            Op::Label | Op::FunctionEnd => return misplaced("a block has no known terminator"),
            op if rspirv::grammar::reflect::is_block_terminator(op) => {
                block.terminator = inst;
                self.body.blocks.push(block);
                self.terminators.push(raw.offset);
                self.location = Location::default();
                return Ok(());
            }
            _ if block.merge.is_some() => return misplaced("a merge is not followed by a branch"),
            Op::Phi => block.phis.push(inst),
            Op::SelectionMerge | Op::LoopMerge => block.merge = Some(inst),
            _ => block.body.push(inst),
        }
        self.open = Some(block);
        Ok(())
    }

    fn open_block(&mut self, raw: Raw<'_>, label: Id) {
        if self.body.blocks.is_empty() {
            self.body.entry = raw.offset;
            self.body.entry_line = self.location.line;
        }
        self.open = Some(Block::new(label, Inst::new(Op::Unreachable, &[])));
    }

    fn decode(&mut self, raw: Raw<'_>) -> Result<Inst, Error> {
        let (inst, gap) = grammar::decode(self.input.module, raw);
        let Some(gap) = gap else {
            return Ok(inst);
        };
        // A caller keeps its ids, so it can hold anything whose control flow is understood.
        let hides_targets = gap == Gap::UnknownOperand && inst.op == Op::Switch;
        if self.role == Role::Caller && !hides_targets {
            self.body.has_unknown = true;
            return Ok(inst);
        }
        Err(Error::UnknownInstruction {
            offset: raw.offset * 4,
            function: self.input.annotations.display_name(self.body.id),
            instruction: gap.describe(raw),
        })
    }

    fn check_targets(&self) -> Result<(), Error> {
        let positions: FxHashMap<Id, usize> = structure::positions(&self.body.blocks);
        for (block, &offset) in self.body.blocks.iter().zip(&self.terminators) {
            for target in block.structural_successors() {
                if positions.get(&target).is_none_or(|&position| position == 0) {
                    let problem = format!("%{target} is not a block that can be branched to");
                    return Err(Error::malformed(offset, problem));
                }
            }
        }
        Ok(())
    }
}
