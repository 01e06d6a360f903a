//! Cuts a function into blocks of decoded instructions.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::body::{Body, Role};
use crate::debug::{self, DebugOp};
use crate::grammar::{self, Gap};
use crate::input::Input;
use crate::ir::{Block, Id, Inst, Location};
use crate::module::Raw;
use crate::{Error, structure};

pub(crate) struct Parser<'a> {
    input: &'a Input<'a>,
    role: Role,
    body: Body,
    open: Option<Block>,
    location: Location,
    /// The offset of each finished block's terminator.
    terminators: Vec<usize>,
}

impl<'a> Parser<'a> {
    pub fn parse(input: &'a Input<'a>, function: usize, role: Role) -> Result<Body, Error> {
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
