//! Cuts a function into blocks of decoded instructions.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::body::{Body, Role};
use crate::debug::{self, DebugOp};
use crate::decode::decode;
use crate::grammar::{self, ExtSet};
use crate::input::Input;
use crate::ir::{Block, Id, Inst, Location};
use crate::raw::Raw;
use crate::{Error, structure};

pub(crate) struct Parser<'a> {
    input: &'a Input<'a>,
    role: Role,
    body: Body,
    open: Option<Block>,
    location: Location,
    /// Debug instructions met outside any block, which move into the next one.
    strays: Vec<Inst>,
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
            strays: Vec::new(),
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
        let (inst, gap) = decode(self.input.module, raw);
        let inst = inst.at(self.location);
        self.body.has_unknown |= gap.is_some();
        let misplaced = |problem| Err(Error::malformed(raw.offset, problem));
        let Some(mut block) = self.open.take() else {
            match inst.op {
                Op::Function | Op::FunctionEnd => {}
                Op::FunctionParameter => self.body.parameters.push(inst),
                Op::Label => self.open_block(raw, inst.result),
                _ if self.is_debug(&inst) => self.stray(inst),
                _ => return misplaced("an instruction is outside any block"),
            }
            return Ok(());
        };
        // They may describe the block's variables, and so follow them.
        if !inst.is_variable() {
            block.body.append(&mut self.strays);
        }
        match inst.op {
            Op::Label | Op::FunctionEnd => return misplaced("a block has no known terminator"),
            _ if grammar::is_terminator(&inst) => {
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

    fn is_debug(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            && matches!(
                self.input.module.ext_set(inst.operand(0)),
                ExtSet::ShaderDebug | ExtSet::OpenClDebug | ExtSet::NonSemantic
            )
    }

    fn stray(&mut self, inst: Inst) {
        if self.role == Role::Caller && self.body.blocks.is_empty() {
            self.body.preamble.push(inst.result);
        } else {
            self.strays.push(inst);
        }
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
