//! An instruction as the input's words have it.

use spirv::Op;

/// One instruction of the input.
#[derive(Clone, Copy)]
pub(crate) struct Raw<'m> {
    pub offset: usize,
    pub words: &'m [u32],
}

impl Raw<'_> {
    pub fn opcode(self) -> u16 {
        self.word(0) as u16
    }

    /// `Op::Nop` if the opcode is unknown.
    pub fn op(self) -> Op {
        Op::from_u32(self.opcode().into()).unwrap_or(Op::Nop)
    }

    /// The word at `index`, or zero past the end.
    pub fn word(self, index: usize) -> u32 {
        self.words.get(index).copied().unwrap_or(0)
    }

    pub fn words_from(&self, index: usize) -> &[u32] {
        self.words.get(index..).unwrap_or_default()
    }

    pub fn string(self, index: usize) -> String {
        let bytes = self
            .words_from(index)
            .iter()
            .flat_map(|word| word.to_le_bytes());
        String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into()
    }

    pub fn end(self) -> usize {
        self.offset + self.words.len()
    }
}
