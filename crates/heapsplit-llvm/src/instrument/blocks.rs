//! A function's basic blocks and instructions, which the module's index does not keep.

use crate::Module;
use crate::text::{Kind, Span, Token, bare, line_end};

#[derive(Default)]
pub(crate) struct Block<'t> {
    /// Without quotes. Empty for an entry block that has none.
    pub label: &'t [u8],
    pub instructions: Vec<Instruction<'t>>,
}

pub(crate) struct Instruction<'t> {
    pub start: u32,
    /// The name of its value with `%`, or nothing.
    pub result: &'t [u8],
    pub opcode: &'t [u8],
    /// What follows the opcode, on however many lines.
    pub operands: Span,
}

impl<'t> Block<'t> {
    /// The instructions that others may be put before.
    pub fn body(&self) -> impl Iterator<Item = &Instruction<'t>> {
        let instructions = self.instructions.iter();
        instructions.skip_while(|it| matches!(it.opcode, b"phi" | b"landingpad" | b"alloca"))
    }
}

impl<'t> Instruction<'t> {
    pub fn is_call(&self) -> bool {
        matches!(self.opcode, b"call" | b"invoke")
    }

    /// The labels that it can jump to. An `invoke` gives its normal one first.
    pub fn targets(&self, module: &Module<'t>) -> impl Iterator<Item = &'t [u8]> {
        let mut tokens = module.tokens(self.operands);
        std::iter::from_fn(move || {
            tokens.find(|it| module.slice(it.span) == b"label")?;
            Some(bare(module.slice(tokens.next()?.span)))
        })
    }
}

pub(crate) fn read<'t>(module: &Module<'t>, function: u32) -> Vec<Block<'t>> {
    let function = &module.functions[function as usize];
    let mut blocks = vec![Block::default()];
    let (mut at, mut in_brackets) = (function.header.end as usize, false);
    while at < function.span.end as usize {
        let line = Span::new(at, line_end(module.text, at));
        at = line.end as usize;
        let mut tokens = module.tokens(line);
        let head: [Option<Token>; 4] = std::array::from_fn(|_| tokens.next());
        let word = |index: usize| head[index].map_or(&[][..], |it| module.slice(it.span));
        let Some(first) = head[0] else { continue };
        let Some(block) = blocks.last_mut() else {
            break;
        };
        if word(1) == b":" {
            let label = if first.kind == Kind::String {
                bare(word(0))
            } else {
                word(0)
            };
            blocks.push(Block {
                label,
                instructions: Vec::new(),
            });
        } else if in_brackets || matches!(word(0), b"to" | b"catch" | b"filter" | b"cleanup") {
            in_brackets &= word(0) != b"]";
            if let Some(continued) = block.instructions.last_mut() {
                continued.operands.end = line.end;
            }
        } else if !matches!(word(0), b"}" | b"uselistorder" | [b'#', ..]) {
            let assigns = word(1) == b"=";
            let mut opcode = if assigns { 2 } else { 0 };
            opcode += usize::from(matches!(word(opcode), b"tail" | b"musttail" | b"notail"));
            in_brackets = word(opcode) == b"switch" && {
                tokens.by_ref().for_each(drop);
                tokens.depth() > 0
            };
            block.instructions.push(Instruction {
                start: first.span.start,
                result: if assigns { word(0) } else { &[] },
                opcode: word(opcode),
                operands: Span {
                    start: head[opcode].map_or(line.end, |it| it.span.end),
                    end: line.end,
                },
            });
        }
    }
    blocks.retain(|block| !block.instructions.is_empty());
    blocks
}
