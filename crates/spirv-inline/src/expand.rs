//! Expands one function from the top down, with a stack of the calls being inlined.
//!
//! Each output instruction is written once, straight from its prepared body. Inlining callees
//! first would instead copy a leaf again at every level above it.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::body::{Body, Role};
use crate::debug::{self, DebugOp, InlinedAt};
use crate::globals::Globals;
use crate::input::Input;
use crate::ir::{Block, Id, Inst, Location, Origin};
use crate::progress::Progress;
use crate::writer::{Additions, Writer};
use crate::{Error, Reason};

// Two of SPIR-V's universal limits.
const MAX_NESTING: usize = 1023;
const MAX_VARIABLES: usize = 524_287;

/// The words of `function` with its calls inlined.
pub(crate) fn expand(
    input: &Input<'_>,
    additions: &mut Additions,
    progress: &mut Progress,
    function: usize,
) -> Result<Vec<u32>, Error> {
    let body = progress.prepare(input, &mut additions.globals, function, Role::Caller)?;
    let writer = Writer::new(
        input,
        additions,
        input.module.functions[function].span.start,
        &body,
    );
    let mut expander = Expander {
        input,
        progress,
        writer,
        function,
    };
    let mut frame = Frame::new(body, Role::Caller);
    let mut callers = Vec::new();
    loop {
        let body = Rc::clone(&frame.body);
        let block = &body.blocks[frame.block];
        if let Some(inst) = block.body.get(frame.next) {
            frame.next += 1;
            if let Some(callee) = expander.instruction(&mut frame, block, inst)? {
                callers.push((std::mem::replace(&mut frame, callee), inst.clone()));
            }
        } else if frame.block + 1 < body.blocks.len() {
            expander.end_block(&mut frame, block);
            expander.begin_next_block(&mut frame);
        } else if let Some((caller, call)) = callers.pop() {
            let value = expander.leave(std::mem::replace(&mut frame, caller), block);
            expander.define_result(&mut frame, &call, value);
        } else {
            expander.end_block(&mut frame, block);
            expander.complete_phis(&mut frame);
            expander.check_limits()?;
            return Ok(expander.writer.finish());
        }
        expander.check_limits()?;
    }
}

/// One copy of a function, part of the way through being written.
struct Frame {
    body: Rc<Body>,
    role: Role,
    /// The current block, and the next instruction in it.
    block: usize,
    next: usize,
    /// The nesting depth of the call.
    depth: usize,
    /// The output id for each of the body's ids met so far.
    ids: FxHashMap<Id, Id>,
    /// The output block in which each finished block ended, since calls split blocks.
    last_labels: FxHashMap<Id, Id>,
    /// The output position, block and index of each phi. Its operands may not exist yet.
    phis: Vec<(usize, usize, usize)>,
    inlined_at: InlinedAt,
}

impl Frame {
    fn new(body: Rc<Body>, role: Role) -> Self {
        Self {
            body,
            role,
            block: 0,
            next: 0,
            depth: 0,
            ids: FxHashMap::default(),
            last_labels: FxHashMap::default(),
            phis: Vec::new(),
            inlined_at: InlinedAt::default(),
        }
    }

    fn id(&mut self, globals: &mut Globals, id: Id) -> Id {
        if self.role != Role::Caller && self.body.locals.contains(&id) {
            *self.ids.entry(id).or_insert_with(|| globals.fresh())
        } else {
            self.ids.get(&id).copied().unwrap_or(id)
        }
    }
}

struct Expander<'a> {
    input: &'a Input<'a>,
    progress: &'a mut Progress,
    writer: Writer<'a>,
    function: usize,
}

impl Expander<'_> {
    fn globals(&mut self) -> &mut Globals {
        &mut self.writer.additions.globals
    }

    fn renamed(&mut self, frame: &mut Frame, inst: &Inst) -> Inst {
        let mut copy = inst.clone();
        copy.result = frame.id(self.globals(), inst.result);
        copy.map_ids(|id| frame.id(self.globals(), id));
        copy
    }

    /// The `Inlined At` operand for the scope of `location`, or zero.
    fn inlined_at(&mut self, frame: &mut Frame, location: Location) -> Id {
        let module = self.input.module;
        if location.scope == 0 {
            return 0;
        }
        let chain = module.at(location.scope).word(debug::OPERANDS + 1);
        frame.inlined_at.extend(module, self.globals(), chain)
    }

    fn write(&mut self, frame: &mut Frame, inst: Inst) {
        let inlined_at = self.inlined_at(frame, inst.location);
        self.writer.instruction(inst, inlined_at);
    }

    /// Writes an instruction, or returns the frame to continue in if it is a call to inline.
    fn instruction(
        &mut self,
        frame: &mut Frame,
        block: &Block,
        inst: &Inst,
    ) -> Result<Option<Frame>, Error> {
        let module = self.input.module;
        if inst.is_call()
            && let Some(callee) = module.function_index(inst.operand(0))
        {
            match self.choose(frame, block, callee)? {
                Ok((body, role)) => {
                    self.progress.record_inlined(self.input, callee);
                    return self
                        .enter(frame, block, inst, Frame::new(body, role))
                        .map(Some);
                }
                Err(reason) => self.progress.record_kept(self.function, callee, reason),
            }
        } else if inst.is_call() {
            self.progress.record_wrapped(self.function, inst.operand(0));
        }
        let mut copy = self.renamed(frame, inst);
        if copy.is_variable() {
            self.variable(frame, copy);
            return Ok(None);
        }
        if debug::op_of_inst(module, inst) == Some(DebugOp::DebugDeclare)
            && copy.operand(3) != inst.operand(3)
            && !self.writer.is_declaration(copy.operand(3))
        {
            let declared_type = module.type_of(inst.operand(3));
            debug::declare_to_value(module, self.globals(), &mut copy, declared_type);
        }
        self.write(frame, copy);
        Ok(None)
    }

    /// A callee's variable moves to the entry block, but is still initialised at each call.
    fn variable(&mut self, frame: &mut Frame, mut variable: Inst) {
        let index = if variable.op == Op::Variable { 1 } else { 2 };
        if frame.role != Role::Caller && index < variable.operands.len() {
            let initialiser = variable.operands.remove(index).word();
            let store = Inst::new(Op::Store, &[variable.result, initialiser]);
            self.write(frame, store.at(variable.location));
        }
        self.writer.variable(&variable);
    }

    /// The body to copy for a call from `block`, or the reason to keep the call.
    fn choose(
        &mut self,
        frame: &Frame,
        block: &Block,
        callee: usize,
    ) -> Result<Result<(Rc<Body>, Role), Reason>, Error> {
        let node = &self.input.graph.nodes[callee];
        let structured = self.input.types.structured;
        let in_continue = structured
            && (block.nesting.in_continue || frame.role == Role::Callee { in_continue: true });
        if let Some(reason) = node.obstacle {
            return Ok(Err(reason));
        }
        if in_continue && node.is_barred_from_continue {
            return Ok(Err(Reason::AbortInContinue));
        }
        let role = Role::Callee { in_continue };
        let globals = &mut self.writer.additions.globals;
        let body = self.progress.prepare(self.input, globals, callee, role)?;
        if structured && frame.depth + block.nesting.depth + body.depth > MAX_NESTING {
            return Ok(Err(Reason::NestingLimit));
        }
        Ok(Ok((body, role)))
    }

    /// The callee's entry block carries on in the output block that held the call.
    fn enter(
        &mut self,
        caller: &mut Frame,
        block: &Block,
        call: &Inst,
        mut callee: Frame,
    ) -> Result<Frame, Error> {
        let module = self.input.module;
        if call.operands.len() != callee.body.parameters.len() + 1 {
            let offset = module.definition(call.result).map_or(0, |raw| raw.offset);
            return Err(Error::malformed(
                offset,
                "a call has the wrong number of arguments",
            ));
        }
        for (parameter, argument) in callee.body.parameters.iter().zip(call.ids().skip(1)) {
            callee
                .ids
                .insert(parameter.result, caller.id(self.globals(), argument));
        }
        callee.depth = caller.depth + block.nesting.depth;
        let scope = self.input.function_scopes.get(&caller.body.id).copied();
        callee.inlined_at = caller
            .inlined_at
            .of_call(module, self.globals(), call.location, scope);
        Ok(callee)
    }

    /// Ends a copy without its return, so the caller carries on in its last block.
    fn leave(&mut self, mut callee: Frame, last: &Block) -> Option<Id> {
        self.complete_phis(&mut callee);
        last.terminator
            .ids()
            .next()
            .map(|value| callee.id(self.globals(), value))
    }

    /// Uses of the call's result become uses of `value`, unless something needs the id itself.
    fn define_result(&mut self, frame: &mut Frame, call: &Inst, value: Option<Id>) {
        let Some(value) = value else { return };
        if self.input.annotations.has_any(call.result)
            || self.input.graph.pinned.contains(&call.result)
            || frame.body.has_unknown
        {
            let result = frame.id(self.globals(), call.result);
            let copy = Inst::value(Op::CopyObject, call.result_type, result, &[value]);
            self.write(frame, copy.at(call.location).with_origin(call.origin));
        } else {
            frame.ids.insert(call.result, value);
        }
    }

    fn end_block(&mut self, frame: &mut Frame, block: &Block) {
        // Nothing may come between a merge and its branch, so both take the first one's position.
        let location = block.merge.as_ref().unwrap_or(&block.terminator).location;
        let terminator = self.renamed(frame, &block.terminator);
        if let Some(merge) = &block.merge {
            if location != Location::default() {
                let inlined_at = self.inlined_at(frame, location);
                self.writer.locate(location, inlined_at);
            }
            let merge = self.renamed(frame, merge);
            self.writer.append(&merge);
            self.writer.append(&terminator);
        } else if terminator.op == Op::Branch && location == Location::default() {
            self.writer.append(&terminator);
        } else {
            self.write(frame, terminator);
        }
        frame.last_labels.insert(block.label, self.writer.block);
    }

    fn begin_next_block(&mut self, frame: &mut Frame) {
        frame.block += 1;
        frame.next = 0;
        let body = Rc::clone(&frame.body);
        let block = &body.blocks[frame.block];
        let label = frame.id(self.globals(), block.label);
        self.writer.label(label, Origin::Instruction(block.label));
        for (index, phi) in block.phis.iter().enumerate() {
            let result = frame.id(self.globals(), phi.result);
            let position = self.writer.phi(&Inst {
                result,
                ..phi.clone()
            });
            frame.phis.push((position, frame.block, index));
        }
    }

    fn complete_phis(&mut self, frame: &mut Frame) {
        let body = Rc::clone(&frame.body);
        for (position, block, index) in std::mem::take(&mut frame.phis) {
            for (pair, (value, from)) in body.blocks[block].phis[index].incoming().enumerate() {
                let value = frame.id(self.globals(), value);
                let from = frame.last_labels.get(&from).copied().unwrap_or(from);
                self.writer.patch(position + 2 * pair, value);
                self.writer.patch(position + 2 * pair + 1, from);
            }
        }
    }

    fn check_limits(&self) -> Result<(), Error> {
        self.writer.additions.globals.check_bound()?;
        let written = self.progress.written_words + self.writer.size() as u64;
        let id = self.input.module.functions[self.function].id;
        self.input.check_size(id, written)?;
        if self.writer.variable_count > MAX_VARIABLES {
            let function = self.input.name_of(self.function);
            return Err(Error::TooManyVariables {
                function,
                limit: MAX_VARIABLES,
            });
        }
        Ok(())
    }
}
