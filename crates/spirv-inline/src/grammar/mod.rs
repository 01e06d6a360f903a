//! What rspirv's grammar tables say of an instruction.

pub(crate) mod recent;

use std::sync::LazyLock;

use rspirv::grammar::{self, ExtInstOp, InstructionTable, LogicalOperand, OperandKind};
use rustc_hash::FxHashMap;
use spirv::Op;

use crate::ir::{Id, Inst};
use crate::raw::Raw;

/// An imported set of extended instructions.
#[derive(Clone, Copy)]
pub(crate) enum ExtSet {
    /// `NonSemantic.Shader.DebugInfo`, in any version.
    ShaderDebug,
    OpenClDebug,
    /// Any other non-semantic set. By rule, all its operands are ids.
    NonSemantic,
    Table(&'static InstructionTable<ExtInstOp>),
    Unknown,
}

impl ExtSet {
    pub fn named(name: &str) -> Self {
        if name.starts_with("NonSemantic.Shader.DebugInfo") {
            Self::ShaderDebug
        } else if name.starts_with("NonSemantic.") {
            Self::NonSemantic
        } else if name == "OpenCL.DebugInfo.100" {
            Self::OpenClDebug
        } else {
            grammar::ext_inst_table(name).map_or(Self::Unknown, Self::Table)
        }
    }
}

pub(crate) fn operands_of(opcode: u16) -> Option<&'static [LogicalOperand]> {
    // rspirv's own lookup is a linear search.
    static TABLE: LazyLock<FxHashMap<u16, &[LogicalOperand]>> = LazyLock::new(|| {
        let entries = grammar::INSTRUCTION_TABLE.iter();
        entries
            .map(|entry| (entry.opcode as u16, entry.operands))
            .chain(recent::INSTRUCTIONS)
            .collect()
    });
    TABLE.get(&opcode).copied()
}

/// The type (or zero) and id that an instruction defines.
pub(crate) fn result_of(raw: Raw<'_>) -> Option<(Id, Id)> {
    let mut kinds = operands_of(raw.opcode())?
        .iter()
        .map(|operand| operand.kind);
    match (kinds.next()?, kinds.next()) {
        (OperandKind::IdResult, _) => Some((0, raw.word(1))),
        (OperandKind::IdResultType, Some(OperandKind::IdResult)) => {
            Some((raw.word(1), raw.word(2)))
        }
        _ => None,
    }
}

/// Whether an instruction ends the invocation. Each of these also ends its block.
pub(crate) fn is_abort(inst: &Inst) -> bool {
    inst.opcode == recent::ABORT
        || (inst.op != Op::Unreachable && grammar::reflect::is_abort(inst.op))
}

pub(crate) fn is_terminator(inst: &Inst) -> bool {
    is_abort(inst) || grammar::reflect::is_block_terminator(inst.op)
}
