//! Joins the input's untouched words, the rewritten functions and the additions into a module.

use spirv::Op;

use crate::annotations;
use crate::debug::{self, DebugOp};
use crate::ir::{self, Id};
use crate::module::{BOUND_WORD, HEADER_WORDS, Module};
use crate::raw::Raw;
use crate::writer::Additions;

/// What becomes of an input function.
#[derive(Clone, PartialEq)]
pub(crate) enum Fate {
    Removed,
    Unchanged,
    Rewritten(Vec<u32>),
}

pub(crate) fn assemble(module: &Module, additions: &mut Additions, fates: &[Fate]) -> Vec<u32> {
    let out = module.words[..HEADER_WORDS].to_vec();
    let mut assembler = Assembler {
        module,
        additions,
        fates,
        out,
        debug_none: None,
    };
    let mut offset = module
        .functions
        .first()
        .map_or(HEADER_WORDS, |first| first.span.start);
    assembler.declarations(offset);
    for (function, fate) in module.functions.iter().zip(fates) {
        assembler
            .out
            .extend_from_slice(&module.words[offset..function.span.start]);
        assembler.out.extend_from_slice(match fate {
            Fate::Removed => &[],
            Fate::Unchanged => &module.words[function.span.clone()],
            Fate::Rewritten(words) => words,
        });
        offset = function.span.end;
    }
    for wrapper in &assembler.additions.globals.wrappers {
        assembler.out.extend_from_slice(&wrapper.words);
    }
    assembler.out.extend_from_slice(&module.words[offset..]);
    assembler.out[BOUND_WORD] = assembler.additions.globals.bound() as u32;
    assembler.out
}

struct Assembler<'a> {
    module: &'a Module,
    additions: &'a mut Additions,
    fates: &'a [Fate],
    out: Vec<u32>,
    debug_none: Option<Id>,
}

impl Assembler<'_> {
    /// Writes everything before the first function.
    fn declarations(&mut self, end: usize) {
        let module = self.module;
        // Every new annotation copies an old one, so its section exists.
        let (mut last_name, mut last_decoration) = (0, 0);
        for raw in module.instructions(HEADER_WORDS..end) {
            if raw.op() == Op::Name {
                last_name = raw.offset;
            } else if !annotations::targets(raw).is_empty() {
                last_decoration = raw.offset;
            }
        }
        for raw in module.instructions(HEADER_WORDS..end) {
            self.declaration(raw);
            if raw.offset == last_name {
                self.out.append(&mut self.additions.annotations.names);
            } else if raw.offset == last_decoration {
                self.out.append(&mut self.additions.annotations.decorations);
            }
        }
        self.out.append(&mut self.additions.globals.words);
    }

    fn declaration(&mut self, raw: Raw<'_>) {
        let targets = annotations::targets(raw);
        if !self.survives(debug::described_function(self.module, raw)) {
            let none = self.debug_none(raw);
            let start = self.out.len();
            self.out.extend_from_slice(raw.words);
            self.out[start + debug::DESCRIBED_FUNCTION] = none;
        } else if targets.iter().all(|&id| self.survives(id)) {
            self.out.extend_from_slice(raw.words);
        } else if targets.iter().any(|&id| self.survives(id)) {
            let mut operands = vec![raw.word(1)];
            operands.extend(targets.iter().filter(|&&id| self.survives(id)));
            ir::encode(&mut self.out, Op::GroupDecorate, &operands);
        }
    }

    fn survives(&self, id: Id) -> bool {
        self.module
            .owner(id)
            .is_none_or(|function| match self.fates[function] {
                Fate::Removed => false,
                Fate::Unchanged => true,
                Fate::Rewritten(_) => self.additions.annotations.survivors.contains(&id),
            })
    }

    /// The `DebugInfoNone` that stands for a removed function, declared before its first use.
    fn debug_none(&mut self, user: Raw<'_>) -> Id {
        *self.debug_none.get_or_insert_with(|| {
            let id = self.additions.globals.fresh();
            let none = DebugOp::DebugInfoNone as u32;
            let operands = [user.word(debug::TYPE), id, user.word(debug::SET), none];
            ir::encode(&mut self.out, Op::ExtInst, &operands);
            id
        })
    }
}
