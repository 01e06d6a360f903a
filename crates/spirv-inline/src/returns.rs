//! Gives a callee a single return, at the end of its last block, keeping control flow structured.
//!
//! The body is wrapped in a switch with only a default case, so a return becomes a break. A
//! branch can leave only one loop or switch, so each one that holds a return gets a *guard*: a
//! new merge block that either breaks again or goes on to the old merge block. Phis carry the
//! returned value and the fact of having returned.

use rustc_hash::FxHashMap;
use spirv::Op;

use crate::body::Body;
use crate::globals::Globals;
use crate::guard::{Exit, Guard};
use crate::input::Input;
use crate::ir::{Block, Id, Inst, Origin};
use crate::{Error, carry, structure};

/// How the returned value reaches the last block.
#[derive(Clone, Copy, PartialEq)]
enum Transport {
    Void,
    Phi,
    /// For the types that a phi may not have.
    Variable(Id),
}

pub(crate) fn unify(
    input: &Input<'_>,
    globals: &mut Globals,
    body: &mut Body,
    in_continue: bool,
) -> Result<(), Error> {
    let is_void = input.module.is_defined_by(body.return_type, Op::TypeVoid);
    if in_continue {
        // Every path through a continue construct must lead to its back edge.
        for block in body
            .blocks
            .iter_mut()
            .filter(|block| block.terminator.op == Op::Unreachable)
        {
            block.terminator = match is_void {
                true => Inst::new(Op::Return, &[]),
                false => Inst::new(Op::ReturnValue, &[globals.undef(body.return_type)]),
            };
        }
    }
    let returns = body
        .blocks
        .iter()
        .filter(|block| block.terminator.is_return())
        .count();
    let ends_in_return = |last: &Block| last.terminator.is_return() && last.nesting.depth == 0;
    if returns == 1 && body.blocks.last().is_some_and(ends_in_return) {
        return Ok(());
    }

    let structured = input.types.structured;
    let (mut guards, guard_of) = match structured {
        true => find_guards(globals, &body.blocks),
        false => (Vec::new(), vec![None; body.blocks.len()]),
    };
    carry::repair(input, globals, &mut body.blocks, &mut guards, &guard_of);
    let transport = if is_void {
        Transport::Void
    } else if input.types.allows_phi(body.return_type) || (returns <= 1 && guards.is_empty()) {
        Transport::Phi
    } else {
        let variable = globals.fresh();
        let declaration = Inst::variable(globals.local_pointer_type(body.return_type), variable);
        body.blocks[0]
            .body
            .insert(0, declaration.with_origin(Origin::Value(body.id)));
        Transport::Variable(variable)
    };
    let exit = Exit::new(globals);
    Rewriter {
        input,
        globals,
        body,
        guards,
        exit,
        transport,
    }
    .rewrite(&guard_of, structured)
}

/// The guards from outer to inner, and the innermost guard around each block.
fn find_guards(globals: &mut Globals, blocks: &[Block]) -> (Vec<Guard>, Vec<Option<usize>>) {
    let positions = structure::positions(blocks);
    let breakable = |block: &Block| positions.get(&block.nesting.breakable?).copied();
    let mut holds_return = vec![false; blocks.len()];
    for (position, block) in blocks.iter().enumerate().rev() {
        if let Some(header) = breakable(block) {
            holds_return[header] |= block.terminator.is_return() || holds_return[position];
        }
    }
    let mut guards = Vec::new();
    let mut guard_of = Vec::with_capacity(blocks.len());
    let mut guard_within = vec![None; blocks.len()];
    for (position, block) in blocks.iter().enumerate() {
        let parent = breakable(block).and_then(|header| guard_within[header]);
        guard_of.push(parent);
        guard_within[position] = parent;
        if let Some(merge) = block.merge_target().filter(|_| holds_return[position]) {
            guard_within[position] = Some(guards.len());
            let (merge, exit) = (positions[&merge], Exit::new(globals));
            guards.push(Guard {
                header: position,
                merge,
                parent,
                carried: Vec::new(),
                exit,
            });
        }
    }
    (guards, guard_of)
}

struct Rewriter<'a> {
    input: &'a Input<'a>,
    globals: &'a mut Globals,
    body: &'a mut Body,
    guards: Vec<Guard>,
    exit: Exit,
    transport: Transport,
}

impl Rewriter<'_> {
    fn rewrite(mut self, guard_of: &[Option<usize>], structured: bool) -> Result<(), Error> {
        let mut breaks = self.redirect_breaks();
        // A dead merge block is replaced by its guard, so it must not count as a return.
        let mut replaced = vec![false; guard_of.len()];
        for guard in &self.guards {
            replaced[guard.merge] = self.body.blocks[guard.merge].dead;
        }
        for (position, &guard) in guard_of.iter().enumerate() {
            if self.body.blocks[position].terminator.is_return() && !replaced[position] {
                self.redirect_return(position, guard);
            }
        }
        let mut guard_blocks = FxHashMap::default();
        let mut phi_words = 0;
        while let Some(guard) = self.guards.pop() {
            let merge = guard.merge;
            let breaks = breaks.pop().unwrap_or_default();
            // Each phi names each predecessor, which is quadratic, so count them first.
            let phis = guard.carried.len() + self.body.blocks[merge].phis.len();
            phi_words += 2 * phis as u64 * (guard.exit.returns.len() + breaks.len()) as u64;
            self.input.check_size(self.body.id, phi_words)?;
            guard_blocks.insert(merge, self.guard_block(guard, &breaks));
        }

        let last = self.last_block();
        let old = std::mem::take(&mut self.body.blocks);
        if structured {
            let selector = self.globals.uint(0);
            let switch = Inst::new(Op::Switch, &[selector, old[0].label]);
            let mut wrapper = Block::new(self.globals.fresh(), switch);
            wrapper.merge = Some(Inst::selection_merge(last.label));
            self.body.blocks.push(wrapper);
        }
        for (position, block) in old.into_iter().enumerate() {
            let kept = (!replaced[position]).then_some(block);
            for mut block in guard_blocks.remove(&position).into_iter().chain(kept) {
                block.nesting.depth += 1;
                self.body.blocks.push(block);
            }
        }
        self.body.blocks.push(last);
        Ok(())
    }

    fn exit_of(&mut self, guard: Option<usize>) -> &mut Exit {
        match guard {
            Some(guard) => &mut self.guards[guard].exit,
            None => &mut self.exit,
        }
    }

    /// Makes each guard its construct's merge block. Returns each guard's ordinary predecessors,
    /// with whether they are dead.
    fn redirect_breaks(&mut self) -> Vec<Vec<(Id, bool)>> {
        let blocks = &mut self.body.blocks;
        let by_merge: FxHashMap<Id, usize> = self
            .guards
            .iter()
            .enumerate()
            .map(|(at, guard)| (blocks[guard.merge].label, at))
            .collect();
        let mut breaks = vec![Vec::new(); self.guards.len()];
        for (position, block) in blocks.iter_mut().enumerate() {
            let edge = (block.label, block.dead);
            block
                .terminator
                .map_ids(|target| match by_merge.get(&target) {
                    // A later block can only be taking a back edge to a loop that starts there.
                    Some(&guard) if position < self.guards[guard].merge => {
                        if breaks[guard].last() != Some(&edge) {
                            breaks[guard].push(edge);
                        }
                        self.guards[guard].exit.label
                    }
                    _ => target,
                });
        }
        for guard in &self.guards {
            if let Some(merge) = &mut blocks[guard.header].merge {
                merge.replace_id(merge.operand(0), guard.exit.label);
            }
        }
        breaks
    }

    fn redirect_return(&mut self, position: usize, guard: Option<usize>) {
        let target = self.exit_of(guard).label;
        let block = &mut self.body.blocks[position];
        let (value, location) = (block.terminator.operand(0), block.terminator.location);
        if let Transport::Variable(variable) = self.transport
            && !block.dead
        {
            block
                .body
                .push(Inst::new(Op::Store, &[variable, value]).at(location));
        }
        block.terminator = Inst::branch(target).at(location);
        let label = block.label;
        self.exit_of(guard).returns.push((value, label));
    }

    fn guard_block(&mut self, guard: Guard, breaks: &[(Id, bool)]) -> Block {
        let Exit { label, returns } = &guard.exit;
        let outer = self.exit_of(guard.parent).label;
        let mut block = Block::new(*label, Inst::branch(outer));
        block.nesting = self.body.blocks[guard.header].nesting;
        let from_returns = |value: Id| returns.iter().map(move |&(_, from)| (value, from));
        let from_breaks = |value: Id| breaks.iter().map(move |&(from, _)| (value, from));

        let mut value = 0;
        if self.transport == Transport::Phi {
            let undef = self.globals.undef(self.body.return_type);
            let incoming: Vec<_> = returns.iter().copied().chain(from_breaks(undef)).collect();
            value = self.merge_values(&mut block, &incoming);
        }
        self.exit_of(guard.parent).returns.push((value, *label));

        let merge = &mut self.body.blocks[guard.merge];
        if merge.dead {
            return block;
        }
        let globals = &mut *self.globals;
        let returned = globals.fresh();
        let flags = from_returns(globals.boolean(true)).chain(from_breaks(globals.boolean(false)));
        block
            .phis
            .push(Inst::phi(globals.bool_type(), returned, flags));
        block.terminator = Inst::new(Op::BranchConditional, &[returned, outer, merge.label]);

        let is_dead: FxHashMap<Id, bool> = breaks.iter().copied().collect();
        for phi in &mut merge.phis {
            let (moved, back_edges): (Vec<_>, Vec<_>) = phi
                .incoming()
                .partition(|(_, from)| is_dead.contains_key(from));
            let (joined, undef) = (globals.fresh(), globals.undef(phi.result_type));
            let join = Inst::phi(phi.result_type, joined, from_returns(undef).chain(moved));
            block.phis.push(join.with_origin(Origin::Value(phi.result)));
            phi.set_incoming([(joined, *label)].into_iter().chain(back_edges));
        }
        for (mut phi, value) in guard.carried {
            let undef = globals.undef(phi.result_type);
            let kept = breaks
                .iter()
                .map(|&(from, dead)| (if dead { undef } else { value }, from));
            phi.set_incoming(from_returns(undef).chain(kept));
            block.phis.push(phi);
        }
        block
    }

    /// The returned value in `block`, with a phi if it has several predecessors.
    fn merge_values(&mut self, block: &mut Block, incoming: &[(Id, Id)]) -> Id {
        match incoming {
            [] => self.globals.undef(self.body.return_type),
            [(value, _)] => *value,
            _ => {
                let result = self.globals.fresh();
                let phi = Inst::phi(self.body.return_type, result, incoming.iter().copied());
                block
                    .phis
                    .push(phi.with_origin(Origin::Value(self.body.id)));
                result
            }
        }
    }

    fn last_block(&mut self) -> Block {
        let mut block = Block::new(self.exit.label, Inst::new(Op::Return, &[]));
        let value = match self.transport {
            Transport::Void => return block,
            Transport::Phi => {
                let returns = std::mem::take(&mut self.exit.returns);
                self.merge_values(&mut block, &returns)
            }
            Transport::Variable(variable) => {
                let value = self.globals.fresh();
                let load = Inst::value(Op::Load, self.body.return_type, value, &[variable]);
                block
                    .body
                    .push(load.with_origin(Origin::Value(self.body.id)));
                value
            }
        };
        block.terminator = Inst::new(Op::ReturnValue, &[value]);
        block
    }
}
