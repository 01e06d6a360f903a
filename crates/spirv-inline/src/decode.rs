//! Tells an instruction's ids from its literals.

use rspirv::dr;
use rspirv::grammar::{self, LogicalOperand, OperandKind, OperandQuantifier};
use spirv::Op;

use crate::grammar::{ExtSet, operands_of, recent};
use crate::ir::{Inst, Operand, Origin};
use crate::module::Module;
use crate::raw::Raw;

/// Why an instruction could not be decoded to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gap {
    MissingOperand,
    UnknownOpcode,
    UnknownExtended,
    UnknownOperand,
}

impl Gap {
    pub fn describe(self, raw: Raw<'_>) -> String {
        let name = match Op::from_u32(raw.opcode().into()) {
            Some(op) => format!("an Op{op:?}"),
            None => format!("an instruction of opcode {}", raw.opcode()),
        };
        match self {
            Self::MissingOperand => format!("{name} that lacks an operand"),
            Self::UnknownOpcode => format!("the unknown opcode {}", raw.opcode()),
            Self::UnknownExtended => {
                format!(
                    "the unknown extended instruction {} of set %{}",
                    raw.word(4),
                    raw.word(3)
                )
            }
            Self::UnknownOperand => format!("{name} with an unknown operand"),
        }
    }
}

/// Decodes an instruction. If there is a gap, it comes with the words after it. Those also become
/// literals, so the instruction still encodes as it was.
pub(crate) fn decode<'m>(module: &'m Module, raw: Raw<'m>) -> (Inst, Option<(Gap, &'m [u32])>) {
    let mut inst = Inst::new(raw.op(), &[]);
    inst.opcode = raw.opcode();
    let mut decoder = Decoder {
        module,
        rest: &raw.words[1..],
        inst,
    };
    let outcome = match operands_of(raw.opcode()) {
        Some(operands) => decoder.operands(operands),
        None => Err(Gap::UnknownOpcode),
    };
    let Decoder { rest, mut inst, .. } = decoder;
    inst.operands
        .extend(rest.iter().copied().map(Operand::Literal));
    inst.origin = Origin::Instruction(inst.result);
    let gap = outcome
        .err()
        .or((!rest.is_empty()).then_some(Gap::UnknownOperand));
    (inst, gap.map(|gap| (gap, rest)))
}

struct Decoder<'m> {
    module: &'m Module,
    rest: &'m [u32],
    inst: Inst,
}

impl Decoder<'_> {
    fn operands(&mut self, operands: &[LogicalOperand]) -> Result<(), Gap> {
        for operand in operands {
            match operand.quantifier {
                OperandQuantifier::One => self.operand(operand.kind)?,
                OperandQuantifier::ZeroOrOne if self.rest.is_empty() => {}
                OperandQuantifier::ZeroOrOne => self.operand(operand.kind)?,
                OperandQuantifier::ZeroOrMore => self.repeat(operand.kind)?,
            }
        }
        Ok(())
    }

    fn repeat(&mut self, kind: OperandKind) -> Result<(), Gap> {
        while !self.rest.is_empty() {
            self.operand(kind)?;
        }
        Ok(())
    }

    fn operand(&mut self, kind: OperandKind) -> Result<(), Gap> {
        use OperandKind as Kind;
        match kind {
            Kind::IdResultType => self.inst.result_type = self.word()?,
            Kind::IdResult => self.inst.result = self.word()?,
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => self.id()?,
            Kind::PairIdRefIdRef => self.id().and_then(|()| self.id())?,
            Kind::PairIdRefLiteralInteger => self.id().and_then(|()| self.literal().map(drop))?,
            Kind::PairLiteralIntegerIdRef => self.switch_case()?,
            Kind::LiteralString => while self.literal()? >> 24 != 0 {},
            Kind::LiteralExtInstInteger => self.extended()?,
            // These end declarations only, whose other operands never name a function's ids.
            Kind::LiteralContextDependentNumber
            | Kind::LiteralSpecConstantOpInteger
            | Kind::Decoration
            | Kind::ExecutionMode => self.repeat(Kind::LiteralInteger)?,
            Kind::ImageOperands => self.mask(kind, spirv::ImageOperands::from_bits)?,
            Kind::LoopControl => self.mask(kind, spirv::LoopControl::from_bits)?,
            Kind::MemoryAccess => self.mask(kind, spirv::MemoryAccess::from_bits)?,
            Kind::TensorOperands => self.mask(kind, spirv::TensorOperands::from_bits)?,
            Kind::TensorAddressingOperands => {
                self.mask(kind, spirv::TensorAddressingOperands::from_bits)?;
            }
            _ => drop(self.literal()?),
        }
        Ok(())
    }

    /// A bit mask, followed by each set bit's operands from the lowest bit up.
    fn mask<T: Into<dr::Operand>>(
        &mut self,
        kind: OperandKind,
        flag: fn(u32) -> Option<T>,
    ) -> Result<(), Gap> {
        let mask = self.literal()?;
        for bit in (0..32)
            .map(|shift| 1 << shift)
            .filter(|bit| mask & bit != 0)
        {
            match flag(bit) {
                Some(flag) => self.operands(&flag.into().additional_operands())?,
                None => {
                    self.operand(recent::operand_of_bit(kind, bit).ok_or(Gap::UnknownOperand)?)?
                }
            }
        }
        Ok(())
    }

    /// A case's literal is as wide as the selector.
    fn switch_case(&mut self) -> Result<(), Gap> {
        let selector_type = self.module.type_of(self.inst.operand(0));
        let width = self
            .module
            .definition(selector_type)
            .ok_or(Gap::UnknownOperand)?
            .word(2);
        for _ in 0..width.div_ceil(32) {
            self.literal()?;
        }
        self.id()
    }

    fn extended(&mut self) -> Result<(), Gap> {
        let number = self.literal()?;
        let table = match self.module.ext_set(self.inst.operand(0)) {
            ExtSet::ShaderDebug | ExtSet::NonSemantic => return self.repeat(OperandKind::IdRef),
            ExtSet::OpenClDebug => &grammar::OPENCL_DEBUGINFO_100_INSTRUCTION_TABLE,
            ExtSet::Table(table) => table,
            ExtSet::Unknown => return Err(Gap::UnknownExtended),
        };
        self.operands(
            table
                .lookup_opcode(number)
                .ok_or(Gap::UnknownExtended)?
                .operands,
        )
    }

    fn word(&mut self) -> Result<u32, Gap> {
        self.rest
            .split_off_first()
            .copied()
            .ok_or(Gap::MissingOperand)
    }

    fn id(&mut self) -> Result<(), Gap> {
        let id = self.word()?;
        self.inst.operands.push(Operand::Id(id));
        Ok(())
    }

    fn literal(&mut self) -> Result<u32, Gap> {
        let word = self.word()?;
        self.inst.operands.push(Operand::Literal(word));
        Ok(word)
    }
}
