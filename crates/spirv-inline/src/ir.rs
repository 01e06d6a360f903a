//! Decoded instructions and blocks: the form in which functions are rewritten.

use smallvec::SmallVec;
use spirv::Op;

/// A SPIR-V id. No valid id is zero, so zero stands for "none".
pub(crate) type Id = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Id(Id),
    Literal(u32),
}

impl Operand {
    pub fn word(self) -> u32 {
        match self {
            Self::Id(word) | Self::Literal(word) => word,
        }
    }
}

/// The input offsets of the `OpLine`, `DebugLine` and `DebugScope` in force, or zero.
///
/// Each instruction carries its own, so it can move between blocks and keep its source position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Location {
    pub line: usize,
    pub debug_line: usize,
    pub scope: usize,
}

/// Where an instruction's result gets its name and decorations.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    None,
    /// It is this input instruction, or a copy: all of them apply.
    Instruction(Id),
    /// It only forwards this value: precision, uniformity and alignment apply.
    Value(Id),
}

#[derive(Clone, Debug)]
pub(crate) struct Inst {
    pub opcode: u16,
    /// `Op::Nop` if the opcode is unknown.
    pub op: Op,
    pub result_type: Id,
    pub result: Id,
    pub operands: SmallVec<[Operand; 4]>,
    pub location: Location,
    pub origin: Origin,
}

impl Inst {
    /// An instruction without a result, whose operands are all ids.
    pub fn new(op: Op, ids: &[Id]) -> Self {
        Self::value(op, 0, 0, ids)
    }

    /// An instruction with a result, whose operands are all ids.
    pub fn value(op: Op, result_type: Id, result: Id, ids: &[Id]) -> Self {
        Self {
            opcode: op as u16,
            op,
            result_type,
            result,
            operands: ids.iter().copied().map(Operand::Id).collect(),
            location: Location::default(),
            origin: Origin::None,
        }
    }

    pub fn branch(target: Id) -> Self {
        Self::new(Op::Branch, &[target])
    }

    pub fn selection_merge(merge: Id) -> Self {
        Self::new(Op::SelectionMerge, &[merge]).with_literal(0)
    }

    pub fn variable(pointer_type: Id, result: Id) -> Self {
        Self::value(Op::Variable, pointer_type, result, &[])
            .with_literal(spirv::StorageClass::Function as u32)
    }

    /// An `OpPhi` of `(value, predecessor)` pairs.
    pub fn phi(result_type: Id, result: Id, incoming: impl IntoIterator<Item = (Id, Id)>) -> Self {
        let mut phi = Self::value(Op::Phi, result_type, result, &[]);
        phi.set_incoming(incoming);
        phi
    }

    pub fn with_literal(mut self, word: u32) -> Self {
        self.operands.push(Operand::Literal(word));
        self
    }

    pub fn with_origin(mut self, origin: Origin) -> Self {
        self.origin = origin;
        self
    }

    pub fn at(mut self, location: Location) -> Self {
        self.location = location;
        self
    }

    /// The word of an operand, or zero if there is no such operand.
    pub fn operand(&self, index: usize) -> u32 {
        self.operands.get(index).map_or(0, |operand| operand.word())
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Id> {
        self.operands.iter().filter_map(|operand| match operand {
            Operand::Id(id) => Some(*id),
            Operand::Literal(_) => None,
        })
    }

    pub fn map_ids(&mut self, mut map: impl FnMut(Id) -> Id) {
        for operand in &mut self.operands {
            if let Operand::Id(id) = operand {
                *id = map(*id);
            }
        }
    }

    pub fn replace_id(&mut self, from: Id, to: Id) {
        self.map_ids(|id| if id == from { to } else { id });
    }

    /// An `OpPhi`'s `(value, predecessor)` pairs.
    pub fn incoming(&self) -> impl Iterator<Item = (Id, Id)> {
        self.operands
            .chunks_exact(2)
            .map(|pair| (pair[0].word(), pair[1].word()))
    }

    pub fn set_incoming(&mut self, incoming: impl IntoIterator<Item = (Id, Id)>) {
        let ids = incoming
            .into_iter()
            .flat_map(|(value, parent)| [value, parent]);
        self.operands = ids.map(Operand::Id).collect();
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.op, Op::Variable | Op::UntypedVariableKHR)
    }

    pub fn is_call(&self) -> bool {
        self.op == Op::FunctionCall
    }

    pub fn is_return(&self) -> bool {
        matches!(self.op, Op::Return | Op::ReturnValue)
    }

    pub fn encode(&self, out: &mut Vec<u32>) {
        let start = out.len();
        out.push(0);
        out.extend(
            [self.result_type, self.result]
                .into_iter()
                .filter(|&id| id != 0),
        );
        out.extend(self.operands.iter().map(|operand| operand.word()));
        out[start] = ((out.len() - start) as u32) << 16 | u32::from(self.opcode);
    }
}

/// Appends an instruction given as plain words.
pub(crate) fn encode(out: &mut Vec<u32>, op: Op, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op as u32);
    out.extend_from_slice(operands);
}

/// Where a block stands among its function's constructs. A header is outside its own construct.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Nesting {
    pub depth: usize,
    pub in_loop: bool,
    pub in_continue: bool,
    /// The header of the widest construct that one branch can leave: the innermost loop, or
    /// failing that the innermost switch.
    pub breakable: Option<Id>,
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub label: Id,
    pub phis: Vec<Inst>,
    pub body: Vec<Inst>,
    pub merge: Option<Inst>,
    pub terminator: Inst,
    pub nesting: Nesting,
    /// No execution reaches it; it exists only because a construct needs it.
    pub dead: bool,
}

impl Block {
    pub fn new(label: Id, terminator: Inst) -> Self {
        Self {
            label,
            phis: Vec::new(),
            body: Vec::new(),
            merge: None,
            terminator,
            nesting: Nesting::default(),
            dead: false,
        }
    }

    pub fn successors(&self) -> SmallVec<[Id; 4]> {
        match self.terminator.op {
            Op::Branch => self.terminator.ids().collect(),
            Op::BranchConditional | Op::Switch => self.terminator.ids().skip(1).collect(),
            _ => SmallVec::new(),
        }
    }

    pub fn merge_target(&self) -> Option<Id> {
        self.merge.as_ref().map(|merge| merge.operand(0))
    }

    pub fn continue_target(&self) -> Option<Id> {
        let merge = self.merge.as_ref()?;
        (merge.op == Op::LoopMerge).then(|| merge.operand(1))
    }

    /// The merge block, the continue target, then the successors from last to first.
    pub fn structural_successors(&self) -> impl DoubleEndedIterator<Item = Id> + use<> {
        let declared = self
            .merge_target()
            .into_iter()
            .chain(self.continue_target());
        declared.chain(self.successors().into_iter().rev())
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Inst> {
        self.phis
            .iter()
            .chain(&self.body)
            .chain(&self.merge)
            .chain([&self.terminator])
    }
}
