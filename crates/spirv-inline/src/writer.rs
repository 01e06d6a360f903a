//! Writes one rewritten function, keeping source positions and block-bound values right.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use crate::annotations::NewAnnotations;
use crate::body::Body;
use crate::debug::{self, DebugOp};
use crate::globals::Globals;
use crate::input::Input;
use crate::ir::{self, Id, Inst, Location, Origin};

/// What the rewritten functions need outside themselves.
pub(crate) struct Additions {
    pub globals: Globals,
    pub annotations: NewAnnotations,
}

impl Additions {
    pub fn size(&self) -> usize {
        self.globals.words.len() + self.annotations.names.len() + self.annotations.decorations.len()
    }
}

pub(crate) struct Writer<'a> {
    input: &'a Input<'a>,
    pub additions: &'a mut Additions,
    /// Everything up to the entry block's last variable.
    head: Vec<u32>,
    head_line: usize,
    code: Vec<u32>,
    /// The label of the block being written.
    pub block: Id,
    /// The source position in force at the end of `code`.
    location: Location,
    inlined_at: Id,
    /// The variables and parameters written so far.
    declarations: FxHashSet<Id>,
    pub variable_count: usize,
    /// Values that may be used only in the block that defines them.
    block_bound: FxHashMap<Id, Inst>,
    /// What stands for each of those in the current block.
    available: FxHashMap<Id, (Id, Id)>,
}

impl<'a> Writer<'a> {
    /// Starts a function with the input's own header, parameters and entry label.
    pub fn new(
        input: &'a Input<'a>,
        additions: &'a mut Additions,
        start: usize,
        body: &Body,
    ) -> Self {
        let block = body.blocks[0].label;
        let parameters = body.parameters.iter().map(|parameter| parameter.result);
        additions.annotations.survivors.extend(
            parameters
                .clone()
                .chain([body.id, block])
                .chain(body.preamble.iter().copied()),
        );
        Self {
            input,
            additions,
            head: input.module.words[start..input.module.at(body.entry).end()].to_vec(),
            head_line: body.entry_line,
            code: Vec::new(),
            block,
            location: Location::default(),
            inlined_at: 0,
            declarations: parameters.collect(),
            variable_count: 0,
            block_bound: FxHashMap::default(),
            available: FxHashMap::default(),
        }
    }

    pub fn finish(mut self) -> Vec<u32> {
        let starts_with_line = self
            .code
            .first()
            .is_some_and(|&word| word as u16 == Op::Line as u16);
        if self.head_line != 0 && !starts_with_line {
            ir::encode(&mut self.head, Op::NoLine, &[]);
        }
        self.head.append(&mut self.code);
        ir::encode(&mut self.head, Op::FunctionEnd, &[]);
        self.head
    }

    pub fn size(&self) -> usize {
        self.head.len() + self.code.len() + self.additions.size()
    }

    pub fn is_declaration(&self, id: Id) -> bool {
        self.declarations.contains(&id) || self.input.module.is_defined_by(id, Op::Variable)
    }

    pub fn label(&mut self, label: Id, origin: Origin) {
        ir::encode(&mut self.code, Op::Label, &[label]);
        self.annotate(origin, label);
        self.block = label;
        self.location = Location::default();
        self.inlined_at = 0;
    }

    pub fn variable(&mut self, variable: &Inst) {
        set_line(
            self.input,
            &mut self.head,
            &mut self.head_line,
            variable.location.line,
        );
        variable.encode(&mut self.head);
        self.annotate(variable.origin, variable.result);
        self.declarations.insert(variable.result);
        self.variable_count += 1;
    }

    /// Writes a phi, and returns the position of its operands for [`Self::patch`].
    pub fn phi(&mut self, phi: &Inst) -> usize {
        // Extended instructions may not precede a phi, so it can have only an `OpLine`.
        set_line(
            self.input,
            &mut self.code,
            &mut self.location.line,
            phi.location.line,
        );
        self.append(phi);
        self.code.len() - phi.operands.len()
    }

    pub fn patch(&mut self, position: usize, id: Id) {
        self.code[position] = id;
    }

    /// Writes an instruction at its source position.
    pub fn instruction(&mut self, mut inst: Inst, inlined_at: Id) {
        self.locate(inst.location, inlined_at);
        if !self.block_bound.is_empty() {
            inst.map_ids(|id| self.bring_into_block(id));
        }
        self.append(&inst);
        let is_bound = match inst.op {
            Op::SampledImage | Op::Image => true,
            Op::CopyObject => self.block_bound.contains_key(&inst.operand(0)),
            _ => false,
        };
        if is_bound {
            self.available
                .insert(inst.result, (self.block, inst.result));
            self.block_bound.insert(inst.result, inst);
        }
    }

    /// Writes an instruction with nothing before it.
    pub fn append(&mut self, inst: &Inst) {
        inst.encode(&mut self.code);
        self.annotate(inst.origin, inst.result);
    }

    fn annotate(&mut self, origin: Origin, result: Id) {
        self.additions
            .annotations
            .attach(&self.input.annotations, origin, result);
    }

    /// Repeats the definition of a block-bound value, and of those it is made from, if need be.
    fn bring_into_block(&mut self, id: Id) -> Id {
        let mut missing = Vec::new();
        let mut value = id;
        while let Some(&(block, local)) = self.available.get(&value) {
            if block == self.block {
                value = local;
                break;
            }
            // Marked at once, so that a cyclic definition ends.
            self.available.insert(value, (self.block, value));
            let definition = self.block_bound[&value].clone();
            value = definition.operand(0);
            missing.push(definition);
        }
        for mut inst in missing.into_iter().rev() {
            let original = std::mem::replace(&mut inst.result, self.additions.globals.fresh());
            inst.replace_id(inst.operand(0), value);
            self.append(&inst);
            value = inst.result;
            self.available.insert(original, (self.block, value));
            self.available.insert(value, (self.block, value));
            self.block_bound.insert(value, inst);
        }
        value
    }

    /// Writes whatever changes the source position to `wanted`.
    pub fn locate(&mut self, wanted: Location, inlined_at: Id) {
        let module = self.input.module;
        let current = self.location;
        set_line(
            self.input,
            &mut self.code,
            &mut self.location.line,
            wanted.line,
        );
        if (wanted.scope, inlined_at) != (current.scope, self.inlined_at) {
            if wanted.scope == 0 {
                self.debug(current.scope, DebugOp::DebugNoScope, &[]);
            } else {
                let operands = [module.at(wanted.scope).word(debug::OPERANDS), inlined_at];
                let count = operands.len() - usize::from(inlined_at == 0);
                self.debug(wanted.scope, DebugOp::DebugScope, &operands[..count]);
            }
        }
        if wanted.debug_line != current.debug_line {
            if wanted.debug_line == 0 {
                self.debug(current.debug_line, DebugOp::DebugNoLine, &[]);
            } else {
                let line = module.at(wanted.debug_line);
                self.debug(
                    line.offset,
                    DebugOp::DebugLine,
                    line.words_from(debug::OPERANDS),
                );
            }
        }
        self.location = wanted;
        self.inlined_at = inlined_at;
    }

    /// Writes a debug instruction in the same set as the one at offset `model`.
    fn debug(&mut self, model: usize, op: DebugOp, operands: &[u32]) {
        let model = self.input.module.at(model);
        let result = self.additions.globals.fresh();
        let start = [
            model.word(debug::TYPE),
            result,
            model.word(debug::SET),
            op as u32,
        ];
        ir::encode(&mut self.code, Op::ExtInst, &[&start, operands].concat());
    }
}

fn set_line(input: &Input<'_>, out: &mut Vec<u32>, current: &mut usize, wanted: usize) {
    match (std::mem::replace(current, wanted) == wanted, wanted) {
        (true, _) => {}
        (false, 0) => ir::encode(out, Op::NoLine, &[]),
        (false, offset) => out.extend_from_slice(input.module.at(offset).words),
    }
}
