//! Puts a function's control flow into the shape that expansion relies on.
//!
//! Every label that a block mentions is a block of the function. The parser checks this, and
//! each step here preserves it.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use crate::globals::Globals;
use crate::ir::{Block, Id, Inst, Nesting, Operand};
use crate::module::Module;

/// Orders the blocks, moves calls out of loop headers, records nesting and removes dead code.
pub(crate) fn normalise(module: &Module, globals: &mut Globals, blocks: &mut Vec<Block>) {
    sort(blocks);
    if split_loop_headers(globals, blocks) {
        sort(blocks);
    }
    record_nesting(blocks);
    if mark_dead(blocks) {
        hollow_dead_blocks(module, globals, blocks);
        sort(blocks);
    }
    mend_phis(globals, blocks);
}

pub(crate) fn positions(blocks: &[Block]) -> FxHashMap<Id, usize> {
    blocks
        .iter()
        .enumerate()
        .map(|(position, block)| (block.label, position))
        .collect()
}

/// Reverse postorder, visiting merge blocks first so that they follow their whole construct.
/// Blocks that no branch or merge instruction leads to are dropped.
fn sort(blocks: &mut Vec<Block>) {
    let positions = positions(blocks);
    let mut unvisited: Vec<Option<Block>> = blocks.drain(..).map(Some).collect();
    let mut visit = |position: usize| {
        unvisited[position]
            .take()
            .map(|block| (block.structural_successors(), block))
    };
    let mut stack = Vec::from_iter(visit(0));
    while let Some((successors, _)) = stack.last_mut() {
        match successors.next() {
            Some(label) => stack.extend(visit(positions[&label])),
            None => blocks.extend(stack.pop().map(|(_, block)| block)),
        }
    }
    blocks.reverse();
}

/// `OpLoopMerge` must stay in the block that the back edge targets, so a header cannot be split
/// at a call. Its code moves to a block of its own instead.
fn split_loop_headers(globals: &mut Globals, blocks: &mut Vec<Block>) -> bool {
    let mut positions = positions(blocks);
    let mut last_predecessor = FxHashMap::default();
    for (position, block) in blocks.iter().enumerate() {
        last_predecessor.extend(
            block
                .successors()
                .into_iter()
                .map(|label| (label, position)),
        );
    }
    let count = blocks.len();
    for header in 0..count {
        let Some(continue_target) = blocks[header].continue_target() else {
            continue;
        };
        if !blocks[header].body.iter().any(Inst::is_call) {
            continue;
        }
        let code = move_code_out(globals, blocks, &positions, header);
        if continue_target == blocks[header].label {
            let latch = last_predecessor
                .get(&continue_target)
                .filter(|&&latch| latch != header);
            let label = add_continue_block(globals, blocks, header, *latch.unwrap_or(&code));
            positions.insert(label, blocks.len() - 1);
        }
        add_selection_merge(globals, blocks, &positions, header, code);
    }
    blocks.len() > count
}

fn move_code_out(
    globals: &mut Globals,
    blocks: &mut Vec<Block>,
    positions: &FxHashMap<Id, usize>,
    header: usize,
) -> usize {
    let (from, to) = (blocks[header].label, globals.fresh());
    let jump = Inst::branch(to).at(blocks[header].terminator.location);
    let mut code = Block::new(to, std::mem::replace(&mut blocks[header].terminator, jump));
    code.body = std::mem::take(&mut blocks[header].body);
    for successor in code.successors() {
        blocks[positions[&successor]]
            .phis
            .iter_mut()
            .for_each(|phi| phi.replace_id(from, to));
    }
    blocks.push(code);
    blocks.len() - 1
}

/// Gives a loop that was its own continue target an empty one, so its code is an ordinary body.
fn add_continue_block(
    globals: &mut Globals,
    blocks: &mut Vec<Block>,
    header: usize,
    latch: usize,
) -> Id {
    let (header_label, latch_label) = (blocks[header].label, blocks[latch].label);
    let label = globals.fresh();
    blocks[latch].terminator.replace_id(header_label, label);
    blocks[header]
        .phis
        .iter_mut()
        .for_each(|phi| phi.replace_id(latch_label, label));
    if let Some(merge) = &mut blocks[header].merge {
        merge.operands[1] = Operand::Id(label);
    }
    blocks.push(Block::new(label, Inst::branch(header_label)));
    label
}

/// A loop header may branch two ways into its body, but any other block needs a merge to do so.
fn add_selection_merge(
    globals: &mut Globals,
    blocks: &mut Vec<Block>,
    positions: &FxHashMap<Id, usize>,
    header: usize,
    code: usize,
) {
    let (Some(merge), Some(continue_target)) = (
        blocks[header].merge_target(),
        blocks[header].continue_target(),
    ) else {
        return;
    };
    let [first, second] = blocks[code].successors()[..] else {
        return;
    };
    if first == second
        || [first, second]
            .iter()
            .any(|&to| to == merge || to == continue_target)
    {
        return;
    }
    let label = globals.fresh();
    blocks[code].merge = Some(Inst::selection_merge(label));
    for phi in &mut blocks[positions[&continue_target]].phis {
        phi.operands
            .extend([globals.undef(phi.result_type), label].map(Operand::Id));
    }
    blocks.push(Block::new(label, Inst::branch(continue_target)));
}

/// A header precedes its merge block and continue target, so it is the first to claim them.
fn record_nesting(blocks: &mut [Block]) {
    let mut nestings: FxHashMap<Id, Nesting> = FxHashMap::default();
    for block in blocks {
        let outside = *nestings.entry(block.label).or_default();
        block.nesting = outside;
        let mut inside = outside;
        if let Some(merge) = block.merge_target() {
            nestings.entry(merge).or_insert(outside);
            inside.depth += 1;
            if block.terminator.op == Op::Switch && !outside.in_loop {
                inside.breakable = Some(block.label);
            }
        }
        if let Some(target) = block.continue_target() {
            inside.in_loop = true;
            inside.breakable = Some(block.label);
            inside.in_continue |= target == block.label;
            nestings.entry(target).or_insert(Nesting {
                in_continue: true,
                ..inside
            });
        }
        for successor in block.successors() {
            nestings.entry(successor).or_insert(inside);
        }
    }
}

fn mark_dead(blocks: &mut [Block]) -> bool {
    let positions = positions(blocks);
    blocks.iter_mut().for_each(|block| block.dead = true);
    let mut pending = vec![0];
    while let Some(position) = pending.pop() {
        if std::mem::take(&mut blocks[position].dead) {
            pending.extend(
                blocks[position]
                    .successors()
                    .iter()
                    .map(|label| positions[label]),
            );
        }
    }
    blocks.iter().any(|block| block.dead)
}

/// Dead code obeys no dominance rule, so it would be invalid if a new branch revived it.
/// Only a continue construct keeps its branches, since its loop needs the back edge.
fn hollow_dead_blocks(module: &Module, globals: &mut Globals, blocks: &mut [Block]) {
    for block in blocks.iter_mut().filter(|block| block.dead) {
        block.phis.clear();
        block.body.clear();
        if !block.nesting.in_continue || block.successors().is_empty() {
            block.merge = None;
            block.terminator = Inst::new(Op::Unreachable, &[]);
        } else if block.terminator.op != Op::Branch {
            let condition_type = module.type_of(block.terminator.operand(0));
            block.terminator.operands[0] = Operand::Id(globals.undef(condition_type));
        }
    }
}

/// Drops phi operands for edges that are gone, and forgets the values of dead edges.
fn mend_phis(globals: &mut Globals, blocks: &mut [Block]) {
    let mut edges = FxHashSet::default();
    let mut dead = FxHashSet::default();
    for block in blocks.iter() {
        edges.extend(block.successors().into_iter().map(|to| (block.label, to)));
        dead.extend(block.dead.then_some(block.label));
    }
    for block in blocks {
        for phi in &mut block.phis {
            let remaining = phi
                .incoming()
                .filter(|&(_, from)| edges.contains(&(from, block.label)));
            let incoming: Vec<(Id, Id)> = remaining
                .map(|(value, from)| match dead.contains(&from) {
                    true => (globals.undef(phi.result_type), from),
                    false => (value, from),
                })
                .collect();
            phi.set_incoming(incoming);
        }
    }
}
