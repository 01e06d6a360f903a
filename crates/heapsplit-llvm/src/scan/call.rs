//! Scanning a `call` or `invoke`.

use super::Scanner;
use super::assembly::defines_symbols;
use crate::Error;
use crate::module::{Attachment, Call, Function, Target};
use crate::text::{Kind, Span, bare};

impl Scanner<'_> {
    /// The name that the arguments follow. A named return type can be followed by a parameter
    /// list too, but then the callee comes later.
    pub(super) fn callee_position(&self, opcode: usize) -> Option<usize> {
        let mut outer =
            (opcode + 1..self.tokens.len()).filter(|&index| self.tokens[index].depth == 0);
        let called = |&index: &usize| {
            matches!(self.kind(index), Some(Kind::Global | Kind::Local))
                && self.word(index + 1) == b"("
        };
        outer.rfind(called)
    }

    pub(super) fn call(
        &mut self,
        function: &mut Function,
        first: usize,
        opcode: usize,
        callee: Option<usize>,
    ) -> Result<(), Error> {
        let has_word = |range: std::ops::Range<usize>, wanted: &[u8]| {
            range
                .into_iter()
                .find(|&index| self.tokens[index].depth == 0 && self.word(index) == wanted)
        };
        if let Some(asm) = has_word(opcode..self.tokens.len(), b"asm") {
            let code =
                (asm..self.tokens.len()).find(|&index| self.kind(index) == Some(Kind::String));
            function.assembly_defines_symbols |=
                code.is_some_and(|it| defines_symbols(bare(self.word(it))));
            return self.note_uses(None);
        }
        let Some(callee) = callee else {
            return self.note_uses(None);
        };
        let end = self.tokens.len();
        let close = (callee + 2..end).find(|&index| self.tokens[index].depth == 0);
        let close =
            close.ok_or_else(|| self.error(self.tokens[callee].span.end, "expected `)`"))?;
        let ends_attributes = |&index: &usize| {
            self.tokens[index].depth == 0 && matches!(self.word(index), b"," | b"[" | b"to")
        };
        let after = (close + 1..end).find(ends_attributes).unwrap_or(end);

        let wrapped = matches!(self.word(callee - 1), b"dso_local_equivalent" | b"no_cfi");
        let special_pointer = has_word(opcode..callee, b"addrspace").is_some()
            || (after..end).any(|index| self.word(index) == b"\"ptrauth\"");
        let marker = opcode
            .checked_sub(1)
            .map_or(&[][..], |index| self.word(index));
        let span = |index: usize| self.tokens[index].span;
        let mut call = Call {
            function: self.module.functions.len() as u32,
            start: span(first).start,
            callee: span(callee),
            arguments: Span {
                start: span(callee + 1).end,
                end: span(close).start,
            },
            attributes: Span {
                start: span(close).end,
                end: span(after - 1).end,
            },
            marked_tail: matches!(marker, b"tail" | b"musttail"),
            must_tail: marker == b"musttail",
            ..Call::default()
        };
        self.attachments(after, &mut call);
        if self.kind(callee) == Some(Kind::Global) && !wrapped {
            let symbol = self.symbol(call.callee);
            self.module.mentions.push(symbol);
            call.target = Target::Symbol(symbol);
        } else if !wrapped && !special_pointer {
            call.target = Target::Pointer;
        }
        self.module.calls.push(call);
        self.note_uses(Some(callee).filter(|_| !wrapped))
    }

    fn attachments(&self, from: usize, call: &mut Call) {
        for tokens in self.tokens[from..].windows(3) {
            let (Kind::Mark(b','), Kind::Node(node)) = (tokens[0].kind, tokens[2].kind) else {
                continue;
            };
            let span = Span {
                start: tokens[0].span.start,
                end: tokens[2].span.end,
            };
            match &self.text[tokens[1].span.range()] {
                b"!dbg" => call.location = Some(node),
                b"!prof" => call.value_profile = Some(node),
                b"!memprof" => call.memprof = Some(Attachment { node, span }),
                b"!callsite" => call.callsite = Some(Attachment { node, span }),
                b"!callees" => call.callees = Some(Attachment { node, span }),
                _ => {}
            }
        }
    }
}
