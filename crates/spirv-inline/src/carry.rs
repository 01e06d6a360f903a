//! Carries values out of guarded constructs.
//!
//! Once returns break to a construct's merge block, a value defined inside it no longer
//! dominates its uses after it. Plain data gets a phi in the guard. Pointers and handles may not
//! pass through a phi, so they are computed again, or failing that kept in a variable.

use rustc_hash::FxHashMap;
use spirv::{Op, StorageClass};

use crate::globals::Globals;
use crate::guard::Guard;
use crate::input::Input;
use crate::ir::{Block, Id, Inst, Origin};
use crate::structure;

pub(crate) fn repair(
    input: &Input<'_>,
    globals: &mut Globals,
    blocks: &mut [Block],
    guards: &mut [Guard],
    guard_of: &[Option<usize>],
) {
    if guards.is_empty() {
        return;
    }
    let mut carrier = Carrier {
        input,
        globals,
        guards,
        sources: Vec::new(),
        enclosed: FxHashMap::default(),
        carried: FxHashMap::default(),
        recomputed: Vec::new(),
        spills: FxHashMap::default(),
        variables: Vec::new(),
    };
    carrier.find_definitions(blocks, guard_of);
    carrier.rewrite_uses(blocks);
    carrier.insert_spills(blocks);
    carrier.insert_recomputed(blocks);
}

struct Carrier<'a> {
    input: &'a Input<'a>,
    globals: &'a mut Globals,
    guards: &'a mut [Guard],
    /// The definitions inside guarded constructs, in program order.
    sources: Vec<Inst>,
    /// The source and innermost guard of each value that is inside a guarded construct.
    enclosed: FxHashMap<Id, (usize, usize)>,
    /// What stands for an enclosed value just outside its guard.
    carried: FxHashMap<Id, Id>,
    /// Instructions to add, each with its block's position and its source.
    recomputed: Vec<(usize, usize, Inst)>,
    /// The variable that holds each spilled value.
    spills: FxHashMap<Id, Id>,
    variables: Vec<Inst>,
}

impl Carrier<'_> {
    fn find_definitions(&mut self, blocks: &[Block], guard_of: &[Option<usize>]) {
        for (block, guard) in blocks.iter().zip(guard_of) {
            let Some(guard) = *guard else { continue };
            for inst in block.instructions().filter(|inst| inst.result_type != 0) {
                self.enclosed
                    .insert(inst.result, (self.sources.len(), guard));
                self.sources.push(inst.clone());
            }
        }
    }

    fn rewrite_uses(&mut self, blocks: &mut [Block]) {
        let positions = structure::positions(blocks);
        for (position, block) in blocks.iter_mut().enumerate() {
            for phi in &mut block.phis {
                let incoming: Vec<(Id, Id)> = phi
                    .incoming()
                    .map(|(value, from)| (self.value_at(value, positions[&from]), from))
                    .collect();
                phi.set_incoming(incoming);
            }
            for inst in block.body.iter_mut().chain([&mut block.terminator]) {
                inst.map_ids(|id| self.value_at(id, position));
            }
        }
        // Recomputing a value uses its operands, which may add to this list.
        let mut next = 0;
        while let Some((position, _, mut inst)) = self.recomputed.get(next).cloned() {
            inst.map_ids(|id| self.value_at(id, position));
            self.recomputed[next].2 = inst;
            next += 1;
        }
    }

    fn value_at(&mut self, mut value: Id, position: usize) -> Id {
        while let Some(&(source, guard)) = self.enclosed.get(&value)
            && !self.guards[guard].contains(position)
            // Running out of ids is reported later. Stopping here bounds the memory.
            && self.globals.check_bound().is_ok()
        {
            value = match self.carried.get(&value) {
                Some(&outside) => outside,
                None => self.carry(value, source, guard),
            };
        }
        value
    }

    fn carry(&mut self, value: Id, source: usize, guard: usize) -> Id {
        let result = self.globals.fresh();
        let original = self.sources[source].clone();
        let merge = self.guards[guard].merge;
        if self.can_recompute(&original) {
            self.recomputed
                .push((merge, source, Inst { result, ..original }));
        } else {
            let origin = Origin::Value(original.result);
            if self.input.types.allows_phi(original.result_type) {
                let phi = Inst::phi(original.result_type, result, []).with_origin(origin);
                self.guards[guard].carried.push((phi, value));
            } else {
                let variable = self.spill(&original);
                let load = Inst::value(Op::Load, original.result_type, result, &[variable]);
                self.recomputed
                    .push((merge, source, load.with_origin(origin)));
            }
        }
        self.carried.insert(value, result);
        if let Some(parent) = self.guards[guard].parent {
            self.enclosed.insert(result, (source, parent));
        }
        result
    }

    /// Whether `inst` makes a pointer or handle from its operands alone.
    fn can_recompute(&self, inst: &Inst) -> bool {
        let module = self.input.module;
        self.input.types.is_abstract(inst.result_type)
            && match inst.op {
                Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain
                | Op::UntypedAccessChainKHR
                | Op::UntypedInBoundsAccessChainKHR
                | Op::ImageTexelPointer
                | Op::CopyObject
                | Op::CompositeExtract
                | Op::ConvertUToAccelerationStructureKHR
                | Op::SampledImage
                | Op::Image
                | Op::Undef => true,
                Op::Load => module
                    .definition(module.type_of(inst.operand(0)))
                    .is_some_and(|pointer| pointer.word(2) == StorageClass::UniformConstant as u32),
                _ => false,
            }
    }

    fn spill(&mut self, inst: &Inst) -> Id {
        *self.spills.entry(inst.result).or_insert_with(|| {
            let pointer_type = self.globals.local_pointer_type(inst.result_type);
            let variable = self.globals.fresh();
            self.variables.push(Inst::variable(pointer_type, variable));
            variable
        })
    }

    fn insert_spills(&mut self, blocks: &mut [Block]) {
        let store = |inst: &Inst| {
            let variable = *self.spills.get(&inst.result)?;
            Some(Inst::new(Op::Store, &[variable, inst.result]).at(inst.location))
        };
        for block in blocks.iter_mut() {
            let mut body: Vec<Inst> = block.phis.iter().filter_map(store).collect();
            for inst in block.body.drain(..) {
                let store = store(&inst);
                body.push(inst);
                body.extend(store);
            }
            block.body = body;
        }
        blocks[0].body.splice(0..0, self.variables.drain(..));
    }

    fn insert_recomputed(&mut self, blocks: &mut [Block]) {
        // The sources' order puts operands before their users.
        self.recomputed
            .sort_by_key(|&(position, source, _)| (position, source));
        for group in self.recomputed.chunk_by(|a, b| a.0 == b.0) {
            blocks[group[0].0]
                .body
                .splice(0..0, group.iter().map(|(_, _, inst)| inst.clone()));
        }
    }
}
