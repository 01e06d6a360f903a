//! What SPIR-V has gained or changed since the grammar that rspirv carries, up to August 2026.
//!
//! An entry here can go once rspirv has it.

use rspirv::grammar::OperandKind::{
    IdRef, IdResult, IdResultType, ImageOperands, LiteralInteger, LoopControl, MemoryAccess,
    TensorAddressingOperands,
};
use rspirv::grammar::{LogicalOperand, OperandKind, OperandQuantifier};

/// `OpAbortKHR`, which ends a block.
pub(crate) const ABORT: u16 = 5121;

const TYPE: LogicalOperand = one(IdResultType);
const RESULT: LogicalOperand = one(IdResult);
const ID: LogicalOperand = one(IdRef);

pub(crate) const INSTRUCTIONS: [(u16, &[LogicalOperand]); 17] = [
    (4195, &[TYPE, RESULT, ID, ID]), // OpBitcastExtractEXT
    (
        4545,
        &[TYPE, RESULT, ID, ID, ID, ID, optional(ImageOperands)],
    ), // OpImageGatherQCOM
    (ABORT, &[ID, ID]),
    (5147, &[TYPE, RESULT, any(LiteralInteger)]), // OpConstantDataKHR
    (5148, &[TYPE, RESULT, any(LiteralInteger)]), // OpSpecConstantDataKHR
    (5158, &[TYPE, RESULT]),                      // OpPoisonKHR
    (5159, &[TYPE, RESULT, ID]),                  // OpFreezeKHR
    (5304, &[ID, ID, ID, ID, optional(IdRef)]),   // OpHitObjectRecordFromQueryEXT
    (5363, &[TYPE, RESULT, ID, ID]),              // OpCooperativeMatrixGetCoordinateEXT
    (5946, &[ID, ID, ID, ID]),                    // OpReadPipeBlockingALTERA
    (5947, &[ID, ID, ID, ID]),                    // OpWritePipeBlockingALTERA
    (6096, &[any(IdRef)]),                        // OpCompositeConstructContinuedINTEL
    (6258, &[TYPE, RESULT, ID, ID, ID, optional(MemoryAccess)]), // OpPredicatedLoadINTEL
    (6259, &[ID, ID, ID, optional(MemoryAccess)]), // OpPredicatedStoreINTEL
    (6916, &[TYPE, RESULT, ID, ID, ID]),          // OpFDot2MixAcc32VALVE
    (6917, &[TYPE, RESULT, ID, ID, ID]),          // OpFDot2MixAcc16VALVE
    (6918, &[TYPE, RESULT, ID, ID, ID]),          // OpFDot4MixAcc32VALVE
];

/// The operand that follows one bit of a mask.
pub(crate) fn operand_of_bit(mask: OperandKind, bit: u32) -> Option<OperandKind> {
    match (mask, bit) {
        (LoopControl, 0x1000_0000) => Some(LiteralInteger), // MultipleWaitQueuesQCOM
        (TensorAddressingOperands, 0x4) => Some(IdRef),     // DecodeVectorFunc
        _ => None,
    }
}

const fn one(kind: OperandKind) -> LogicalOperand {
    LogicalOperand {
        kind,
        quantifier: OperandQuantifier::One,
    }
}

const fn optional(kind: OperandKind) -> LogicalOperand {
    LogicalOperand {
        kind,
        quantifier: OperandQuantifier::ZeroOrOne,
    }
}

const fn any(kind: OperandKind) -> LogicalOperand {
    LogicalOperand {
        kind,
        quantifier: OperandQuantifier::ZeroOrMore,
    }
}
